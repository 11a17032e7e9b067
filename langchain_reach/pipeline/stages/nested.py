"""A function that fails after it has made a write through Reach was partly carried out, whatever its error says."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, UNDECIDED, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.runtime.signals import is_graph_signal

# The writes of the running function that have, or may have, happened.
_made: ContextVar[list[str]] = ContextVar("reach_nested_writes")


def nested(tool: Tool, then: Step) -> Step:
    # A graph's failures are doubts already, except for a question and for a plan that left nothing standing.
    if not tool.spec.writes or tool.system.declared_as_target or tool.operation.delegates:
        return then

    async def step(call: Call) -> Reply:
        made: list[str] = []
        token = _made.set(made)
        try:
            return await then(call)
        except ToolFailure as failure:
            if not made and call.scene:
                made = await call.scene.kept(f"writes {call.replay_id}")
            if not made or failure.kind in UNDECIDED:
                raise
            # A transient kind is kept, since a function that is declared idempotent may be run again.
            kind = failure.kind if failure.kind in TRANSIENT else ErrorKind.OUTCOME_UNKNOWN
            message = f"It stopped after it had called {', '.join(dict.fromkeys(made))}. {failure.message}"
            raise ToolFailure(kind, message, True, failure.retry_after) from None
        except Exception as error:
            # Resumed, it starts from its first line, and may fail before it gets to these writes again.
            if made and call.scene and is_graph_signal(error):
                await call.scene.keep(f"writes {call.replay_id}", made[:])
            raise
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
