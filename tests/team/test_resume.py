"""After an approval or a crash, nothing that was finished runs again, and what was approved is what is sent."""

import asyncio
import logging
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from langchain_reach import Caller, ReachError, create_team
from langchain_reach.testing import ScriptedModel
from tests.support.plans import THREAD, Desk, ask, plan, step

APPROVE = Command(resume={"type": "approve"})
ORDER = step("s1", "get_order", order_id="7")
PAY = step("s2", "pay", account="A1", cents="{{s1.reads}}")  # would differ if the read ran again


@pytest.fixture(autouse=True)
def _no_warnings_from_the_serializer(caplog):
    yield
    assert not [each for each in caplog.get_records("call") if each.name.startswith("langgraph")]


@pytest.fixture
def desk():
    with Desk(pay={"approval": True}) as made:
        yield made


def team_for(desk, *script, saver=None):
    return create_team(ScriptedModel(script), desk.reach, reviewer=False, checkpointer=saver or InMemorySaver())


def question(state):
    [asked] = state["__interrupt__"]
    return asked.value


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("durability", ["async", "sync", "exit"])
@pytest.mark.parametrize("sync", [True, False])
def test_what_was_approved_is_sent_once(desk, sync, durability, nested):
    script = plan(ORDER, PAY, step("s3", "get_stock", sku="K1")), "Paid."
    team = team_for(desk, *script)
    if nested:
        inner = create_team(ScriptedModel(script), desk.reach, reviewer=False)
        team = StateGraph(MessagesState).add_node("team", inner).add_edge(START, "team").compile(InMemorySaver())

    def run(given):
        options = {"config": THREAD, "durability": durability}
        return team.invoke(given, **options) if sync else asyncio.run(team.ainvoke(given, **options))

    assert question(run(ask("Pay")))["args"] == {"account": "A1", "cents": 1}
    assert run(APPROVE)["messages"][-1].text == "Paid."
    assert desk.calls == [("get_order", "7"), ("pay", "A1", 1), ("get_stock", "K1")]


def test_each_item_is_approved_by_itself_even_across_restarts():
    saver, paid = InMemorySaver(), []
    steps = plan(step("s1", "pay", account="{{item}}", cents=5) | {"for_each": ["A", "A", "B"]})
    for given, script in (ask("Pay"), steps), (APPROVE, ""), (APPROVE, ""), (APPROVE, "Paid."):
        with Desk(pay={"approval": True}) as desk:  # with a new, empty ledger
            state = team_for(desk, script, saver=saver).invoke(given, THREAD)
            paid.append([call[1] for call in desk.calls])
    assert paid == [[], ["A"], ["A"], ["B"]]
    assert state["status"] == "done"


@pytest.mark.parametrize("decision", [{"type": "reject"}, {"type": "respond", "message": "Paid by hand"}])
def test_a_write_that_a_person_stops_fails_the_plan(desk, decision):
    steps = plan(step("s1", "hold", seat="1A"), PAY | {"args": {"account": "A1", "cents": 5}}, atomic=True)
    steps["steps"].append(step("s3", "notify", text="Paid {{s2}}"))
    team = team_for(desk, steps, "It was not done.")
    team.invoke(ask("Book"), THREAD)
    assert team.invoke(Command(resume=decision), THREAD)["status"] == "failed"
    assert desk.calls == [("hold", "1A"), ("release", "H-1A")]


def test_an_edited_write_is_undone_as_it_was_made():
    with Desk(hold={"approval": True, "undo": {"tool": "release", "args": {"hold_id": "{{args.seat}}"}}}) as desk:
        steps = plan(step("s1", "hold", seat="1A"), step("s2", "get_order", order_id="none"), atomic=True)
        team = team_for(desk, steps, "It failed.")
        team.invoke(ask("Book"), THREAD)
        team.invoke(Command(resume={"type": "edit", "edited_action": {"name": "hold", "args": {"seat": "2B"}}}), THREAD)
        assert desk.calls == [("hold", "2B"), ("get_order", "none"), ("release", "2B")]


def test_an_undo_can_need_approval():
    with Desk(release={"approval": True}) as desk:
        holds = step("s1", "hold", seat="{{item}}") | {"for_each": ["1A", "1B", "taken"]}
        team = team_for(desk, plan(holds, atomic=True), "It failed.")
        assert question(team.invoke(ask("Book"), THREAD))["args"] == {"hold_id": "H-1B"}
        assert question(team.invoke(APPROVE, THREAD))["args"] == {"hold_id": "H-1A"}
        assert team.invoke(APPROVE, THREAD)["results"]["s1"]["undo"] == {"s1[1]": "undone", "s1[0]": "undone"}
        assert desk.calls[3:] == [("release", "H-1B"), ("release", "H-1A")]


def test_reads_beside_one_that_pauses_do_not_run_again(desk):
    desk.reach.add(lambda: interrupt("Which?"), name="choose", description="Ask.", effect="read")
    team = team_for(desk, plan(step("s0", "choose"), ORDER, step("s2", "get_stock", sku="{{s0}}")), "Yes.")
    assert question(team.invoke(ask("Go"), THREAD)) == "Which?"
    team.invoke(Command(resume="K9"), THREAD)
    assert desk.calls == [("get_order", "7"), ("get_stock", "K9")]


