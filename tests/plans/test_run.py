"""`reach.run`: order, conditions, items and undo."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from langchain_reach import Caller, Plan, PlanError, Reach, Step, ToolFailure
from langchain_reach.plans.conditions import holds
from tests.support.plans import THREAD, Desk, ask, plan, step

ORDER = step("order", "get_order", order_id="7")


@pytest.fixture
def desk():
    with Desk() as made:
        yield made


def test_a_whole_reference_keeps_its_type_and_results_are_never_searched(desk):
    steps = [
        Step(id="s1", tool="get_order", args={"order_id": "7"}),
        Step(id="pay", tool="pay", args={"account": "{{s1.note}}", "cents": "{{s1.cents}}"}),
    ]
    outcome = desk.reach.run(Plan(steps=steps))
    assert desk.calls[1] == ("pay", "{{s1.cents}}", 4500)
    assert (outcome.ok, outcome.results["pay"].value, outcome.undone) == (True, {"paid": 4500}, [])


async def test_a_read_starts_as_soon_as_its_inputs_exist():
    reached = asyncio.Event()

    async def look(name: str):
        """Look."""
        if name == "slow":
            await reached.wait()
        if name == "after quick":
            reached.set()
        return name

    async with Reach([look], defaults={"effect": "read", "timeout": 2, "retries": 0}, store="memory://") as reach:
        steps = [step("a", "look", name="slow"), step("b", "look", name="quick"), step("c", "look", name="after {{b}}")]
        assert (await reach.arun(steps)).ok


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 7), st.integers(0, 9)), min_size=1, max_size=8))
def test_no_call_overlaps_a_write_and_none_follows_a_failure(kinds):
    log = []

    async def act(number: int, fails: bool, after: int = 0):
        """Act."""
        log.append(number)
        for _ in range(8 - number):
            await asyncio.sleep(0)
        log.append(number)
        if fails:
            raise ToolFailure("rejected", "No.")
        return number

    with Reach(store="memory://") as reach:
        reach.add(act, name="read", effect="read")
        reach.add(act, name="write", effect="write")
        steps = [
            step(
                f"s{n}",
                "write" if writes else "read",
                number=n,
                fails=not luck,
                after=f"{{{{s{on}}}}}" if on < n else 0,
            )
            for n, (writes, on, luck) in enumerate(kinds)
        ]
        outcome = reach.run(steps)
    bad = set()
    for n, (writes, on, luck) in enumerate(kinds):
        runs = not (on < n and on in bad) and not (writes and bad)
        assert log.count(n) == (2 if runs else 0)
        bad |= set() if runs and luck else {n}
        if writes and runs:
            assert [each > n for each in log] == sorted(each > n for each in log)
            assert [each >= n for each in log] == sorted(each >= n for each in log)
    assert outcome.ok == (not bad)


def test_a_step_that_needs_a_skipped_one_is_skipped_and_the_rest_run(desk):
    never = step("stock", "get_stock", sku="K1") | {"when": {"left": "{{order.status}}", "op": "==", "right": "paid"}}
    outcome = desk.reach.run([ORDER, never, step("a", "notify", text="{{stock}}"), step("b", "notify", text="b")])
    assert (outcome.ok, list(outcome.results), list(outcome.skipped)) == (True, ["order", "b"], ["stock", "a"])


def test_for_each_gives_a_list_and_when_chooses_items(desk):
    each = {"for_each": "{{rows.rows}}", "when": {"left": "{{item.id}}", "op": "!=", "right": "row-1"}}
    stock = step("stock", "get_stock", sku="{{item.id}}") | each
    outcome = desk.reach.run([step("rows", "get_rows", count=3), stock, step("n", "notify", text="{{stock[1]}}!")])
    assert sorted(desk.calls[1:3]) == [("get_stock", "row-0"), ("get_stock", "row-2")]
    assert outcome.results["stock"].value == [{"quantity": 42}] * 2
    assert desk.calls[3] == ("notify", '{"quantity":42}!')


@pytest.mark.parametrize(("count", "ok"), [(0, True), (1_001, False)])
def test_no_items_and_too_many_make_no_call(desk, count, ok):
    notes = step("notes", "notify", text="{{item.id}}") | {"for_each": "{{rows.rows}}"}
    assert desk.reach.run([step("rows", "get_rows", count=count), notes]).ok is ok
    assert desk.names == ["get_rows"]


def test_a_bad_reference_in_the_last_item_sends_none(desk):
    outcome = desk.reach.run([step("n", "notify", text="{{item.a}}") | {"for_each": [{"a": "x"}, {"b": "y"}]}])
    assert desk.calls == []
    assert "item has b" in outcome.results["n"].error.message


def test_two_identical_writes_are_two(desk):
    assert desk.reach.run([step(name, "pay", account="A", cents=1) for name in "ab"], thread="t").ok
    assert desk.names == ["pay", "pay"]


def test_what_cannot_be_undone_is_reported_and_doubt_is_left_alone(desk):
    holds = step("holds", "hold", seat="{{item}}") | {"for_each": ["1A", "stuck"]}
    steps = holds, step("note", "notify", text="x"), step("pay", "pay", account="lost", cents=1), ORDER
    outcome = desk.reach.run(plan(*steps, atomic=True))
    assert desk.calls[4:] == [("release", "H-stuck"), ("release", "H-1A")]
    assert (outcome.ok, outcome.undone, list(outcome.skipped)) == (False, ["holds[0]"], ["order"])
    causes = {"pay": "may or may not", "note": "no undo", "holds[1]": "Too late"}
    assert {name: cause in outcome.not_undone[name] for name, cause in causes.items()} == dict.fromkeys(causes, True)


@pytest.mark.parametrize("accounts", [None, ["A1", "slow", "B2"]])
def test_nothing_is_undone_while_a_write_is_still_under_way(desk, accounts):
    pay = step("pay", "pay", account="{{item}}" if accounts else "slow", cents=1) | {"for_each": accounts}
    outcome = desk.reach.run(plan(step("seat", "hold", seat="1A"), pay, step("n", "notify", text="x"), atomic=True))
    assert set(desk.names) == {"hold", "pay"}
    assert (outcome.ok, outcome.undone, outcome.results["pay"].error.kind) == (False, [], "pending")
    assert len(outcome.not_undone) == len(desk.calls)
    assert all("still under way" in why for why in [*outcome.not_undone.values(), outcome.skipped["n"]])


def test_an_undo_in_doubt_is_not_called_a_failure(desk):
    outcome = desk.reach.run(plan(step("a", "hold", seat="lost"), step("b", "hold", seat="taken"), atomic=True))
    assert outcome.not_undone["a"].startswith("Its undo, release, is not confirmed.")


def test_a_plan_that_is_not_atomic_undoes_nothing(desk):
    assert not desk.reach.run([step("a", "hold", seat="1A"), step("b", "hold", seat="taken")]).ok
    assert desk.names == ["hold", "hold"]


def test_an_undo_frees_the_key_and_an_earlier_calls_write_is_not_undone():
    with Desk(hold={"key": "seat"}) as desk:
        desk.reach.call("hold", {"seat": "old"})
        outcome = desk.reach.run(plan(*(step(s, "hold", seat=s) for s in ("old", "new", "taken")), atomic=True))
        assert (outcome.undone, list(outcome.not_undone)) == (["new"], ["old"])
        desk.reach.call("hold", {"seat": "new"})
        assert desk.calls[-2:] == [("release", "H-new"), ("hold", "new")]


def test_a_write_that_a_fallback_made_is_undone_by_the_fallbacks_undo(desk):
    def book(place: str):
        """Book."""
        raise ToolFailure("unavailable", "Down.")

    stand_in = {"tool": "hold", "args": {"seat": "{{args.place}}"}}
    desk.reach.add(book, effect="write", retries=0, fallback=stand_in, undo={"tool": "notify", "args": {"text": "no"}})
    desk.reach.run(plan(step("a", "book", place="1A"), step("b", "hold", seat="taken"), atomic=True))
    assert desk.calls[-1] == ("release", "H-1A")


def test_an_undo_needs_its_scope():
    with Desk(release={"scopes": "admin"}) as desk:
        steps = plan(step("a", "hold", seat="1A"), step("b", "hold", seat="taken"), atomic=True)
        assert "scope admin" in desk.reach.run(steps, caller=Caller("ann")).not_undone["a"]
        assert "release" not in desk.names


@pytest.mark.parametrize("approval", [True, "cents > `100`", lambda args: args["cents"] > 100])
def test_a_plan_that_would_stop_for_approval_does_not_start(approval):
    with Desk(pay={"approval": approval}) as desk:
        steps = [step("a", "hold", seat="1A"), step("b", "pay", account="A", cents="500")]
        with pytest.raises(PlanError, match="must approve pay"):
            desk.reach.run(steps)
        assert desk.calls == []
        assert desk.reach.run(steps, approved=True).ok


@pytest.mark.parametrize(
    ("left", "op", "right", "answer"),
    [
        (42, "<", "100", True),
        ("9", "<", "10", True),
        (1, "==", 1.0, True),
        (1, "==", True, False),
        ("007", "==", "7", False),
        (True, "==", "true", True),
        (None, "!=", 0, True),
        ("2024-01-31", "<=", "2024-02-01", True),
        ("2024-02-01T12:00:00Z", "<=", "2024-02-01", True),
        ("2024-02-01T10:00:00+08:00", "<", "2024-02-01T05:00:00Z", True),
        ("2024-02-01 23:00", ">", "2024-02-01T05:00", True),
        ("a", "in", ["a", "b"], True),
        ("a", "not in", ["a"], False),
        ("running late", "contains", "late", True),
    ],
)
def test_conditions(left, op, right, answer):
    assert holds(left, op, right) is answer


@pytest.mark.parametrize(("left", "op", "right"), [(None, "<", 1), ("many", ">", "100"), (True, "<", 2), (1, "in", 12)])
def test_a_condition_with_no_answer_is_not_guessed(left, op, right):
    with pytest.raises(ValueError, match="cannot be decided"):
        holds(left, op, right)


def test_in_a_graph_a_plan_pauses_for_approval_and_its_earlier_write_is_not_repeated():
    with Desk(pay={"approval": True}) as desk:
        steps = [step("a", "hold", seat="1A"), step("b", "pay", account="{{a.hold_id}}", cents=5)]
        builder = StateGraph(MessagesState).add_node("book", lambda _: {"messages": [str(desk.reach.run(steps).ok)]})
        graph = builder.add_edge(START, "book").compile(InMemorySaver())
        assert graph.invoke(ask("Book"), THREAD)["__interrupt__"]
        assert graph.invoke(Command(resume={"type": "approve"}), THREAD)["messages"][-1].text == "True"
        assert desk.calls == [("hold", "1A"), ("pay", "H-1A", 5)]
