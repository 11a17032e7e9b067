"""Messages that have arrived and are not yet consumed."""

import asyncio
import contextlib
import threading
from base64 import b64encode
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import Any, Generic, TypeVar

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads
from langchain_reach.schemas.encoding import dumps, loads

M = TypeVar("M")

# A backlog arrives message by message. After this many seconds without one, the batch is taken as whole.
_QUIET = 0.02
_FRAME = len('{"messages":[],"more":false}')


def readable(name: str, data: bytes | None, *, structured: bool = False) -> dict[str, Any]:
    """Bytes as a member of a message: text or, under `<name>_base64`, what is not UTF-8."""
    try:
        text = None if data is None else data.decode()
    except UnicodeDecodeError:
        return {f"{name}_base64": b64encode(data or b"").decode()}
    # Only objects and arrays: `1e5` or `true` may as well be a code or a word.
    if structured and text and text.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError):
            dumps(value := loads(text))
            return {name: value}
    return {name: text}


class Inbox(Generic[M]):
    """Any thread may fill it, and any loop take from it.

    Args:
        describe: A message as the caller gets it.
        consume: Tells the broker of a batch. It must not block.
    """

    def __init__(self, describe: Callable[[M], dict[str, Any]], consume: Callable[[list[M]], None]) -> None:
        self._describe, self._consume = describe, consume
        self._held: deque[M] = deque()
        self._lock = threading.Lock()
        self._waiters: set[asyncio.Future[None]] = set()
        self._arrived = 0.0
        self._dropped = 0
        self.ready: Future[None] = Future()  # done once an empty inbox means that nothing is waiting
        self.failure: ToolFailure | None = None

    def __len__(self) -> int:
        return len(self._held)

    def put(self, message: M) -> None:
        with self._lock:
            self._held.append(message)
            self._arrived = monotonic()
            self._wake()

    def note_dropped(self) -> None:
        with self._lock:
            self._dropped += 1

    def clear(self) -> None:
        """Forget what the broker will deliver again."""
        with self._lock:
            self._held.clear()

    def open(self) -> None:
        with self._lock:
            if not self.ready.done():
                self.ready.set_result(None)

    def end(self, failure: ToolFailure) -> None:
        """From its return on, nothing more is consumed."""
        with self._lock:
            self.failure = self.failure or failure
            self._wake()
        self.open()

    def _wake(self) -> None:
        while self._waiters:
            threads.wake(self._waiters.pop())

    async def take(self, most: int, until: float, chars: int, limit: int) -> Reply:
        """Wait for a batch until a time on the monotonic clock, and consume it.

        Nothing is awaited between consuming and returning, so a timeout or a cancellation leaves every message here.

        Args:
            chars: The size that a batch of several messages stays within.
            limit: The size that no answer may pass.
        """
        loop = asyncio.get_running_loop()
        while True:
            with self._lock:
                if self.failure:
                    raise ToolFailure(self.failure.kind, self.failure.message)
                pause = (min(self._arrived + _QUIET, until) if self._held else until) - monotonic()
                if pause <= 0 or len(self._held) >= most:
                    return self._batch(most, min(chars, limit), limit)
                self._waiters.add(waiter := loop.create_future())
            timer = loop.call_later(pause, threads.complete, waiter)
            try:
                await waiter
            finally:
                timer.cancel()
                with self._lock:
                    self._waiters.discard(waiter)

    def _batch(self, most: int, chars: int, limit: int) -> Reply:
        messages: list[dict[str, Any]] = []
        size = _FRAME
        for held in self._held:
            message = self._describe(held)
            size += len(dumps(message)) + 1
            if messages and size > chars:
                break
            if size > limit:
                problem = f"The next message is over limits.reply_bytes ({limit:,}). It stays until that is raised."
                raise ToolFailure(ErrorKind.INVALID_RESULT, problem)
            messages.append(message)
            if len(messages) == most:
                break
        if messages:
            self._consume([self._held.popleft() for _ in messages])
        dropped, self._dropped = self._dropped, 0
        warnings = (f"{dropped:,} messages sent without a guarantee were dropped, as too many were waiting.",)
        return Reply({"messages": messages, "more": bool(self._held)}, warnings=warnings if dropped else ())
