"""Spans, as OpenTelemetry's own SDK sees them."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from langchain_reach import Reach
from langchain_reach.testing import ManualClock
from tests.support.service import Response


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the public setter works once in a process
    return exporter


def test_a_call_is_a_child_span_whose_ids_reach_the_server(way, service, spans):
    service.on("GET /orders", Response(503), Response(404, "canary"))
    with Reach(clock=ManualClock()) as reach:
        reach.add_target("shop", protocol="rest", endpoint=service.url, tools={"orders": {"request": "GET /orders"}})
        with trace.get_tracer("app").start_as_current_span("request") as parent:
            way.call(reach, "orders", thread="t")
        (record,) = reach.log()
    span = spans.get_finished_spans()[0]
    assert (span.name, span.parent.span_id) == ("execute_tool orders", parent.get_span_context().span_id)
    wanted = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "orders", "gen_ai.conversation.id": "t"}
    assert (wanted | {"error.type": "rejected"}).items() <= span.attributes.items()
    assert [event.attributes["reach.outcome"] for event in span.events] == ["unavailable", "rejected"]
    assert (
        service.requests[0].headers["traceparent"] == f"00-{span.context.trace_id:032x}-{span.context.span_id:016x}-01"
    )
    assert record["trace_id"] == f"{span.context.trace_id:032x}"
    assert "canary" not in span.to_json()
