"""What a `reach serve` answers, as this side reads it. Keys that a newer service adds are ignored."""

from typing import Any, TypeVar

from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from langchain_reach.connectors.base import Operation
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.policy import Effect, Policy
from langchain_reach.core.result import Reply

M = TypeVar("M", bound=BaseModel)

_HOP_SECONDS = 5


class Tool(BaseModel):
    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    effect: Effect
    assumed: bool
    deadline: PositiveFloat
    max_chars: int = Field(ge=200)
    sensitive: tuple[str, ...]
    on_request: bool

    def operation(self) -> Operation:
        timeout = self.deadline + _HOP_SECONDS  # the service has its verdict by then
        policy = Policy(
            timeout=timeout,
            deadline=2 * timeout,
            max_chars=self.max_chars,
            sensitive=self.sensitive,
            visibility="on_request" if self.on_request else "always",
            idempotency_header=None if self.effect == "read" else "Idempotency-Key",
            success="`true`",  # the service has judged the answer, by rules that are not known here
        )
        effect = None if self.assumed else self.effect
        return Operation(self.name, self.description, self.input_schema, effect, self.output_schema, policy=policy)


class Listing(BaseModel):
    tools: list[Tool]


class Error(BaseModel):
    kind: ErrorKind
    cause: str
    sent: bool
    retry_after: float | None

    def failure(self) -> ToolFailure:
        return ToolFailure(self.kind, self.cause, self.sent, self.retry_after)


class Answer(BaseModel):
    value: Any
    error: Error | None
    warnings: tuple[str, ...] = ()
    repeated: bool = False
    handle: str | None = None
    content: list[Any] | None = None

    def reply(self) -> Reply:
        return Reply(self.value, self.content, warnings=self.warnings, repeated=self.repeated)


def read(shape: type[M], data: Any) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError:
        message = "The answer is not that of a `reach serve`. Check the endpoint."
        raise ToolFailure(ErrorKind.INVALID_RESULT, message, sent=True) from None
