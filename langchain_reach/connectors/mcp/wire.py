"""JSON-RPC messages, and what a transport does with them."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.connectors.base import Attempt
from langchain_reach.schemas.encoding import dumps

#: The revision in which every request stands alone. The earlier ones open a session with `initialize`.
STATELESS = "2026-07-28"
WITH_SESSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
CLIENT = {"name": "langchain-reach", "version": "1"}

_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
# A subscription's start counts as a change, since one may have been missed before it.
_CHANGES = ("notifications/tools/list_changed", "notifications/subscriptions/acknowledged")

Message = dict[str, Any]
_ids = itertools.count(1)


@dataclass(slots=True)
class Ask:
    """One request.

    Attributes:
        limit: The most bytes that its answer may have.
        attempt: The call that it carries, if any. Its `sent` is kept true to the facts.
        headers: What the stateless revision repeats outside the body, over HTTP.
    """

    method: str
    params: dict[str, Any]
    limit: int
    attempt: Attempt | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    id: int = field(default_factory=_ids.__next__)

    def body(self, revision: str | None) -> bytes:
        params = {**self.params, "_meta": _ENVELOPE} if revision == STATELESS else self.params
        return encode(id=self.id, method=self.method, params=params)

    def cancellation(self) -> bytes | None:
        """The notice that the answer is no longer wanted. The protocol forbids one for an opening request."""
        if self.method in ("initialize", "server/discover"):
            return None
        return encode(method="notifications/cancelled", params={"requestId": self.id})


def encode(**members: Any) -> bytes:
    return dumps({"jsonrpc": "2.0", **members}).encode()


class Wire(ABC):
    """Carries messages to one server, from any event loop. It sends nothing twice.

    Attributes:
        revision: What the next request is written in.
        lost: Done once no further request can succeed.
        changed: Called, in any thread, when the server's tools may have changed.
    """

    def __init__(self, changed: Callable[[], None]) -> None:
        self.revision: str | None = None
        self.lost: Future[None] = Future()
        self.changed = changed

    @abstractmethod
    async def exchange(self, ask: Ask) -> Message:
        """The server's response, which may hold an error. Cancelling this tells the server."""

    @abstractmethod
    async def tell(self, body: bytes) -> None:
        """Send a message that has no answer."""

    @abstractmethod
    def tell_soon(self, body: bytes) -> None:
        """The same from any thread, without waiting or caring whether it arrives."""

    async def listen(self, limit: int) -> bool:
        """Hear a session's notifications until their stream ends. Returns whether to listen again."""
        return False

    @abstractmethod
    async def aclose(self) -> None: ...

    def responses(self, received: Any) -> list[Message]:
        """The responses in what a server sent. Its own requests and notifications are dealt with here."""
        found = []
        for message in received if isinstance(received, list) else (received,):
            if not isinstance(message, dict):
                continue
            if "method" not in message:
                if "result" in message or isinstance(message.get("error"), dict):
                    found.append(message)
            elif message["method"] in _CHANGES:
                self.changed()
            elif message["method"] == "ping" and "id" in message:
                self.tell_soon(encode(id=message["id"], result={}))
            elif "id" in message:
                self.tell_soon(encode(id=message["id"], error={"code": -32601, "message": "Method not found"}))
        return found
