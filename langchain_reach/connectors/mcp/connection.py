"""The life of one connection, as a task on the background loop: open, watch the tools, close."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic

from langchain_reach.connectors.links import Link
from langchain_reach.connectors.mcp.listing import Listing
from langchain_reach.connectors.mcp.opening import greet
from langchain_reach.connectors.mcp.settings import McpSettings
from langchain_reach.connectors.mcp.stdio import StdioWire
from langchain_reach.connectors.mcp.wire import STATELESS, Ask, Wire
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.threads import settle

#: Makes a wire, given what it is to call when the tools change. It may block.
Dial = Callable[[Callable[[], None]], Wire]

_NOTICE_BYTES = 1_000_000
_BETWEEN_LISTINGS = 0.2


class Connection(Link):
    """Making one starts to open it, so a caller that gives up wastes no start.

    Args:
        listing: Is kept current, if this connection is the one that callers share.
        clean: Masks the credentials that opened it, which other calls that wait for it know nothing of.
        wants_session: Whether to prefer a revision with sessions to the newest.

    Attributes:
        ready: The wire, or why there is none. No call has been sent in that case.
    """

    ends_by_itself = True  # a guard process ends a child, and a server forgets a session

    def __init__(
        self,
        dial: Dial,
        settings: McpSettings,
        listing: Listing | None,
        clean: Callable[[str], str],
        wants_session: bool,
    ) -> None:
        super().__init__()
        self._clean, self._wants_session = clean, wants_session
        self._dial, self._settings, self._listing = dial, settings, listing
        self._wire: Wire | None = None
        self._dialling: Future[Wire] | None = None
        self._ending: Future[None] = Future()
        self._change: Future[None] = Future()
        self.ready: Future[Wire] = Future()
        # A caller's own credentials may come from a function that reads the run's context.
        self.closed = background.start(self._live(), contextvars.Context() if listing else None)

    def close(self, *_: object) -> None:
        self.usable = False
        settle(self._ending)

    async def _live(self) -> None:
        work = asyncio.create_task(self._work())
        await threads.wait(self._ending)
        work.cancel()
        await asyncio.wait([work])
        settle(self.ready, ToolFailure(ErrorKind.UNAVAILABLE, "The connection was closed while it opened."))
        if self._dialling:  # a process may be starting at this moment
            with contextlib.suppress(ToolFailure):
                await (await threads.wait(self._dialling)).aclose()

    async def _work(self) -> None:
        known = self._listing is not None and self._listing.tools is not None
        try:
            wire, announces = await self._open()
        except Exception as error:
            self.close()
            if isinstance(error, ToolFailure):
                error = ToolFailure(
                    _opening_kind(error.kind), self._clean(error.message), retry_after=error.retry_after
                )
            settle(self.ready, error)
            return
        settle(self.ready, wire)
        wire.lost.add_done_callback(self.close)
        if self._listing:
            if known:
                self._changed()  # it may have come back with other tools
            await asyncio.gather(self._relist(wire, self._listing), *([self._listen(wire)] if announces else []))

    async def _open(self) -> tuple[Wire, bool]:
        seconds, revision = self._settings.start_timeout, self._settings.revision
        try:
            async with asyncio.timeout(seconds):
                wire = await self._connect()
                try:
                    capabilities = await greet(wire, revision, 0 if self._wants_session else min(seconds / 3, 10))
                except ToolFailure:
                    if revision or not wire.lost.done() or wire.revision != STATELESS:
                        raise
                    await wire.aclose()  # some older servers exit unless `initialize` comes first
                    wire = await self._connect()
                    capabilities = await greet(wire, None, 0)
        except TimeoutError:
            said = self._wire.last_words() if isinstance(self._wire, StdioWire) else ""
            problem = f"The MCP server did not answer within {seconds:g} s (start_timeout).{said}"
            raise ToolFailure(ErrorKind.TIMEOUT, problem) from None
        tools = capabilities.get("tools")
        return wire, isinstance(tools, dict) and bool(tools.get("listChanged"))

    async def _connect(self) -> Wire:
        self._dialling = threads.start(self._dial, self._changed)
        self._wire = await threads.wait(self._dialling)
        return self._wire

    def _changed(self) -> None:
        settle(self._change)

    async def _relist(self, wire: Wire, listing: Listing) -> None:
        while True:
            await threads.wait(self._change)
            self._change = Future()
            with contextlib.suppress(ToolFailure):  # the last list stands
                await listing.update(wire)
            await asyncio.sleep(_BETWEEN_LISTINGS)

    async def _listen(self, wire: Wire) -> None:
        pause, again = 0.5, True
        while again:
            started = monotonic()
            with contextlib.suppress(ToolFailure):
                if wire.revision == STATELESS:
                    wanted = {"notifications": {"toolsListChanged": True}}
                    again = "result" in await wire.exchange(Ask("subscriptions/listen", wanted, _NOTICE_BYTES))
                else:
                    again = await wire.listen(_NOTICE_BYTES)
            pause = 1 if monotonic() - started > 30 else min(pause * 2, 30)
            await asyncio.sleep(pause)


def _opening_kind(kind: ErrorKind) -> ErrorKind:
    """Whatever keeps a connection from opening is no fault of a call's arguments."""
    faults = (ErrorKind.REJECTED, ErrorKind.TOOL_ERROR, ErrorKind.INVALID_RESULT)
    return ErrorKind.UNAVAILABLE if kind in faults else kind
