"""When LangGraph runs a call again it is a replay, and when a thread asks again it is a new write."""

import asyncio
from typing import Annotated

import pytest
from langchain_core.messages import RemoveMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

from langchain_reach import Caller, Reach
from langchain_reach.testing import tool_call
from tests.support.ways import answers
from tests.support.writes import GO, on_thread, once_a_run

ADD = tool_call("add", {})
LOOK = tool_call("look", {})
AT_ONCE = RetryPolicy(initial_interval=0, jitter=False, retry_on=KeyError)
THREAD = on_thread()
durabilities = pytest.mark.parametrize("durability", ["async", "exit"])


@pytest.fixture
def stock():
    return []


@pytest.fixture
def reach(stock):
    def add():
        stock.append(1)
        return len(stock)

    with Reach([add], store="memory://") as made:
        made.add(lambda: "seen", name="look", effect="read")
        yield made


def around(node, saver=None, **options):
    return StateGraph(MessagesState).add_node("outer", node, **options).add_edge(START, "outer").compile(saver)


def running(way, inner, times=1, after=lambda: None):
    """A node that runs an agent with a conversation of its own."""

    def run(state):
        for _ in range(times):
            inner.invoke(GO)
        after()

    async def arun(state):
        for _ in range(times):
            await inner.ainvoke(GO)
        after()

    return arun if way.is_async else run


def failing(times):
    left = [KeyError()] * times

    def fail():
        if left:
            raise left.pop()

    return fail


def before(graph, *nodes):
    """The thread's first checkpoint at which one of these nodes is next."""
    return next(each for each in reversed(list(graph.get_state_history(THREAD))) if set(nodes) & set(each.next)).config


def test_time_travel_to_a_call_gets_its_recorded_outcome(graph_way, reach, stock):
    graph = graph_way.graph(reach, once_a_run(ADD), InMemorySaver())
    graph_way.run(graph, GO, THREAD)
    assert [answer.text for answer in answers(graph_way.run(graph, None, before(graph, "tools")))] == ["1"]
    assert stock == [1]


@pytest.mark.parametrize("detour", [[], [LOOK, LOOK]], ids=["at once", "after reads"])
def test_a_branch_that_never_heard_of_a_write_gets_its_result_once(graph_way, reach, stock, detour):
    graph = graph_way.graph(reach, [ADD, "done", *detour, ADD, ADD, "done"], InMemorySaver())
    graph_way.run(graph, GO, THREAD)
    *_, first, second = answers(graph_way.run(graph, None, before(graph, "model"), durability="sync"))
    assert "already been done" in first.text and second.text == "2"


def test_a_lost_turn_of_identical_writes_gets_as_many_results_and_no_more(graph_way, reach, stock):
    graph = graph_way.graph(reach, [[ADD] * 2, "done", [ADD] * 3, "done"], InMemorySaver())
    graph_way.run(graph, GO, THREAD)
    state = graph_way.run(graph, None, before(graph, "model"))
    assert sorted("already been done" in answer.text for answer in answers(state)) == [False, True, True]
    assert len(stock) == 3


@durabilities
@pytest.mark.parametrize("history", ["whole", "trimmed", "pruned"])
def test_a_thread_that_was_told_can_ask_again(graph_way, reach, stock, durability, history):
    saver = InMemorySaver()
    graph = graph_way.graph(reach, once_a_run(ADD), saver)
    old = graph_way.run(graph, GO, THREAD, durability=durability)["messages"]
    if history == "pruned":
        for checkpoint_id in sorted(saver.storage["t"][""])[:-1]:
            del saver.storage["t"][""][checkpoint_id]
    trim = [] if history == "whole" else [RemoveMessage(id=message.id) for message in old]
    state = graph_way.run(graph, {"messages": [*trim, ("user", "again")]}, THREAD, durability=durability)
    assert answers(state)[-1].text == "2"


@durabilities
def test_a_nested_agent_writes_anew_in_each_run(graph_way, reach, stock, durability):
    graph = around(running(graph_way, graph_way.graph(reach, once_a_run(ADD))), InMemorySaver())
    for _ in range(3):
        graph_way.run(graph, GO, THREAD, durability=durability)
    assert len(stock) == 3


@pytest.mark.parametrize("saver", [InMemorySaver, lambda: None], ids=["saved", "unsaved"])
@pytest.mark.parametrize(("times", "failures"), [(1, 2), (2, 0)], ids=["retried", "run twice"])
def test_a_retry_around_a_nested_agent_repeats_nothing(graph_way, reach, stock, saver, times, failures):
    node = running(graph_way, graph_way.graph(reach, once_a_run(ADD)), times, failing(failures))
    graph_way.run(around(node, saver(), retry_policy=AT_ONCE), GO, THREAD)
    assert len(stock) == times


def test_a_retried_subgraph_repeats_nothing(graph_way, reach, stock):
    fail, model = failing(1), once_a_run(ADD)

    def flaky(request):
        return fail() or "done" if isinstance(request.messages[-1], ToolMessage) else model(request)

    graph_way.run(around(graph_way.graph(reach, flaky), InMemorySaver(), retry_policy=AT_ONCE), GO, THREAD)
    assert stock == [1]


