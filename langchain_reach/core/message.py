"""What agents send to each other."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from langchain_reach.core.call import new_id

#: The name under which the reach node itself sends messages.
REACH = "reach"
#: The intent of a message that comes back. Its payload has the `reason` and the `messages` that were not delivered.
REFUSED = "refused"


class AgentMessage(dict[str, Any]):
    """A message from one agent to another. It is a dict, and is read as one, so any checkpointer can keep it.

    Args:
        sender: The name of the node that sends it, and `recipient` that of the node that gets it, or `END`.
        intent: What kind of message it is.
        payload: JSON data or a pydantic model.
        expects: A JSON Schema or a pydantic class that the payload of the reply must fit.
        task_id: The job that it belongs to. By default, that of the message which the sender is working on.
    """

    def __init__(
        self,
        sender: str,
        recipient: str,
        intent: str,
        payload: Any = None,
        *,
        expects: Mapping[str, Any] | type[BaseModel] | None = None,
        task_id: str | None = None,
    ) -> None:
        super().__init__(
            id=new_id(),
            task_id=task_id,
            sender=sender,
            recipient=recipient,
            intent=intent,
            payload=payload.model_dump(mode="json", by_alias=True) if isinstance(payload, BaseModel) else payload,
            expects=expects.model_json_schema() if isinstance(expects, type) else expects,
        )


def add_to_transcript(old: Sequence[Any], new: Any) -> list[Any]:
    """Append messages. One that is there already is replaced, which is how the reach node marks it."""
    merged = {message["id"]: message for message in old}
    for message in new if isinstance(new, list | tuple) else [new]:
        if not isinstance(message, Mapping):
            raise TypeError(f"The transcript takes AgentMessages, not a {type(message).__name__}.")
        plain = {"id": new_id(), **message}
        merged[plain["id"]] = plain
    return list(merged.values())
