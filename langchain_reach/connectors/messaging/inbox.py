"""Messages that have arrived and are not yet consumed."""

import asyncio
import contextlib
import threading
from base64 import b64encode
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import islice
from time import monotonic
from typing import Any, Generic, TypeVar

from langchain_reach.core.call import Call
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
    if structured and text and text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return {name: loads(text)}
    return {name: text}


class Inbox(Generic[M]):
    """Any thread may fill it, and any loop take from it.

    A batch is only lent to its call, and is consumed once the ledger has it and the call returns it. One is out at a
    time, since both brokers take acknowledgements in order: Kafka's for a later batch would cover an earlier one.

    Args:
        describe: A message as the caller gets it.
        consume: Tells the broker of a batch. It must not block.
    """

    def __init__(self, describe: Callable[[M], dict[str, Any]], consume: Callable[[list[M]], None]) -> None:
        self._describe, self._consume = describe, consume
        self._held: deque[M] = deque()
        self._lock = threading.Lock()
        self._waiters: set[asyncio.Future[None]] = set()
        self._loan: object | None = None  # stands for the batch that is out, which is the start of `_held`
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
            self._loan = None
            self._wake()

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

    async def take(self, most: int, until: float, chars: int, limit: int, call: Call) -> Reply:
        """Wait for a batch until a time on the monotonic clock, and lend it to a call.

        Args:
            chars: The size that a batch of several messages stays within.
            limit: The bytes that no answer may pass.
        """
        loop = asyncio.get_running_loop()
        while True:
            with self._lock:
                if self.failure:
                    raise ToolFailure(self.failure.kind, self.failure.message)
                pause = (min(self._arrived + _QUIET, until) if self._held else until) - monotonic()
                if not self._loan and (pause <= 0 or len(self._held) >= most):
                    return self._lend(self._batch(most, chars, limit), call)
                self._waiters.add(waiter := loop.create_future())
                timer = None if self._loan else loop.call_later(pause, threads.complete, waiter)
            try:
                await waiter
            finally:
                if timer:
                    timer.cancel()
                with self._lock:
                    self._waiters.discard(waiter)

    def _batch(self, most: int, chars: int, limit: int) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = []
        length = size = _FRAME
        for message in map(self._describe, islice(self._held, most)):
            text = f"{dumps(message)},"
            length, size = length + len(text), size + len(text.encode())
            if messages and (length > chars or size > limit):
                break
            if size > limit:
                problem = f"The next message is over limits.reply_bytes ({limit:,}). It stays until that is raised."
                raise ToolFailure(ErrorKind.INVALID_RESULT, problem)
            messages.append(message)
        return messages

    def _lend(self, messages: list[dict[str, Any]], call: Call) -> Reply:
        count, dropped = len(messages), self._dropped
        if count or dropped:
            self._loan = loan = object()
            call.receipts.append(partial(self._end_loan, loan, count, dropped))
        warnings = (f"{dropped:,} messages sent without a guarantee were dropped, as too many were waiting.",)
        return Reply({"messages": messages, "more": len(self._held) > count}, warnings=warnings if dropped else ())

    def _end_loan(self, loan: object, count: int, dropped: int, handed_over: bool) -> None:
        with self._lock:
            if loan is not self._loan:
                return
            if handed_over and not self.failure:
                self._dropped -= dropped
                self._consume([self._held.popleft() for _ in range(count)])
            self._loan = None
            self._wake()
