"""Reading tools, results, errors and event streams."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.shared.inbound import decode_header_value
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from langchain_reach import ToolFailure
from langchain_reach.connectors.mcp.events import Events
from langchain_reach.connectors.mcp.failures import result_of, tool_failure
from langchain_reach.connectors.mcp.results import reply_of
from langchain_reach.connectors.mcp.tools import Detail, operations_of
from langchain_reach.connectors.mcp.wire import STATELESS, WITH_SESSIONS


def texts(*parts):
    return [{"type": "text", "text": part} for part in parts]


def test_every_revision_of_the_sdk_is_spoken():
    assert (WITH_SESSIONS, (STATELESS,)) == (HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS)


@pytest.mark.parametrize(
    ("hints", "effect"),
    [
        (None, None),
        ({"title": "x", "readOnlyHint": "true"}, None),
        ({"readOnlyHint": True}, "read"),
        ({"readOnlyHint": False}, "write"),
        ({"idempotentHint": True, "destructiveHint": True}, "idempotent"),
    ],
)
def test_annotations_are_effects(hints, effect):
    assert operations_of("it", [{"name": "a", "annotations": hints}])[0].effect == effect


def test_a_bad_tool_costs_no_other(caplog):
    tools = [7, {"name": "a", "inputSchema": "x"}, {"name": "b"}, {"name": "b"}]
    assert [operation.name for operation in operations_of("it", tools)] == ["b"]
    assert len(caplog.records) == 3


@pytest.mark.parametrize(
    ("result", "value"),
    [
        ({"content": texts(' {"a": [1]}')}, {"a": [1]}),
        ({"content": texts("1.10")}, "1.10"),
        ({"content": texts("[draft] hello")}, "[draft] hello"),
        ({"content": texts("a", "{}")}, "a\n{}"),
        ({"content": texts("{}", "{}")}, [{}, {}]),
        ({"content": [], "structuredContent": {"a": 1}}, {"a": 1}),
        ({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "inside"}}]}, "inside"),
        (
            {"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]},
            [{"type": "audio", "mime_type": "audio/wav"}],
        ),
    ],
)
def test_a_result_becomes_data(result, value):
    assert reply_of(result, wrapped=False).value == value


def test_text_beside_structured_content_is_kept_unless_it_is_a_copy():
    result = {"structuredContent": {"id": 7}, "content": texts('{"id": 7}', "7", "Ships late.", "[WARN] 2 failed")}
    assert reply_of(result, wrapped=False).warnings == ("Ships late.", "[WARN] 2 failed")


def test_a_request_for_input_is_no_success():
    with pytest.raises(ToolFailure, match="input_required"):
        reply_of({"resultType": "input_required", "requestState": "x"}, wrapped=False)


@pytest.mark.parametrize(
    ("text", "refusals", "stateless", "kind", "sent"),
    [
        ("Cannot read properties of undefined", False, True, "rejected", True),
        ("Error executing tool pay: 'receipt'", False, False, "rejected", True),
        ("Error executing tool pay: no money", False, True, "rejected", False),
        ("Error executing tool pay: the bank timed out", False, True, "rejected", True),
        ("Error executing tool pay", True, True, "tool_error", True),
        ("Error executing tool pay: Error executing tool inner", False, True, "tool_error", True),
        ("Error calling tool 'pay': 'receipt'", True, True, "tool_error", True),
        ("No money", True, False, "rejected", False),
        ("MCP error -32602: Input validation error: cents", False, False, "rejected", False),
        ("MCP error -32602: Output validation error: id", True, False, "tool_error", True),
    ],
)
def test_an_error_result_counts_as_not_done_only_on_evidence(text, refusals, stateless, kind, sent):
    failure = tool_failure(text, refusals=refusals, stateless=stateless)
    assert (failure.kind, failure.sent) == (kind, sent)


@pytest.mark.parametrize(
    ("code", "said", "kind", "sent"),
    [
        (-32601, "no", "rejected", False),
        (-32602, "no", "rejected", False),
        (-32602, "Invalid request parameters", "tool_error", True),
        (-32603, "no", "unavailable", True),
        (-32001, "no", "timeout", True),
        (1, "no", "rejected", True),
    ],
)
def test_a_protocol_error_has_a_kind(code, said, kind, sent):
    with pytest.raises(ToolFailure) as caught:
        result_of({"error": {"code": code, "message": said}})
    assert (caught.value.kind, caught.value.sent) == (kind, sent)


@given(st.text() | st.just("=?base64?YQ==?="))
def test_the_sdk_reads_back_any_text_in_a_header(text):
    header = Detail(text).headers({})["Mcp-Name"]
    assert header.isascii() and header.isprintable() and decode_header_value(header) == text


@given(st.lists(st.text("a :é\n", min_size=1)), st.sampled_from(["\n", "\r", "\r\n"]), st.integers(1, 9))
def test_events_are_the_same_however_their_bytes_are_cut(messages, end, size):
    stream = "".join(": hi\ndata: " + message.replace("\n", "\ndata: ") + "\n\n" for message in messages)
    data, events = stream.replace("\n", end).encode(), Events(10_000)
    found = [item for start in range(0, len(data), size) for item in events.feed(data[start : start + size])]
    assert found == [message.encode() for message in messages]
