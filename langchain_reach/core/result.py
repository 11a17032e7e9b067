"""What comes back from a call."""

from dataclasses import dataclass, field
from typing import Any

from langchain_reach.core.display import result_html, result_line
from langchain_reach.core.errors import ToolFailure

#: The `source` of an answer that a person gave when asked for approval. The tool did not run.
PERSON = "a person"


@dataclass(slots=True)
class Reply:
    """A system's answer on its way up the pipeline.

    Attributes:
        value: The answer as Python data.
        content: Content blocks, such as images, that the model gets in place of the text of `value`.
        artifact: Data for the application, which the model does not read.
        control: The `Command`s or messages that a function returned for the graph.
        warnings: What the model should know of this answer, such as that paging stopped early.
        text: `value` as the model reads it, whole. The pipeline sets it.
        source: The tool that answered. The pipeline sets it.
        repeated: Whether it is the recorded answer to an earlier call. The pipeline sets it.
    """

    value: Any
    content: list[Any] | None = None
    artifact: Any = None
    control: Any = None
    warnings: tuple[str, ...] = ()
    text: str = ""
    source: str = ""
    repeated: bool = False


@dataclass(slots=True)
class Result:
    """The outcome of a call.

    Attributes:
        tool: The tool that was run, and `args` its arguments, after any repair or edit.
        value: The whole answer, however large.
        text: What the model reads.
        error: Why the call failed, or None.
        warnings: What is worth knowing about an answer.
        repairs: Each change made to arguments that were not valid as they came.
        attempts: How many requests were started.
        source: The tool that answered: this one or a fallback.
        pretence: `mock` or `replay`, if the real system was not asked.
        elapsed: Seconds.
        write_id: The ledger entry of a write, as `settle` takes it.
        repeated: Whether this write had already been done for an earlier call, whose answer this is.
        declined: Stands for the tool and arguments that a person refused.
        handle: What `reach_read` takes, when `text` is a preview or the answer is pending.
    """

    tool: str
    value: Any = None
    text: str = ""
    error: ToolFailure | None = None
    warnings: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    attempts: int = 0
    source: str | None = None
    pretence: str | None = None
    trace_id: str = ""
    elapsed: float = 0.0
    write_id: str | None = None
    args: Any = None
    repeated: bool = False
    declined: str | None = None
    handle: str | None = None
    content: list[Any] | None = None
    artifact: Any = None
    control: Any = None

    @property
    def ok(self) -> bool:
        return self.error is None

    def unwrap(self) -> Any:
        """Return `value`, or raise `error`."""
        if self.error is not None:
            raise self.error
        return self.value

    def __repr__(self) -> str:
        return result_line(self)

    def _repr_html_(self) -> str:
        return result_html(self)
