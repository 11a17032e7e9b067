"""A function that makes several calls through Reach, and fails after one of its writes."""

import asyncio
import re

import pytest
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from langchain_reach import Reach, ToolFailure
from langchain_reach.testing import ManualClock, tool_call
from tests.support.service import Response
from tests.support.ways import answers
from tests.support.writes import GO, on_thread

TOOLS = {"charge": {"request": "POST /charge"}, "ship": {"request": "POST /ship"}, "look": {"request": "GET /look"}}


@pytest.fixture
def reach(service):
    service.on("POST /charge", {"paid": True})
    service.on("POST /ship", Response(429))
    service.on("GET /look", {"stock": 1})
    with Reach(clock=ManualClock()) as made:
        made.add_target("shop", protocol="rest", endpoint=service.url, retries=0, tools=TOOLS)
        yield made


def raising(error):
    def fail(reach):
        raise error

    return fail


ENDINGS = {
    "unwrapped": lambda reach: reach.call("ship").unwrap(),
    "returned": lambda reach: reach.call("ship"),
    "refused connection": raising(ConnectionRefusedError()),
    "tool exception": raising(ToolException("Out of stock")),
    "said to be unsent": raising(ToolFailure("unavailable", "Down", sent=False)),
    "bug": raising(KeyError("sku")),
    "envelope": lambda reach: {"ok": False, "error": "Out of stock"},
}


@pytest.mark.parametrize("effect", [{"effect": "write"}, {}], ids=["declared", "assumed"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_it_is_neither_run_again_nor_said_to_have_failed(reach, service, ending, effect):
    reach.add(lambda: reach.call("charge").unwrap(), name="spare")
    reach.add(lambda: reach.call("charge").ok and ENDINGS[ending](reach), name="checkout", fallback="spare", **effect)
    first, repeat = reach.call("checkout"), reach.call("checkout")
    assert (first.error.kind, repeat.error.kind) == ("outcome_unknown", "outcome_unknown")
    assert "after it had called charge" in first.text
    assert len(service.seen("POST /charge")) == 1
    assert [write.tool for write in reach.unsettled()] == ["checkout"]


def test_it_holds_through_every_way_in_and_for_a_write_still_on_its_way(way, reach, service):
    started = []

    @reach.tool(effect="write")
    async def checkout():
        started.append(asyncio.create_task(reach.acall("charge")))
        await asyncio.sleep(0)
        raise ConnectionRefusedError

    assert way.call(reach, "checkout").kind == "outcome_unknown"
    assert len(started) == 1


def test_reads_and_refused_writes_leave_it_free_to_run_again(reach, service):
    reach.add(lambda: reach.call("look").ok and reach.call("ship").unwrap(), name="checkout", effect="write")
    result = reach.call("checkout")
    assert (result.error.kind, result.attempts, reach.unsettled()) == ("rate_limited", 3, [])
    assert result.text.count("Go on without it") == 1


def test_a_write_beside_it_is_not_taken_for_its_own(reach):
    @reach.tool(effect="write", retries=0)
    async def checkout():
        await asyncio.sleep(0.05)
        raise ConnectionRefusedError

    async def both():
        return await asyncio.gather(reach.acall("checkout"), reach.acall("charge"))

    assert asyncio.run(both())[0].error.kind == "unavailable"


def test_a_write_in_a_thread_that_has_its_context_is_its_own(reach, service):
    @reach.tool(effect="write")
    def checkout():
        with ContextThreadPoolExecutor() as pool:
            pool.submit(reach.call, "charge")
        raise ConnectionRefusedError

    assert (reach.call("checkout").error.kind, len(service.seen("POST /charge"))) == ("outcome_unknown", 1)


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_a_write_before_a_pause_counts_when_the_resumed_function_fails_short_of_it(
    graph_way, reach, service, durability
):
    def checkout():
        reach.call("look").unwrap()
        reach.call("charge").unwrap()
        return interrupt("Ship it?")

    reach.add(lambda: reach.call("charge").unwrap(), name="spare")
    reach.add(checkout, effect="write", retries=0, fallback="spare")
    graph = graph_way.graph(reach, [tool_call("checkout"), "done"], InMemorySaver())
    graph_way.run(graph, GO, on_thread(), durability=durability)
    service.on("GET /look", Response(429))
    (answer,) = answers(graph_way.run(graph, Command(resume="yes"), on_thread(), durability=durability))
    assert (answer.kind, len(service.seen("POST /charge"))) == ("outcome_unknown", 1)
    assert "after it had called charge" in answer.text


def test_an_agent_may_ask_a_question_after_a_write_and_get_its_answer(reach):
    class State(MessagesState):
        status: str

    def clerk(state):
        if len(state["messages"]) > 1:
            return {"messages": [("ai", "Sent")], "status": "done"}
        reach.call("charge").unwrap()
        return {"messages": [("ai", "To which address?")], "status": "needs_input"}

    reach.add(StateGraph(State).add_node(clerk).add_edge(START, "clerk").compile(), name="clerk")
    question = reach.call("clerk", {"task": "Order it"})
    assert (question.error.kind, reach.unsettled()) == ("rejected", [])
    task_id = re.search(r'task_id "(\w+)', question.text)[1]
    assert reach.call("clerk", {"task": "Home", "task_id": task_id}).unwrap() == "Sent"
