"""A real `ChatOpenAI` reads broken and cut-off streams from a loopback server."""

import asyncio
import json

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reach import Reach
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.service import Response
from tests.support.turns import build
from tests.support.ways import answers, ways

GO = {"messages": [("user", "go")]}
WHOLE, CUT = '{"to":"A-1","cents":1200}', '{"to":"A-1","cents":12'
watching = pytest.mark.parametrize("way", ways(["middleware", "node"]), ids=str)


def stream(deltas, finish):
    choices = [{"delta": delta, "finish_reason": None} for delta in deltas]
    choices += [{"delta": {}, "finish_reason": finish}] if finish else []
    chunks = [{"id": "c", "model": "m", "choices": [{"index": 0, **choice}]} for choice in choices]
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + ("data: [DONE]\n\n" if finish else "")
    return Response(200, body.encode(), {"Content-Type": "text/event-stream", "Connection": "close"})


def paying(arguments, finish="tool_calls", call_id="c1"):
    head = {"index": 0, "id": call_id, "type": "function", "function": {"name": "pay", "arguments": arguments[:5]}}
    tail = {"index": 0, "function": {"arguments": arguments[5:]}}
    return stream([{"role": "assistant", "tool_calls": [head]}, {"tool_calls": [tail]}], finish)


@pytest.fixture
def run(service):
    """Gives what was paid, and the answers to the calls."""

    def run(way, *turns):
        service.on("POST /chat/completions", *turns, stream([{"role": "assistant", "content": "done"}], "stop"))
        service.on("POST /pay", {"paid": True})
        model = ChatOpenAI(model="m", base_url=service.url, api_key="x", streaming=True, max_retries=0)
        with Reach() as reach:
            pay = {"request": "POST /pay", "args": {"to": "string", "cents": "integer"}}
            reach.add_target("bank", protocol="rest", endpoint=service.url, tools={"pay": pay})
            state = way.run(build(way.kind, reach, model), GO)
        assert state["messages"][-1].text == "done"
        return [request.json["cents"] for request in service.seen("POST /pay")], [a.kind for a in answers(state)]

    return run


@watching
def test_broken_json_is_answered_under_its_id_and_the_model_tries_again(way, run, service):
    outcome = run(way, paying('{"sku": K2,,}'), paying(WHOLE, call_id="c2"))
    assert outcome == ([1200], ["invalid_arguments", "ok"])
    asked, answered = service.seen("POST /chat/completions")[1].json["messages"][-2:]
    assert [(call["id"], call["function"]["arguments"]) for call in asked["tool_calls"]] == [("c1", "{}")]
    assert answered["tool_call_id"] == "c1"


@pytest.mark.parametrize("finish", ["length", "lengthlength", None])
def test_a_cut_off_call_never_runs(graph_way, run, finish):
    outcome = run(graph_way, paying(CUT, finish), paying(WHOLE, call_id="c2"))
    assert outcome == ([1200], ["invalid_arguments", "ok"])


@watching
def test_a_cancelled_run_leaves_no_call_unanswered_for_the_next(way):
    reach, config = Reach(), {"configurable": {"thread_id": "t"}}
    started = []

    @reach.tool(effect="read")
    async def slow() -> str:
        """Wait."""
        started.append(1)
        await asyncio.sleep(30)

    model = ScriptedModel([[tool_call("slow", {}, id="a"), tool_call("slow", {}, id="b")], "done"])
    graph = build(way.kind, reach, model, InMemorySaver())

    async def cancel():
        task = asyncio.create_task(graph.ainvoke(GO, config))
        while len(started) < 2 and not task.done():
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])

    with reach:
        asyncio.run(cancel())
        way.run(graph, {"messages": [("user", "well?")]}, config)
    seen = model.requests[-1].messages
    assert [message.type for message in seen] == ["human", "ai", "tool", "tool", "human"]
    assert isinstance(seen[1], AIMessage)
    assert [message.tool_call_id for message in seen if isinstance(message, ToolMessage)] == ["a", "b"]
    assert len(started) == 2