def test_a_large_result_stays_out_of_checkpoints_and_can_be_referred_to_after_a_restart(tmp_path):
    steps = plan(step("s1", "get_rows", count=20_000), step("s2", "pay", account="{{s1.rows.12345.id}}", cents=5))
    with SqliteSaver.from_conn_string("threads.db") as saver:
        for given, script in (ask("Pay"), steps), (APPROVE, "Paid row-12345, and the row-17001 is there too."):
            with Desk(store="reach.db", pay={"approval": True}) as desk:
                state = team_for(desk, script, saver=saver).invoke(given, THREAD)
        assert "row-17002" not in str(list(saver.list(THREAD)))
    assert (desk.calls, state["status"]) == ([("pay", "row-12345", 5)], "done")


def test_a_large_max_chars_does_not_bring_a_result_into_checkpoints_or_the_stream():
    saver = InMemorySaver()
    with Desk(get_rows={"max_chars": 10_000_000}) as desk:
        team = team_for(desk, plan(step("s1", "get_rows", count=20_000)), "From row-0 to row-19999.", saver=saver)
        events = list(team.stream(ask("List them"), THREAD, stream_mode="custom"))
    assert events[-1]["text"] == "From row-0 to row-19999."
    assert "row-17002" not in str([events, list(saver.list(THREAD))])


def test_a_write_is_not_sent_if_the_large_result_it_needs_is_gone():
    saver, closed = InMemorySaver(), []
    steps = plan(step("s1", "get_rows", count=2_000), step("s2", "pay", account="{{s1.rows.1234.id}}", cents=5))
    for given, script in (ask("Pay"), steps), (APPROVE, "It failed."):
        with Desk(pay={"approval": True}) as desk:
            state = team_for(desk, script, saver=saver).invoke(given, THREAD)
        closed.append(desk)  # closing must put its handles out of reach, whenever the collector runs
    assert desk.calls == []
    assert "no longer kept" in state["results"]["s2"]["text"]


def test_numbers_too_large_for_a_checkpoint_keep_their_digits(desk):
    steps = plan(step("s1", "get_rows", count=2), step("s2", "pay", account="A1", cents=10**20 + 7))
    steps["steps"].append(step("s3", "notify", text="Row {{s1.rows.1.big}}"))
    with Desk() as plain:
        team_for(plain, steps, "Done.").invoke(ask("Pay"), THREAD)
        assert plain.calls[1:] == [("pay", "A1", 10**20 + 7), ("notify", f"Row {10**20 + 1}")]


def test_another_caller_cannot_resume(desk):
    team = team_for(desk, plan(ORDER, PAY), "Paid.")
    ann, bob = ({"configurable": {"thread_id": "t", "reach_caller": Caller(name)}} for name in ("ann", "bob"))
    team.invoke(ask("Pay"), ann)
    with pytest.raises(ReachError, match="for another"):
        team.invoke(APPROVE, bob)
    assert desk.names == ["get_order"]
    assert team.invoke(APPROVE, ann)["status"] == "done"


def test_a_new_message_drops_the_paused_plan_and_the_planner_hears_of_its_writes(desk):
    model = ScriptedModel([plan(step("s0", "hold", seat="1A"), ORDER, PAY), plan(answer="All right.")])
    team = create_team(model, desk.reach, reviewer=False, checkpointer=InMemorySaver())
    team.invoke(ask("Book"), THREAD)
    assert team.invoke(ask("Never mind"), THREAD)["status"] == "done"
    assert desk.names == ["hold", "get_order"]
    assert "H-1A" in model.requests[1].messages[-1].text


def test_with_no_checkpointer_a_plan_that_needs_approval_does_not_start(desk):
    state = create_team(ScriptedModel([plan(step("s0", "hold", seat="1A"), ORDER, PAY)]), desk.reach).invoke(ask("Go"))
    assert (desk.calls, state["status"]) == ([], "failed")
    assert "approve pay" in state["messages"][-1].text


class Dying(InMemorySaver):
    """Saves slowly, and saves nothing more from the moment when `dead` says so."""

    dead = staticmethod(lambda: False)

    def put(self, *args):
        time.sleep(0.01)
        if self.dead():
            raise OSError("crash")
        return super().put(*args)

    def put_writes(self, *args):
        if self.dead():
            raise OSError("crash")
        return super().put_writes(*args)


@pytest.mark.parametrize("calls", [2, 3, 4, 5])
def test_a_crash_after_any_write_repeats_nothing(calls, caplog):
    caplog.set_level(logging.CRITICAL, "langgraph")
    seats = [step("s3", "hold", seat="1A"), step("s4", "hold", seat="taken")]
    steps = plan(ORDER, PAY, *seats, atomic=True)
    model = ScriptedModel(lambda request: steps if request.output else "It failed.")
    with Desk() as desk:
        saver = Dying()
        saver.dead = lambda: len(desk.calls) >= calls
        team = create_team(model, desk.reach, reviewer=False, checkpointer=saver)
        with pytest.raises(OSError, match="crash"):
            team.invoke(ask("Book"), THREAD, durability="sync" if calls > 2 else None)
        saver.dead = lambda: False
        state = team.invoke(None, THREAD)
        assert desk.calls[1:] == [("pay", "A1", 1), ("hold", "1A"), ("hold", "taken"), ("release", "H-1A")]
    assert "Not undone: pay" in state["messages"][-1].text
