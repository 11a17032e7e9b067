"""Loops end cleanly, and repetition that gets somewhere does not end."""

import itertools
import json

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reach import Reach
from langchain_reach.adapters.loops import WARNING
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.turns import build
from tests.support.ways import answers, ways

GO = {"messages": [("user", "go")]}
pytestmark = pytest.mark.parametrize("way", ways(["middleware", "node"]), ids=str)


@pytest.fixture
def reach():
    ticks = itertools.count()

    def find(sku: str) -> str:
        """Find an item."""
        raise ToolException(f"No item {sku}." + "x" * 500)

    def get_status(job: int = 0) -> str:
        """A job's status."""
        return "running"

    def get_progress() -> int:
        """A job's progress."""
        return next(ticks)

    def add_one() -> str:
        """Add one to the stock."""
        return "ok"

    policies = {"get_*": {"effect": "read"}, "find": {"effect": "read", "max_chars": 300}}
    with Reach([find, get_status, get_progress, add_one], policies=policies, store="memory://") as made:
        yield made


@pytest.mark.parametrize("skus", ["A", "AB"])
def test_a_failing_loop_is_warned_and_then_stopped_with_what_is_known(way, reach, skus):
    turns = itertools.cycle(skus)
    model = ScriptedModel(lambda _: tool_call("find", sku=next(turns)))
    state = way.run(build(way.kind, reach, model), GO)
    last = state["messages"][-1]
    assert (last.type, last.tool_calls) == ("ai", [])
    assert all(f"No item {sku}" in last.text for sku in skus)
    assert len(model.requests) == len(answers(state)) <= 7
    assert WARNING in model.requests[-1].messages[-1].text
    assert max(len(each.text) for request in model.requests for each in request.messages) <= 300


def test_a_loop_of_broken_calls_is_stopped(way, reach):
    broken = AIMessage("", invalid_tool_calls=[{"name": "find", "args": "{,,", "id": "c", "error": None}])
    state = way.run(build(way.kind, reach, ScriptedModel([broken] * 8)), GO)
    assert state["messages"][-1].text.startswith("I stopped")


def test_a_thread_goes_on_after_a_stop(way, reach):
    model = ScriptedModel(lambda asked: "fine" if asked.messages[-1].text == "next" else tool_call("get_status"))
    graph, config = build(way.kind, reach, model, InMemorySaver()), {"configurable": {"thread_id": "t"}}
    assert "running" in way.run(graph, GO, config)["messages"][-1].text
    assert graph.get_state(config).next == ()
    assert way.run(graph, {"messages": [("user", "next")]}, config)["messages"][-1].text == "fine"


@pytest.mark.parametrize(
    "calls",
    [
        [("add_one", {})] * 14,
        [("get_progress", {})] * 14,
        [("get_status", {"job": n}) for n in range(14)],
        [("get_status", {}), ("add_one", {})] * 8,
    ],
    ids=["writes", "polling", "other arguments", "read and write"],
)
def test_repetition_that_gets_somewhere_goes_on_unwarned(way, reach, calls):
    model = ScriptedModel([*(tool_call(*call) for call in calls), "done"])
    state = way.run(build(way.kind, reach, model), GO)
    assert [answer.kind for answer in answers(state)] == ["ok"] * len(calls)
    assert not any(WARNING in request.messages[-1].text for request in model.requests)


def test_a_warning_keeps_a_full_preview_within_its_limit(way, reach):
    @reach.tool(effect="read", max_chars=400)
    def rows() -> list:
        """All rows."""
        return list(range(1000))

    model = ScriptedModel([*(tool_call("rows") for _ in range(4)), "done"])
    way.run(build(way.kind, reach, model), GO)
    text = model.requests[-1].messages[-1].text
    assert len(text) <= 400
    assert WARNING in text
    assert json.loads(model.requests[1].messages[-1].text)["total_rows"] == 1000