@durabilities
def test_a_nested_agent_that_is_resumed_or_travelled_back_to_repeats_nothing(graph_way, reach, stock, durability):
    inner = graph_way.graph(reach, once_a_run(ADD))
    graph = around(running(graph_way, inner, after=lambda: interrupt("go on?")), InMemorySaver())
    graph_way.run(graph, GO, THREAD, durability=durability)
    graph_way.run(graph, Command(resume="yes"), THREAD, durability=durability)
    graph_way.run(graph, None, before(graph, "outer"), durability=durability)
    assert stock == [1]


@pytest.mark.parametrize("saver", [InMemorySaver, lambda: None], ids=["saved", "unsaved"])
def test_a_retried_node_gets_its_calls_outcomes_in_order(reach, stock, saver):
    fail, seen = failing(2), []

    def node(state):
        seen.append([reach.call("add").value for _ in range(2)])
        fail()

    around(node, saver(), retry_policy=AT_ONCE).invoke(GO, THREAD)
    assert seen == [[1, 2]] * 3


@durabilities
def test_a_nodes_own_calls_are_new_in_each_run_and_not_after_time_travel(reach, stock, durability):
    def node(state):
        reach.call("add"), reach.call("add")

    graph = around(node, InMemorySaver())
    graph.invoke(GO, THREAD)
    graph.invoke(None, before(graph, "outer"))
    assert len(stock) == 2
    for _ in range(2):
        graph.invoke(GO, THREAD, durability=durability)
    assert len(stock) == 6


@durabilities
def test_the_functional_api_replays_on_resume_and_writes_anew_in_a_new_run(reach, stock, durability):
    @task
    async def step():
        value = (await reach.acall("add")).value
        interrupt("go on?")
        return value

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        return [(await reach.acall("add")).value, await step(), (await reach.acall("add")).value]

    for expected in ([1, 2, 3], [4, 5, 6]):
        asyncio.run(flow.ainvoke(1, THREAD, durability=durability))
        assert asyncio.run(flow.ainvoke(Command(resume="yes"), THREAD, durability=durability)) == expected


@pytest.mark.parametrize("back_to", ["tools", "model"])
def test_commands_and_artifacts_are_recorded_and_answer_the_call_at_hand(graph_way, reach, stock, back_to):
    @tool(response_format="content_and_artifact")
    def export():
        """Export."""
        stock.append("export")
        return "exported", {"file": b"\x00\xff"}

    @tool
    def hand_over(call_id: Annotated[str, InjectedToolCallId]):
        """Hand over."""
        stock.append("hand_over")
        return Command(update={"messages": [ToolMessage("handed over", tool_call_id=call_id, artifact=7)]})

    reach.add([export, hand_over])
    graph = graph_way.graph(reach, once_a_run(tool_call("export", {}), tool_call("hand_over", {})), InMemorySaver())
    graph_way.run(graph, GO, THREAD)
    _, asked, *told, _ = graph_way.run(graph, None, before(graph, back_to))["messages"]
    artifacts = {message.tool_call_id: message.artifact for message in told}
    assert [artifacts[call["id"]] for call in asked.tool_calls] == [{"file": b"\x00\xff"}, 7]
    assert sorted(stock) == ["export", "hand_over"]


@pytest.mark.parametrize("guard", [{"scopes": ["pay"]}, {"bind": {"who": "{{caller.id}}"}}], ids=["scope", "bind"])
def test_a_write_that_was_made_is_not_called_denied_when_its_run_goes_on_without_the_caller(graph_way, guard):
    paid = []

    def pay(cents: int, who: str = ""):
        paid.append(cents)
        return "receipt 7"

    with Reach() as reach:
        reach.add(pay, **guard)
        graph = graph_way.graph(reach, once_a_run(tool_call("pay", cents="12")), InMemorySaver())
        graph_way.run(graph, GO, {"configurable": {"thread_id": "t", "reach_caller": Caller("u1", ["pay"])}})
        (answer,) = answers(graph_way.run(graph, None, before(graph, "tools")))
        assert (answer.kind, paid) == ("outcome_unknown", [12])
        assert "receipt" not in answer.text

        other = {"configurable": {"thread_id": "other"}}
        graph_way.run(graph, GO, other, interrupt_before=["tools"])
        assert answers(graph_way.run(graph, None, other))[0].kind == "denied"


def test_a_denied_call_does_not_take_the_replay_of_the_same_write_by_a_caller_who_may(stock):
    def node(state):
        for caller in (Caller("clerk"), Caller("manager", ["pay"])):
            result = reach.call("pay", caller=caller)
        interrupt("Go on?")
        return {"messages": [("ai", result.text)]}

    with Reach() as reach:
        reach.add(lambda: stock.append(1) or f"receipt {len(stock)}", name="pay", scopes=["pay"])
        graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(InMemorySaver())
        graph.invoke(GO, THREAD)
        assert graph.invoke(Command(resume=True), THREAD)["messages"][-1].text == "receipt 1"
    assert stock == [1]


def test_a_result_too_deep_to_read_back_is_repeated_as_text():
    deep = []
    for _ in range(250):
        deep = [deep]
    with Reach() as reach:
        reach.add(lambda: deep, name="pay")
        first, second = reach.call("pay", key="k"), reach.call("pay", key="k")
    assert (second.repeated, second.unwrap()) == (True, first.text)
