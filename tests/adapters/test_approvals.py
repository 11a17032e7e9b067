"""A decision reaches the call that it was made for, and no other."""

import asyncio

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from langchain_reach import Caller, Reach, ReachError, ToolFailure
from tests.support.postgres import PostgresServer
from tests.support.ways import GRAPHS, Way, answers, ask

GO = {"messages": [("user", "go")]}
APPROVE = {"type": "approve"}


def config(caller=None):
    return {"configurable": {"thread_id": "t", "reach_caller": caller}}


@pytest.fixture
def done():
    return []


@pytest.fixture
def reach(done):
    def print_label(order: str):
        done.append(("label", order))
        return "printed"

    def void_invoice(invoice: str):
        done.append(("void", invoice))
        return "voided"

    def confirm_and_pay(payee: str):
        done.append((payee, interrupt(payee)))
        return "paid"

    tools = [print_label, void_invoice, confirm_and_pay]
    with Reach(tools, policies={"void_invoice": {"approval": True}}) as made:
        yield made


def placed(place, way, reach, script):
    """The agent itself, or a graph that has it as a node or runs it in one."""
    if place == "top":
        return way.graph(reach, script, InMemorySaver())
    inner = way.graph(reach, script)

    async def arun(state):
        return await inner.ainvoke(state)

    node = inner if place == "subgraph" else arun if way.is_async else lambda state: inner.invoke(state)
    return StateGraph(MessagesState).add_node("agent", node).add_edge(START, "agent").compile(InMemorySaver())


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("place", ["top", "subgraph", "nested"])
def test_a_siblings_approval_does_not_repeat_a_write(graph_way, reach, done, place, durability):
    turn = ask(("print_label", {"order": "7"}), ("void_invoice", {"invoice": "i1"}))
    graph = placed(place, graph_way, reach, [turn, "done"])
    (question,) = graph_way.run(graph, GO, config(), durability=durability)["__interrupt__"]
    assert {key: question.value[key] for key in ("type", "tool_call_id", "name", "args")} == {
        "type": "tool_approval",
        "tool_call_id": "call_1",
        "name": "void_invoice",
        "args": {"invoice": "i1"},
    }
    state = graph_way.run(graph, Command(resume={question.id: APPROVE}), config(), durability=durability)
    assert sorted(done) == [("label", "7"), ("void", "i1")]
    assert [answer.text for answer in answers(state)] == ["printed", "voided"]


def test_each_of_many_approvals_gets_its_own_decision(graph_way, reach, done):
    turn = ask(*(("void_invoice", {"invoice": f"i{n}"}) for n in range(8)))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    state = graph_way.run(graph, GO, config())
    while questions := state.get("__interrupt__"):
        question = questions[-1]
        wanted = question.value["args"]["invoice"] in ("i2", "i5")
        resume = Command(resume={question.id: APPROVE if wanted else {"type": "reject"}})
        state = graph_way.run(graph, resume, config())
    assert sorted(done) == [("void", "i2"), ("void", "i5")]
    assert [answer.kind for answer in answers(state)].count("declined") == 6


