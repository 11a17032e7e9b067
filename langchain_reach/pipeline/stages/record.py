"""Around every call, refused or not: time it, count it, log it, and tell whoever listens."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind
from langchain_reach.core.result import Result
from langchain_reach.pipeline.records.audit import record_of
from langchain_reach.pipeline.records.open_files import OpenFiles
from langchain_reach.pipeline.records.spans import Span, Spans
from langchain_reach.pipeline.records.stats import Stats
from langchain_reach.pipeline.services import Services
from langchain_reach.runtime.signals import is_graph_signal


class Recorder:
    def __init__(self, services: Services) -> None:
        self.stats = Stats()
        self._services = services
        self._spans = Spans()
        self._open_files = OpenFiles(services.events)

    @contextmanager
    def around(self, call: Call) -> Iterator[Result]:
        """Gives the result, for the block to put its answer in."""
        services = self._services
        started, call.started = services.clock.now(), services.clock.monotonic()
        tracer = self._spans.tracer()
        span = tracer and Span(tracer, call, services.find(call.name))
        result = Result(call.name, trace_id=call.trace_id, repairs=call.repairs)
        try:
            yield result
            outcome = result.error.kind.value if result.error else "ok"
        except BaseException as error:
            outcome = "paused" if is_graph_signal(error) else "cancelled"
            raise
        finally:
            call.acknowledge(outcome == "ok")
            result.elapsed, result.attempts = services.clock.monotonic() - call.started, call.attempts
            result.pretence = call.pretence
            result.write_id, result.handle, result.declined = call.write_id, call.handle, call.declined
            result.tool, result.args = call.edited or (call.spec.name if call.spec else call.name, call.args)
            if services.audit:
                sensitive = self._sensitive(call, result)
                services.audit.add(record_of(call, result, outcome, started, sensitive, services))
            if span:
                span.end(call, result, outcome, started)
        self._announce(call, result)

    def _sensitive(self, call: Call, result: Result) -> tuple[str, ...]:
        """Those of the tool that was asked, and of any that ran in its place."""
        if call.spec is None or call.spec.target == "reach":
            return self._services.any_sensitive()  # a page may come from any tool, and a wrong name may mean any
        own = call.spec.policy.sensitive
        if call.edited or (result.source and result.source != result.tool):
            others = (self._services.find(name) for name in (result.tool, result.source or ""))
            return (*own, *(name for spec in others if spec for name in spec.policy.sensitive))
        return own

    def _announce(self, call: Call, result: Result) -> None:
        events, target = self._services.events, call.spec.target if call.spec else None
        if call.spec:
            self.stats.add(result)
        events.emit("call", result.tool, target, result=result)
        if (error := result.error) and error.kind is not ErrorKind.PENDING:
            events.emit("failure", result.tool, target, kind=error.kind, message=error.message, trace_id=call.trace_id)
        self._open_files.tick(call.started)
