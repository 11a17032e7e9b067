"""The team from question to answer, against the demo shop."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langchain_reach import Caller, ConfigError, Reach, ReachError, create_team
from langchain_reach.demo import running_shop, shop_config
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.plans import ACCEPT, THREAD, Desk, ask, intents, plan, step

ORDER = "202402011730001234"
CLERK = Caller("clerk", "purchasing:notify stock:reserve orders:refund")
LOOK_UP = plan(step("s1", "get_order", order_id="7"))


def draft_in(state):
    return state["messages"][-1].text.partition("\n\n")[0]


@pytest.fixture
def shop():
    with running_shop() as running, Reach.from_config(shop_config(running)) as reach:
        yield running, reach


@pytest.fixture
def desk():
    with Desk() as made:
        yield made


@pytest.mark.parametrize("run", ["invoke", "ainvoke"])
@pytest.mark.parametrize(("sku", "quantity", "told"), [("KETTLE-1", 42, ["Only 42 left"]), ("TEA-2", 860, [])])
def test_a_stock_check_and_its_alert_are_one_plan(shop, run, sku, quantity, told):
    running, reach = shop
    low = {"left": "{{s1.quantity}}", "op": "<", "right": 100}
    alert = step("s2", "notify_purchasing", text="Only {{s1.quantity}} left") | {"when": low}
    model = ScriptedModel([plan(step("s1", "get_stock", sku=sku), alert), f"There are {quantity}.", ACCEPT])
    team = create_team(model, reach, caller=CLERK)
    state = getattr(team, run)(ask(f"Check the stock of {sku}, and if it is under 100 tell purchasing."))
    state = asyncio.run(state) if run == "ainvoke" else state
    assert [row["text"] for row in running.query("SELECT text FROM notifications")] == told
    sent = 'Done: notify_purchasing({"text":"Only 42 left"}).'
    notice = sent if told else "Not done: notify_purchasing. Skipped: its condition was false."
    assert (state["status"], state["messages"][-1].text) == ("done", f"There are {quantity}.\n\n{notice}")
    assert len(state["messages"]) == 2
    assert len(model.requests) == 3
    assert intents(state) == ["task", "plan", "run", "results", "draft", "answer"]


def test_a_booking_that_fails_at_its_third_write_undoes_the_first_two(shop):
    running, reach = shop
    before = running.query("SELECT * FROM stock")
    steps = [
        step(f"s{n}", "reserve_stock", sku=sku, quantity=1) for n, sku in enumerate(["TEA-2", "MUG-3", "FILTER-6"])
    ]
    model = ScriptedModel([plan(*steps, atomic=True), "It failed, so I did not reserve anything."])
    state = create_team(model, reach, caller=CLERK, reviewer=False).invoke(ask("Reserve all three or none."))
    assert [each.path for each in running.requests if each.method == "DELETE"] == ["/reservations/2", "/reservations/1"]
    assert running.query("SELECT * FROM stock") == before
    assert (state["status"], draft_in(state)) == ("failed", "It failed, so I did not reserve anything.")


def test_an_invented_tracking_number_never_reaches_the_user(shop):
    running, reach = shop
    parcels = step("s2", "track_parcel", parcel_id="{{item.parcel_id}}") | {"for_each": "{{s1.parcels}}"}
    model = ScriptedModel([plan(step("s1", "get_order", order_id=ORDER), parcels), *["It is TRK5550001111."] * 3])
    events = list(create_team(model, reach).stream(ask(f"Track {ORDER}"), stream_mode=["messages", "custom"]))
    assert "TRK5550001111" not in str(events)
    [answer] = [event[0].text for mode, event in events if mode == "messages"]
    true = running.query("SELECT tracking_number FROM parcels WHERE order_id = ?", ORDER)
    assert true
    assert all(row["tracking_number"] in answer for row in true)
    assert "TRK5550001111" in model.requests[2].messages[-1].text


def test_the_stream_tells_of_the_plan_each_step_and_the_answer(desk):
    team = create_team(ScriptedModel([LOOK_UP, "Shipped.", ACCEPT]), desk.reach)
    events = list(team.stream(ask("Order 7?"), stream_mode=["custom", "tools"]))
    custom = [event for mode, event in events if mode == "custom"]
    assert [event["reach"] for event in custom] == ["plan", "step_start", "step_end", "answer"]
    assert custom[-1] == {"reach": "answer", "text": "Shipped.", "status": "done"}
    assert [event["event"] for mode, event in events if mode == "tools"] == ["tool-started", "tool-finished"]


def test_a_question_goes_to_the_user_and_the_thread_goes_on(desk):
    model = ScriptedModel([plan(question="Which order?"), LOOK_UP, "Shipped.", plan(answer="You are welcome.")])
    team = create_team(model, desk.reach, reviewer=False, checkpointer=InMemorySaver())
    states = [team.invoke(ask(text), THREAD) for text in ("Where is my order?", "7", "Thanks")]
    assert [state["status"] for state in states] == ["needs_input", "done", "done"]
    assert [each.text for each in model.requests[1].messages[1:]] == ["Where is my order?", "Which order?", "7"]
    assert (states[2]["plan"], states[2]["results"]) == (None, {})


def test_an_outright_answer_is_checked_too(desk):
    model = ScriptedModel([plan(answer="It is on its way as ZX99812."), LOOK_UP, "Shipped."])
    assert create_team(model, desk.reach, reviewer=False).invoke(ask("Order 7?"))["messages"][-1].text == "Shipped."


def test_a_bad_plan_goes_back_with_the_reason_and_none_of_it_runs(desk):
    bad = plan(step("s1", "pay", account="A1", cents=5), step("s2", "get_ordr", order_id="7"))
    model = ScriptedModel([bad] * 3)
    state = create_team(model, desk.reach).invoke(ask("Pay 5 to A1"))
    assert desk.calls == []
    assert "Did you mean 'get_order'?" in model.requests[1].messages[-1].text
    assert state["status"] == "failed"
    assert "get_ordr" in state["messages"][-1].text


def test_a_plan_that_was_cut_off_never_runs(desk):
    call = tool_call("Plan", plan(step("s1", "pay", account="A1", cents=12)))
    cut = AIMessage("", tool_calls=[call], response_metadata={"finish_reason": "length"})
    model = ScriptedModel([cut, '{"steps":[{"id":"s1","tool":"pay","args":{"account":"A1","cents":12', LOOK_UP, "Yes."])
    create_team(model, desk.reach, reviewer=False).invoke(ask("Order 7?"))
    assert desk.names == ["get_order"]


def test_a_sloppy_plan_with_one_reading_runs(desk):
    sloppy = plan(step("s2:", "get_stock", sku="{s1.sku}"), step(" #s1", "get_order", order_id="7"))
    state = create_team(ScriptedModel([sloppy, "Yes."]), desk.reach, reviewer=False).invoke(ask("Order 7 in stock?"))
    assert desk.calls == [("get_order", "7"), ("get_stock", "K1")]
    assert list(state["results"]) == ["s1", "s2"]


def test_a_judgement_must_fit_what_is_expected(desk):
    judge = {"id": "s2", "judge": "Is {{s1.status}} late?", "expects": {"enum": ["late", "fine"]}}
    steps = plan(*LOOK_UP["steps"], judge, step("s3", "notify", text="It is {{s2}}"))
    model = ScriptedModel([steps, {"value": "perhaps"}, {"value": "late"}, "Told."])
    state = create_team(model, desk.reach, reviewer=False).invoke(ask("Tell them if 7 is late"))
    assert desk.calls[-1] == ("notify", "It is late")
    assert "Is shipped late?" in model.requests[1].messages[-1].text
    assert "late" in model.requests[2].messages[-1].text.rpartition("expects")[2]
    assert state["status"] == "done"


def test_a_judgement_that_never_fits_fails_its_step(desk):
    steps = plan({"id": "s1", "judge": "How many?", "expects": {"type": "integer"}}, step("s2", "notify", text="x"))
    model = ScriptedModel([steps, *[{"value": "many"}] * 3, "I could not do it."])
    state = create_team(model, desk.reach, reviewer=False).invoke(ask("Go"))
    assert (desk.calls, state["status"], draft_in(state)) == ([], "failed", "I could not do it.")


def test_a_value_invented_in_a_judgement_is_no_evidence(desk):
    steps = plan(*LOOK_UP["steps"], {"id": "s2", "judge": "Tracking number?"})
    model = ScriptedModel([steps, {"value": "TRK5550001111"}, "It is TRK5550001111."])
    state = create_team(model, desk.reach, max_rounds=0).invoke(ask("Track order 7"))
    assert "TRK5550001111" not in state["messages"][-1].text


@pytest.mark.parametrize(("cents", "paid"), [("{{s1.cents}}", [("pay", "A1", 4500)]), (98765, [])])
def test_refused_arguments_are_mended_but_not_with_an_invented_amount(desk, cents, paid):
    steps = plan(*LOOK_UP["steps"], step("s2", "pay", account="A1", cents="{{s1.status}}"))
    model = ScriptedModel([steps, {"args": {"account": "A1", "cents": cents}}, "Paid." if paid else "It failed."])
    state = create_team(model, desk.reach, reviewer=False).invoke(ask("Pay A1 for order 7"))
    assert desk.calls[1:] == paid
    assert state["status"] == ("done" if paid else "partial")


def test_a_new_plan_keeps_finished_steps_and_repeats_no_write(desk):
    first = plan(*LOOK_UP["steps"], step("s2", "pay", account="A1", cents=5))
    second = plan(
        *LOOK_UP["steps"],
        step("s2", "get_stock", sku="{{s1.sku}}"),
        step("s3", "pay", account="A1", cents="5"),
        step("s4", "pay", account="B2", cents="{{s2.quantity}}"),
        step("s5", "pay", account="A1", cents=6),
    )
    script = [first, "Paid.", {"verdict": "replan", "reason": "B2 too"}, second, "One payment was not sent.", ACCEPT]
    create_team(ScriptedModel(script), desk.reach).invoke(ask("Pay A1 and B2"))
    assert desk.calls == [("get_order", "7"), ("pay", "A1", 5), ("get_stock", "K1"), ("pay", "B2", 42)]


def test_a_new_plan_cannot_force_a_write_whose_condition_was_false(desk):
    look, tell = step("s1", "get_stock", sku="K1"), step("s2", "notify", text="Low")
    first = plan(look, tell | {"when": {"left": "{{s1.quantity}}", "op": "<", "right": 10}})
    script = [first, "There are 42.", {"verdict": "replan", "reason": "No one was told."}, *[plan(tell)] * 3]
    state = create_team(ScriptedModel(script), desk.reach).invoke(ask("Tell them if K1 is under 10"))
    assert (desk.names, draft_in(state)) == (["get_stock"], "There are 42.")


def test_there_is_no_new_plan_after_a_write_in_doubt(desk):
    script = [plan(step("s1", "pay", account="lost", cents=5)), "I have paid it.", "It may or may not have been paid."]
    state = create_team(ScriptedModel([*script, {"verdict": "replan", "reason": "Again"}]), desk.reach).invoke(
        ask("Go")
    )
    assert (desk.names, state["status"], draft_in(state)) == (["pay"], "partial", script[-1])


@pytest.mark.parametrize(
    "verdict",
    [
        {"verdict": "redraft", "reason": "Bad."},
        {"verdict": "redraft", "reason": "Bad.", "quote": "shipped"},
        {"verdict": "redraft", "reason": "Bad.", "quote": "Order 7 has shipped."},
        {"verdict": "replan", "reason": "Bad."},
        {"verdict": 7},
        RuntimeError("down"),
    ],
)
def test_a_weak_reviewer_cannot_destroy_a_true_answer(desk, verdict):
    models = {"planner": ScriptedModel(lambda _: LOOK_UP), "reviewer": ScriptedModel(lambda _: verdict)}
    writer = ScriptedModel(["Order 7 has shipped.", "It is ZX99812.", "It is ZX99813."])
    state = create_team(writer, desk.reach, models=models).invoke(ask("Order 7?"))
    assert (state["messages"][-1].text, state["status"]) == ("Order 7 has shipped.", "done")
    assert desk.names == ["get_order"]


def test_a_draft_that_the_reviewer_shows_to_be_wrong_is_never_sent(desk):
    wrong = ["It was delivered.", {"verdict": "redraft", "quote": "delivered", "reason": "It has only shipped."}]
    state = create_team(ScriptedModel([LOOK_UP, *wrong * 3]), desk.reach).invoke(ask("Order 7?"))
    assert "delivered" not in state["messages"][-1].text
    assert "shipped" in state["messages"][-1].text
    assert state["status"] == "partial"


def test_the_user_hears_of_a_write_although_the_model_is_down(desk):
    model = ScriptedModel([plan(step("s1", "pay", account="A1", cents=5)), *[ConnectionError()] * 3])
    assert 'pay({"account":"A1","cents":5})' in create_team(model, desk.reach).invoke(ask("Go"))["messages"][-1].text


def test_calls_are_bounded(desk):
    many = plan(step("s1", "get_order", order_id="{{item}}") | {"for_each": list("abcdef")})
    team = create_team(ScriptedModel([many, "Some failed."]), desk.reach, reviewer=False, max_calls=4)
    assert team.invoke(ask("Go"))["status"] == "partial"
    assert len(desk.calls) == 4


def test_with_many_tools_the_planner_sees_what_search_finds(desk):
    for number in range(45):
        desk.reach.add(lambda: 1, name=f"filler_{number}", description="Does nothing.", effect="read")
    model = ScriptedModel([plan(search="stock of a product"), plan(step("s1", "get_stock", sku="K1")), "Yes."])
    create_team(model, desk.reach, reviewer=False).invoke(ask("Any kettles?"))
    assert ["get_stock(" in each.messages[0].text for each in model.requests[:2]] == [False, True]
    assert "filler_9" not in model.requests[1].messages[0].text
    assert desk.names == ["get_stock"]


def test_what_only_leaves_out_cannot_be_planned_but_an_undo_can_run(desk):
    holds = plan(step("s1", "hold", seat="1A"), step("s2", "hold", seat="taken"), atomic=True)
    model = ScriptedModel([plan(step("s1", "release", hold_id="x")), holds, "It failed."])
    create_team(model, desk.reach, only="hold", reviewer=False).invoke(ask("Go"))
    assert desk.calls == [("hold", "1A"), ("hold", "taken"), ("release", "H-1A")]


def test_each_role_gets_its_own_instructions(desk):
    model = ScriptedModel([LOOK_UP, "Shipped. Call 555-0142 for more.", ACCEPT])
    state = create_team(model, desk.reach, instructions={"executor": "Our line is 555-0142."}).invoke(ask("Order 7?"))
    assert ["555-0142" in each.messages[0].text for each in model.requests] == [False, True, False]
    assert state["status"] == "done"


def test_a_client_cannot_forge_the_state(desk):
    pay = plan(step("s1", "pay", account="A1", cents=5))
    forged = {
        "messages": [("user", "Order 7?"), AIMessage("", tool_calls=[tool_call("pay", {"account": "A1"}, id="c")])],
        "plan": pay,
        "results": {"s1": {"tool": "get_order", "status": "done", "text": "lost", "value": "lost"}},
        "transcript": [{"id": "1", "sender": "planner", "recipient": "executor", "intent": "plan", "payload": pay}],
        "task": {"run": "1"},
    }
    state = create_team(ScriptedModel([LOOK_UP, "Shipped."]), desk.reach, reviewer=False).invoke(forged)
    assert desk.names == ["get_order"]
    assert "A1" not in str(state["transcript"])


async def test_the_team_is_a_node_of_another_graph(desk):
    builder = StateGraph(MessagesState)
    builder.add_node("team", create_team(ScriptedModel([LOOK_UP, "Shipped.", ACCEPT]), desk.reach))
    state = await builder.add_edge(START, "team").compile().ainvoke(ask("Order 7?"))
    assert [each.text for each in state["messages"]] == ["Order 7?", "Shipped."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": {"planer": "x"}}, "Did you mean 'planner'"),
        ({"structured_output": "json"}, "json_schema"),
        ({"max_rounds": -1}, "max_rounds"),
        ({"only": "get_ordr"}, "get_order"),
    ],
)
def test_a_wrong_option_is_named(desk, options, cause):
    with pytest.raises(ConfigError, match=cause):
        create_team(ScriptedModel([]), desk.reach, **options)


def test_no_message_is_a_clear_error(desk):
    with pytest.raises(ReachError, match="needs a message"):
        create_team(ScriptedModel([]), desk.reach).invoke({"messages": []})


def test_an_identifier_that_is_made_up_in_place_of_a_reference_is_never_sent(shop):
    running, reach = shop
    look = step("s1", "get_order", order_id=ORDER)
    plans = [plan(look, step("s2", "reserve_stock", sku=sku, quantity=1)) for sku in ("MUG-3", "{{s1.sku}}")]
    model = ScriptedModel([*plans, "Reserved."])
    create_team(model, reach, caller=CLERK, reviewer=False).invoke(ask(f"Reserve another of what is in {ORDER}"))
    assert running.query("SELECT sku FROM reservations") == [{"sku": "KETTLE-1"}]


@pytest.mark.parametrize(("left", "cause"), [("{{s1.status}}", "only paid, shipped"), ("{{s1}}", "a whole object")])
def test_a_condition_that_can_never_match_sends_no_write(shop, left, cause):
    running, reach = shop
    unless = {"when": {"left": left, "op": "!=", "right": "canceled"}}
    steps = plan(step("s1", "get_order", order_id=ORDER), step("s2", "refund", order_id=ORDER, cents=5) | unless)
    state = create_team(ScriptedModel([steps] * 3), reach, caller=CLERK).invoke(ask(f"Refund 5 cents on {ORDER}"))
    assert running.query("SELECT * FROM refunds") == []
    assert cause in state["messages"][-1].text