def test_an_answer_that_names_no_question_is_used_once(graph_way, reach, done):
    edit = {"type": "edit", "edited_action": {"name": "void_order", "args": {"order": "7"}}}
    reach.add(lambda order: done.append(("order", order)), name="void_order", approval=True)
    graph = graph_way.graph(reach, [ask(("void_invoice", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    (question,) = graph_way.run(graph, Command(resume=edit), config())["__interrupt__"]
    assert question.value["name"] == "void_order"
    assert graph_way.run(graph, None, config())["__interrupt__"][0].id == question.id
    assert done == []
    graph_way.run(graph, Command(resume=APPROVE), config())
    assert done == [("order", "7")]


@pytest.mark.parametrize("other", [None, Caller("u2"), Caller("u1", tenant="elsewhere")])
def test_resuming_as_another_caller_sends_nothing_and_stays_paused(graph_way, reach, done, other):
    turn = ask(("print_label", {"order": "7"}), ("void_invoice", {"invoice": "i1"}))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    (question,) = graph_way.run(graph, GO, config(Caller("u1")))["__interrupt__"]
    with pytest.raises(ReachError, match="resumed for another"):
        graph_way.run(graph, Command(resume={question.id: APPROVE}), config(other))
    assert ("void", "i1") not in done
    graph_way.run(graph, Command(resume={question.id: APPROVE}), config(Caller("u1")))
    assert sorted(done) == [("label", "7"), ("void", "i1")]


def test_an_answer_that_is_no_decision_leaves_the_run_paused(graph_way, reach, done):
    graph = graph_way.graph(reach, [ask(("void_invoice", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    with pytest.raises(ReachError, match="not a decision"):
        graph_way.run(graph, Command(resume="no"), config())
    graph_way.run(graph, Command(resume=APPROVE), config())
    assert done == [("void", "i1")]


def test_functions_that_interrupt_get_their_own_answers(graph_way, reach, done):
    turn = ask(*(("confirm_and_pay", {"payee": payee}) for payee in "abc"))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    state = graph_way.run(graph, GO, config())
    while questions := state.get("__interrupt__"):
        state = graph_way.run(graph, Command(resume={questions[0].id: f"yes to {questions[0].value}"}), config())
    assert sorted(done) == [(payee, f"yes to {payee}") for payee in "abc"]
    assert reach.unsettled() == []


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("place", ["top", "subgraph", "nested"])
def test_one_unaddressed_approval_does_not_approve_the_next_call(graph_way, reach, done, place, durability):
    script = [ask(("void_invoice", {"invoice": name})) for name in ("i1", "i2", "i1")]
    graph = placed(place, graph_way, reach, [*script, "done"])
    state = graph_way.run(graph, GO, config(), durability=durability)
    for n, name in enumerate(("i1", "i2", "i1")):
        assert ([each.value["args"] for each in state["__interrupt__"]], len(done)) == ([{"invoice": name}], n)
        state = graph_way.run(graph, Command(resume=APPROVE), config(), durability=durability)
    assert len(done) == 3


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("place", ["subgraph", "nested"])
def test_a_nested_agent_keeps_decisions_apart_and_to_their_caller(graph_way, reach, done, place, durability):
    graph = placed(place, graph_way, reach, [ask(*(("void_invoice", {"invoice": name}) for name in "abc")), "done"])
    state = graph_way.run(graph, GO, config(Caller("u1")), durability=durability)
    while questions := state.get("__interrupt__"):
        decision = {"type": "reject"} if questions[-1].value["args"]["invoice"] == "b" else APPROVE
        resume = Command(resume={questions[-1].id: decision})
        with pytest.raises(ReachError, match="resumed for another"):
            graph_way.run(graph, resume, config(Caller("u2")), durability=durability)
        state = graph_way.run(graph, resume, config(Caller("u1")), durability=durability)
    assert sorted(done) == [("void", "a"), ("void", "c")]


def test_a_resume_that_is_sent_twice_approves_nothing_more(graph_way, reach, done):
    script = [ask(("void_invoice", {"invoice": "i1"}))] * 2
    graph = graph_way.graph(reach, script, InMemorySaver())
    (question,) = graph_way.run(graph, GO, config())["__interrupt__"]
    for _ in range(2):
        assert graph_way.run(graph, Command(resume={question.id: APPROVE}), config())["__interrupt__"]
    assert done == [("void", "i1")]


def test_a_person_can_answer_in_the_tools_place(graph_way, reach, done):
    graph = graph_way.graph(reach, [ask(("void_invoice", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    (answer,) = answers(graph_way.run(graph, Command(resume={"type": "respond", "message": "Call me"}), config()))
    assert answer.kind == "ok" and "not sent" in answer.text and "Call me" in answer.text
    assert done == []


def test_a_persons_answer_in_place_of_a_fallback_uses_up_no_key(graph_way, reach, done):
    tries = []

    @reach.tool(fallback="void_invoice", key="invoice", retries=0)
    def cancel(invoice: str):
        tries.append(invoice)
        if len(tries) <= 2:
            raise ToolFailure("unavailable", "Closed.")
        return "cancelled"

    graph = graph_way.graph(reach, [ask(("cancel", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    graph_way.run(graph, Command(resume={"type": "respond", "message": "Wait"}), config())
    assert (reach.call("cancel", {"invoice": "i1"}).value, done) == ("cancelled", [])


@pytest.mark.parametrize("kind", GRAPHS)
async def test_approvals_outlive_the_connection_of_an_async_checkpointer(reach, done, kind):
    turn, value = ask(*(("void_invoice", {"invoice": name}) for name in "ab")), GO
    while value:
        async with AsyncSqliteSaver.from_conn_string("threads.db") as saver:
            graph = Way(kind, True).graph(reach, [turn] if value is GO else ["done"], saver)
            questions = (await graph.ainvoke(value, config())).get("__interrupt__")
            value = questions and Command(resume={questions[0].id: APPROVE})
    assert sorted(done) == [("void", "a"), ("void", "b")]


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("addressed", [True, False])
def test_the_functional_api_asks_for_each_call(reach, done, durability, addressed):
    async def void(name):
        return (await reach.acall("void_invoice", {"invoice": name})).ok

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        return {"ok": [await void("a"), await task(void)("b"), await task(void)("c"), await void("a")]}

    state = asyncio.run(flow.ainvoke(1, config(), durability=durability))
    for name, decision in zip("abca", (APPROVE, {"type": "reject"}, APPROVE, APPROVE), strict=True):
        (question,) = state["__interrupt__"]
        assert question.value["args"] == {"invoice": name}
        resume = Command(resume={question.id: decision} if addressed else decision)
        state = asyncio.run(flow.ainvoke(resume, config(), durability=durability))
    assert (state["ok"], [name for _, name in done]) == ([True, False, True, True], ["a", "c", "a"])


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as server, PostgresSaver.from_conn_string(server.url) as saver:
        saver.setup()
        yield saver


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("kind", ["middleware", "tool_node"])
def test_approvals_and_trimmed_history_work_on_postgres(postgres, reach, done, kind, durability):
    postgres.delete_thread("t")
    turn = ask(("print_label", {"order": "7"}), *(("void_invoice", {"invoice": name}) for name in "ab"))
    graph, old = Way(kind, False).graph(reach, [turn, "done"] * 2, postgres), []
    for _ in range(2):
        start = {"messages": [*(RemoveMessage(id=message.id) for message in old), ("user", "go")]}
        state = graph.invoke(start, config(), durability=durability)
        while questions := state.get("__interrupt__"):
            state = graph.invoke(Command(resume={questions[0].id: APPROVE}), config(), durability=durability)
        old = state["messages"]
    assert sorted(done) == sorted([("label", "7"), ("void", "a"), ("void", "b")] * 2)


def test_the_answer_to_a_plain_interrupt_does_not_approve_the_call_after_it(reach, done):
    def node(state):
        interrupt("Look at the invoice?")
        reach.call("void_invoice", {"invoice": "7"})

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(InMemorySaver())
    graph.invoke(GO, config())
    graph.invoke(Command(resume=APPROVE), config())
    (question,) = graph.invoke(None, config())["__interrupt__"]
    assert (question.value["name"], done) == ("void_invoice", [])
    graph.invoke(Command(resume=APPROVE), config())
    assert done == [("void", "7")]
