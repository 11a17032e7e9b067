"""Large and pending results, from the call to `reach_read`."""

import json
import pickle
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_reach import Caller, Reach
from langchain_reach.testing import ManualClock, tool_call
from tests.support.service import Response
from tests.support.ways import answers


def get_rows(count: int = 5000) -> list:
    """All rows."""
    return list(range(count))


def rows(**options):
    return Reach([get_rows], defaults={"effect": "read"}, **options)


def read(reach, handle, **who):
    return reach.call("reach_read", {"handle": handle, "offset": 4000, "limit": 1}, **who)


def test_one_row_of_50000_is_found_with_one_request_and_stays_out_of_checkpoints(graph_way, service):
    service.on("GET /rows", [{"id": n, "sku": f"K{n}"} for n in range(50_000)])

    def pick(asked):
        assert graph_way.kind != "middleware" or "reach_read" in asked.tool_names
        return tool_call("reach_read", handle=json.loads(asked.messages[-1].text)["handle"], select="[?id==`41207`]")

    with Reach() as reach:
        reach.add_target("s", protocol="rest", endpoint=service.url, tools={"rows": {"request": "GET /rows"}})
        saver = InMemorySaver()
        graph = graph_way.graph(reach, [tool_call("rows"), pick, "done"], saver)
        state = graph_way.run(graph, {"messages": [("user", "go")]}, {"configurable": {"thread_id": "t"}})
    assert json.loads(answers(state)[1].text)["rows"] == [{"id": 41207, "sku": "K41207"}]
    assert len(service.requests) == 1
    assert "K30000" not in str([saver.storage, saver.writes, saver.blobs])


@pytest.mark.parametrize(
    ("owner", "same", "others"),
    [
        (
            {"caller": Caller("a"), "thread": "1"},
            {"caller": Caller("a"), "thread": "2"},
            [{"caller": Caller("b"), "thread": "1"}, {"caller": Caller("a", tenant="x")}, {"thread": "1"}, {}],
        ),
        ({"thread": "1"}, {"thread": "1"}, [{"thread": "2"}, {"caller": Caller("a"), "thread": "1"}, {}]),
    ],
)
def test_a_handle_belongs_to_its_caller_or_else_its_thread(owner, same, others):
    with rows() as reach:
        handle = reach.call("get_rows", **owner).handle
        assert json.loads(read(reach, handle, **same).text)["rows"] == [4000]
        assert {read(reach, handle, **who).error.kind for who in others} == {"rejected"}


def test_a_handle_survives_a_restart_and_then_expires():
    clock = ManualClock()
    with rows(clock=clock) as reach:
        handle = reach.call("get_rows").handle
    with rows(clock=clock) as reach:
        assert read(reach, handle).ok
        clock.advance(24 * 3600 + 1)
        assert "expired" in read(reach, handle).text


def test_the_oldest_handles_make_room_and_an_oversized_result_gets_none():
    with rows(limits={"handle_bytes": 60_000}) as reach:
        handles = [reach.call("get_rows").handle for _ in range(4)]
        huge = reach.call("get_rows", {"count": 50_000})
        assert [read(reach, handle).ok for handle in handles] == [False, False, True, True]
    assert (huge.handle, len(huge.value), "not kept" in huge.text) == (None, 50_000, True)


def test_content_blocks_too_large_to_keep_are_still_cut(way):
    with Reach(limits={"handle_bytes": 1000}) as reach:
        reach.add(lambda: [{"type": "text", "text": "word " * 5000}], name="long", description="Text.", max_chars=300)
        assert len(way.call(reach, "long").text) <= 300


def test_a_lost_handle_does_not_invite_a_second_write():
    with rows() as reach:
        assert "not repeat a write" in read(reach, "h_0").text


@pytest.mark.parametrize(("answer", "text"), [({"n": 2}, '"n":2'), (Response(404, "No such bin."), "No such bin")])
def test_a_deferred_read_is_pending_and_then_fetched(way, service, answer, text):
    service.on("GET /n", {"n": 1}, answer)
    clock, me = ManualClock(auto=False), Caller("a")
    with Reach(clock=clock) as reach:
        tools = {"n": {"request": "GET /n", "defer": True, "rate_limit": "1/minute"}}
        reach.add_target("s", protocol="rest", endpoint=service.url, tools=tools)
        assert way.call(reach, "n", caller=me).kind == "ok"
        pending = way.call(reach, "n", caller=me)
        args = {"handle": next(word for word in pending.text.split() if word.startswith("h_"))}
        assert pending.kind == way.call(reach, "reach_read", args, caller=me).kind == "pending"
        assert way.call(reach, "reach_read", args, caller=Caller("b")).kind == "rejected"
        for _ in range(500):
            clock.advance(61 if clock.sleeping and len(service.requests) < 2 else 0)
            if (outcome := way.call(reach, "reach_read", args, caller=me)).kind != "pending":
                break
            time.sleep(0.01)
    assert text in outcome.text
    assert len(service.requests) == 2


texts = st.builds(lambda text, times: text * times, st.text('a"\\\n緑😀\x00 ', max_size=8), st.integers(1, 300))
values = st.recursive(
    texts | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=120)
@given(values, st.integers(200, 1500), st.sampled_from(["value", "warning", "error", "blocks", "arguments"]), texts)
def test_no_text_passes_max_chars(value, max_chars, kind, select):
    def answer(n: int = 0):
        """Answer."""
        if kind == "error":
            raise ToolException(str(value))
        return [{"type": "text", "text": str(value)}] * 2 if kind == "blocks" else value

    # A write whose answer breaks its schema stays a success, with a warning.
    keys = {"output_schema": {"const": "x" * 300}} if kind == "warning" else {}
    args = {"n": [value, "x"], select: 1} if kind == "arguments" else {}
    with Reach(store="memory://") as reach:
        reach.add(answer, max_chars=max_chars, **keys)
        message = reach.get_tools()[0].invoke({"type": "tool_call", "id": "1", "name": "answer", "args": args})
        result = reach.call("answer", args)
        seen = [message.text, result.text]
        for more in ({}, {"offset": 1}, {"select": select}, {"select": f"nope({select}"}) if result.handle else ():
            seen.append(reach.call("reach_read", {"handle": result.handle, **more}).text)
    assert all(0 < len(text) <= max_chars for text in seen)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: Command(update={"messages": [m]})], ids=["message", "command"])
def test_a_function_that_makes_its_own_message_is_held_to_max_chars(graph_way, wrap):
    @tool
    def own() -> object:
        """Answer."""
        return wrap(ToolMessage("word " * 5000, tool_call_id="c1"))

    with Reach([own], defaults={"max_chars": 500}) as reach:
        graph = graph_way.graph(reach, [tool_call("own", {}, id="c1"), "done"])
        state = graph_way.run(graph, {"messages": [("user", "go")]})
    assert "handle" in answers(state)[0].text
    assert len(pickle.dumps(state)) < 5000
