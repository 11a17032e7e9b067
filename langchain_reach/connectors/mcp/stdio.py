"""Messages as lines on a child's pipes. Threads serve the pipes, so every event loop can use them directly."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from langchain_reach.connectors.http.messages import too_large
from langchain_reach.connectors.mcp.child import Child
from langchain_reach.connectors.mcp.launch import Launch
from langchain_reach.connectors.mcp.wire import Ask, Message, Wire
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.secrets import Secrets
from langchain_reach.runtime import threads
from langchain_reach.runtime.threads import settle
from langchain_reach.schemas.encoding import loads

_CHUNK = 1 << 16
_KEPT_BYTES = 1 << 15  # far more than is shown, as credentials must be found whole to be masked
_SHOWN_CHARS = 700
_EDGE = 100
# Where the id of a response stands, for a line that cannot be parsed: servers write it first or last.
_FIRST_ID = re.compile(rb'\s*\{\s*(?:"jsonrpc":\s*"2.0",\s*)?"id":\s*(\d{1,18}),(?!\s*"method")')
_LAST_ID = re.compile(rb'"id":\s*(\d{1,18})(?:,\s*"jsonrpc":\s*"2.0")?\s*\}\s*$')


class StdioWire(Wire):
    """Making one starts the server, and blocks. A request's future is running from the moment it may have left."""

    def __init__(self, launch: Launch, secrets: Secrets, limit: int, changed: Callable[[], None]) -> None:
        super().__init__(changed)
        self._secrets, self._limit = secrets, limit
        self._child = Child(launch)
        self._outbox: SimpleQueue[tuple[bytes, Future[Message] | None] | None] = SimpleQueue()
        self._waiting: dict[int, tuple[Future[Message], int]] = {}
        self._unsent: set[Future[Message]] = set()
        self._output = b""
        self._ending: str | None = None
        self._gone: Future[None] = Future()
        self._readers = [_thread(self._read), _thread(self._read_errors)]
        self._writer = _thread(self._write)
        _thread(self._attend)

    async def exchange(self, ask: Ask) -> Message:
        answer: Future[Message] = Future()
        self._waiting[ask.id] = (answer, ask.limit)
        try:
            if self.lost.done():
                raise ToolFailure(ErrorKind.UNAVAILABLE, self._ending or f"The MCP server stopped.{self.last_words()}")
            self._outbox.put((ask.body(self.revision), answer))
            if ask.attempt:
                ask.attempt.sent = True
            return await threads.wait(answer)
        except asyncio.CancelledError:
            if answer.cancel():
                if ask.attempt:
                    ask.attempt.sent = False
            elif not answer.done() and (notice := ask.cancellation()):
                self.tell_soon(notice)
            raise
        finally:
            del self._waiting[ask.id]

    async def tell(self, body: bytes) -> None:
        self.tell_soon(body)

    def tell_soon(self, body: bytes) -> None:
        self._outbox.put((body, None))

    async def aclose(self) -> None:
        settle(self.lost)
        self._outbox.put(None)
        await threads.in_thread(self._child.insist)
        await threads.wait(self._gone)

    def last_words(self) -> str:
        """The end of what the server wrote that was no message, as a sentence to append."""
        text = self._secrets.clean_error(self._output.decode(errors="replace")).strip()
        return f" Its last output: {text[-_SHOWN_CHARS:]}" if text else ""

    def _write(self) -> None:
        with self._child.stdin as pipe:
            while item := self._outbox.get():
                body, answer = item
                if answer and (answer.done() or not answer.set_running_or_notify_cancel()):
                    continue
                rest = memoryview(body + b"\n")
                try:
                    while rest:
                        rest = rest[pipe.write(rest) :]
                except OSError:
                    settle(self.lost)
                    if answer:
                        self._unsent.add(answer)  # the line was never completed, and nothing reads it

    def _read(self) -> None:
        with self._child.stdout as pipe:
            line, dropped = bytearray(), 0
            while chunk := pipe.read(_CHUNK):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    line += end
                    self._receive(bytes(line), dropped)
                    line, dropped = bytearray(), 0
                line += rest
                if len(line) > 2 * _EDGE and (dropped or self._exceeds_all(len(line))):
                    dropped += len(line) - 2 * _EDGE
                    del line[_EDGE:-_EDGE]
                    self._fail(_FIRST_ID.match(line), too_large(self._limit))
        settle(self.lost)

    def _exceeds_all(self, size: int) -> bool:
        return size > self._limit and all(size > limit for _, limit in list(self._waiting.values()))

    def _receive(self, line: bytes, dropped: int) -> None:
        failure = too_large(self._limit) if dropped else None
        try:
            responses = [] if failure else self.responses(loads(line))
        except ValueError as error:
            failure = ToolFailure(ErrorKind.INVALID_RESULT, f"The reply is not valid JSON: {error}", sent=True)
        if failure:
            if not self._fail(_FIRST_ID.match(line) or _LAST_ID.search(line[-_EDGE:]), failure) and not dropped:
                self._keep(line + b"\n")  # a banner or a stray print
            return
        for response in responses:
            if isinstance(key := response.get("id"), int) and (waiting := self._waiting.get(key)):
                settle(waiting[0], too_large(waiting[1]) if len(line) > waiting[1] else response)

    def _fail(self, found: re.Match[bytes] | None, failure: ToolFailure) -> bool:
        if found and (waiting := self._waiting.get(int(found[1]))):
            settle(waiting[0], failure)
        return found is not None

    def _read_errors(self) -> None:
        with self._child.stderr as pipe:
            while chunk := pipe.read(_CHUNK):
                self._keep(chunk)

    def _keep(self, output: bytes) -> None:
        self._output = (self._output + output)[-_KEPT_BYTES:]

    def _attend(self) -> None:
        code = self._child.wait()
        settle(self.lost)
        self._outbox.put(None)
        for thread in (*self._readers, self._writer):
            thread.join(1)  # an answer may still be in the pipe
        how = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
        self._ending = f"The MCP server {how}.{self.last_words()}"
        for answer, _ in list(self._waiting.values()):
            sent = answer.running() and answer not in self._unsent
            settle(answer, ToolFailure(ErrorKind.UNAVAILABLE, self._ending, sent))
        settle(self._gone)


def _thread(job: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=job, name="reach-mcp", daemon=True)
    thread.start()
    return thread
