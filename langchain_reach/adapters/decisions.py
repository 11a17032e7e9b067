"""A person's answer to an approval, in the format of LangChain's per-call human-in-the-loop middleware."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Discriminator, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from langchain_reach.adapters.questions import bad_resume


class Action(TypedDict):
    name: str
    args: dict[str, Any]


class ApproveDecision(TypedDict):
    type: Literal["approve"]


class EditDecision(TypedDict):
    type: Literal["edit"]
    edited_action: Action


class RejectDecision(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str | None]


class RespondDecision(TypedDict):
    type: Literal["respond"]
    message: str


@cache
def _adapter() -> TypeAdapter[Any]:
    return TypeAdapter(
        Annotated[ApproveDecision | EditDecision | RejectDecision | RespondDecision, Discriminator("type")]
    )


def decision_schema() -> dict[str, Any]:
    return _adapter().json_schema()


def read_decision(answer: Any) -> dict[str, Any]:
    if isinstance(answer, dict) and isinstance(batch := answer.get("decisions"), list) and len(batch) == 1:
        answer = batch[0]  # as an application written for LangChain's batched mode sends it
    try:
        decision: dict[str, Any] = _adapter().validate_python(answer)
    except ValidationError:
        raise bad_resume(
            'That is not a decision. Resume with {"type": "approve"}, {"type": "reject", "message": ...}, '
            '{"type": "respond", "message": ...} or {"type": "edit", "edited_action": {"name": ..., "args": ...}}.'
        ) from None
    return decision
