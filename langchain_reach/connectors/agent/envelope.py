"""What goes with a task to another process, in the metadata of its A2A message."""

from contextlib import AbstractContextManager
from typing import Any

from langchain_reach.core.errors import ReachError
from langchain_reach.core.message import AgentMessage
from langchain_reach.runtime.delegation import Delegation, under

_KEY = "reach"


def metadata_of(message: AgentMessage, delegation: Delegation) -> dict[str, Any]:
    """The payload is left out: it is in the message's parts."""
    envelope = {key: value for key, value in message.items() if key != "payload" and value is not None}
    return {_KEY: envelope | {"depth": delegation.depth, "scopes": sorted(delegation.scopes or ())}}


def delegated(metadata: Any) -> AbstractContextManager[None]:
    """For an A2A server: `with delegated(context.message.metadata):` around the work on a task.

    Calls inside count their depth on from the sender's, and keep only those of their own scopes that the sender
    passed. Metadata can take rights away and never gives any, so it need not be trusted.

    Raises:
        ReachError: The metadata has a `reach` entry that is malformed.
    """
    if not metadata or _KEY not in metadata:
        return under(Delegation(1))
    try:
        envelope = metadata[_KEY]
        return under(Delegation(max(int(envelope["depth"]), 1), frozenset(envelope["scopes"])))
    except (LookupError, TypeError, ValueError, OverflowError):
        raise ReachError(f"The message's metadata.{_KEY} needs a number as depth and a list as scopes.") from None
