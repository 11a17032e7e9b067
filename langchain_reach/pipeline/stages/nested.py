"""A function that fails after it has made a write through Reach was partly carried out, whatever its error says."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, UNDECIDED, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step

# The writes of the running function that have, or may have, happened.
_made: ContextVar[list[str]] = ContextVar("reach_nested_writes")


def nested(tool: Tool, then: Step) -> Step:
    if not tool.spec.writes or tool.system.declared_as_target:
        return then

    async def step(call: Call) -> Reply:
        made: list[str] = []
        token = _made.set(made)
        try:
            return await then(call)
        except ToolFailure as failure:
            if not made or failure.kind in UNDECIDED:
                raise
            # A transient kind is kept, since a function that is declared idempotent may be run again.
            kind = failure.kind if failure.kind in TRANSIENT else ErrorKind.OUTCOME_UNKNOWN
            message = f"It stopped after it had called {', '.join(dict.fromkeys(made))}. {failure.message}"
            raise ToolFailure(kind, message, True, failure.retry_after) from None
        finally:
            _made.reset(token)

    return step


@contextmanager
def counted_by_enclosing(name: str) -> Iterator[None]:
    """A write counts from its start, as the function may fail while it is still on its way."""
    made = _made.get([])
    made.append(name)
    try:
        yield
    except ToolFailure as failure:
        if failure.kind not in UNDECIDED:
            made.remove(name)
        raise
