"""What the user is told of writes, whatever the model drafts."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reach import create_team
from langchain_reach.team.facts import Trouble, check_draft
from langchain_reach.testing import ScriptedModel
from tests.support.plans import ACCEPT, THREAD, Desk, ask, plan, step

UNREAD = "Alles wurde wie gewünscht erledigt, vielen Dank."  # a language that the checks cannot read
PAY, PAID = step("s1", "pay", account="A1", cents=5), 'pay({"account":"A1","cents":5})'
TAKEN, REFUSED = step("s2", "hold", seat="taken"), 'Not done: hold({"seat":"taken"}). That seat is taken.'
STOCK = step("s0", "get_stock", sku="K1")
LOW = {"when": {"left": "{{s0.quantity}}", "op": "<", "right": 10}}


@pytest.fixture
def desk():
    with Desk(pay={"approval": "cents > `100`"}) as made:
        yield made


def answer(desk, *script, **options):
    state = create_team(ScriptedModel(list(script)), desk.reach, **{"reviewer": False} | options).invoke(ask("Go"))
    return state["messages"][-1].text


@pytest.mark.parametrize(
    ("steps", "starts"),
    [
        (plan(PAY), [f"Done: {PAID}"]),
        (plan(step("s1", "pay", account="lost", cents=5)), ['Outcome unknown: pay({"account":"lost"']),
        (plan(PAY, TAKEN, step("s3", "notify", text="x")), [f"Done: {PAID}", REFUSED, "Not done: notify."]),
        (plan(PAY, step("s2", "get_order", order_id="none")), ["Failed: get_order(", f"Done: {PAID}"]),
        (plan(STOCK, PAY | LOW), ["Not done: pay. Skipped"]),
        (plan(PAY | {"for_each": [1], "when": {"left": "{{item}}", "op": ">", "right": 1}}), ["Not done: pay."]),
        (
            plan(PAY, step("s3", "hold", seat="1A"), TAKEN, atomic=True),
            [f"Not undone: {PAID}", 'Undone: hold({"seat":"1A"})', REFUSED],
        ),
        (
            plan(step("s0", "hold", seat="1A"), step("s1", "pay", account="slow", cents=5), atomic=True),
            ['Not undone: hold({"seat":"1A"}). It was left standing', 'Still under way: pay({"account":"slow"'],
        ),
        (
            plan(step("s1", "hold", seat="{{item}}") | {"for_each": ["1A", "taken", "2B", "3C"]}),
            ['Done: hold({"seat":"1A"})', REFUSED, "Not done: 2 more calls of hold."],
        ),
    ],
)
def test_every_write_is_accounted_for_whatever_the_draft_says(desk, steps, starts):
    draft, _, notice = answer(desk, steps, UNREAD).partition("\n\n")
    assert draft == UNREAD
    assert [line[: len(start)] for line, start in zip(notice.splitlines(), starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("draft", "told"),
    [("I paid A1.", False), ("已向A1付款。", False), ("A1 is an account.", True), ("Not paid.", True)],
)
def test_a_write_is_listed_unless_the_draft_confirms_it(desk, draft, told):
    assert answer(desk, plan(PAY), draft) == draft + f"\n\nDone: {PAID}." * told


@pytest.mark.parametrize("draft", ["Failed to pay A1.", "I couldn't make the payment.", "付款失败。"])
def test_a_draft_cannot_call_a_write_that_succeeded_a_failure(desk, draft):
    assert answer(desk, plan(PAY), draft, "Paid.") == "Paid."


@pytest.mark.parametrize("draft", ["Paid.", "OK", "Refund issued!", "已付款。"])
def test_a_short_draft_cannot_pass_over_a_write_in_doubt(draft):
    assert check_draft(draft, [], [], [Trouble("s1", "pay", "outcome_unknown", "x")])


@pytest.mark.parametrize(
    ("draft", "stands"),
    [
        ("There are 42, so I have notified them.", False),
        ("There are 42. I told them.", False),
        ("库存42件，已通知采购。", False),
        ("There are 42.", True),
        ("There are 42, so I have not notified them.", True),
        ("There are 42. They are notified only below 10.", True),
    ],
)
def test_a_draft_cannot_claim_a_write_that_its_condition_skipped(desk, draft, stands):
    steps = plan(STOCK, step("s1", "notify", text="Low") | LOW)
    assert answer(desk, steps, draft, max_rounds=0).startswith(draft) is stands


@pytest.mark.parametrize(("again", "told"), [("B2", True), ("A1", False)])
def test_a_new_plan_clears_a_write_that_was_not_made_only_by_making_it(desk, again, told):
    first = plan(step("s0", "get_order", order_id="none"), PAY)
    second = plan(step("s5", "pay", account=again, cents=5))
    script = [first, UNREAD, {"verdict": "replan", "reason": "Pay."}, second, UNREAD, ACCEPT]
    assert ("Not done: pay" in answer(desk, *script, reviewer=True)) is told


def test_the_user_hears_once_of_the_writes_of_a_request_that_was_dropped(desk):
    steps = plan(step("s0", "hold", seat="1A"), step("s1", "pay", account="A1", cents=500))
    model = ScriptedModel([steps, plan(answer="All right."), plan(answer="Goodbye.")])
    team = create_team(model, desk.reach, reviewer=False, checkpointer=InMemorySaver())
    team.invoke(ask("Book"), THREAD)
    answers = [team.invoke(ask(text), THREAD)["messages"][-1].text for text in ("Never mind", "Bye")]
    assert answers == ['All right.\n\nAn earlier request was left unfinished:\nDone: hold({"seat":"1A"}).', "Goodbye."]
