"""OpenTelemetry spans in the GenAI conventions, if the application has set up a tracer provider.

Arguments and results stay out of them: the conventions leave those off unless asked for, and the audit log has them.
"""

import sys
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.result import Result
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.records.audit import agent_of

_NOT_FAILURES = ("ok", "paused", "pending")


class Span:
    """The current span while a call runs. The call takes its ids, so that `traceparent` and the log agree."""

    def __init__(self, tracer: Any, call: Call, spec: ToolSpec | None) -> None:
        name = spec.name if spec else "unknown"  # a model's inventions would make endless names
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": str(call.name)[:200],
            "gen_ai.tool.call.id": call.call_id,
            "gen_ai.tool.description": spec and spec.description[:1000],
            "gen_ai.tool.type": spec and ("function" if spec.target == "functions" else "extension"),
            "gen_ai.conversation.id": call.thread,
            "gen_ai.agent.name": agent_of(call),
            "reach.target": spec and spec.target,
        }
        self._current = tracer.start_as_current_span(
            f"execute_tool {name}",
            attributes={key: value for key, value in attributes.items() if value is not None},
            record_exception=False,
            set_status_on_exception=False,
        )
        self._span = self._current.__enter__()
        if (context := self._span.get_span_context()).is_valid:
            call.trace_id, call.span_id = f"{context.trace_id:032x}", f"{context.span_id:016x}"

    def end(self, call: Call, result: Result, outcome: str, started: float) -> None:
        from opentelemetry.trace import StatusCode

        for each in call.tries:
            attributes = {f"reach.{key}": each[key] for key in ("tool", "endpoint", "outcome", "duration") if each[key]}
            self._span.add_event("reach.attempt", attributes, timestamp=int((started + each["start"]) * 1e9))
        self._span.set_attributes({"reach.outcome": outcome, "reach.attempts": result.attempts})
        if outcome not in _NOT_FAILURES:
            self._span.set_attribute("error.type", outcome)
            self._span.set_status(StatusCode.ERROR, outcome)
        self._current.__exit__(None, None, None)


class Spans:
    def __init__(self) -> None:
        self._provider: Any = None
        self._tracer: Any = None

    def tracer(self) -> Any:
        """None unless spans would go somewhere. An application that never imported the library wants none."""
        trace = sys.modules.get("opentelemetry.trace")
        provider: Any = getattr(trace, "get_tracer_provider", lambda: None)()
        if provider is not self._provider:
            is_real = type(provider).__name__ not in ("ProxyTracerProvider", "NoOpTracerProvider", "NoneType")
            self._provider, self._tracer = provider, provider.get_tracer("langchain_reach") if is_real else None
        return self._tracer
