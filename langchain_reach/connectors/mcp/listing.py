"""Reading a server's tools, page by page, and noticing when they differ from the last reading."""

import asyncio
from typing import Any

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.mcp.failures import error_code, result_of
from langchain_reach.connectors.mcp.settings import McpSettings
from langchain_reach.connectors.mcp.wire import Ask, Wire
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

_NO_SUCH_METHOD = -32601


class Listing:
    """Used on the background loop, but for `announced`.

    Attributes:
        tools: As the server last listed them.
    """

    def __init__(self, target: Target[McpSettings]) -> None:
        self._target = target
        self._announcements: list[None] = []
        self._started = self._newest = 0
        self.tools: list[Any] | None = None

    def announced(self) -> bool:
        """Whether `tools` is being asked for because it changed. Asking the server again could restart it."""
        try:
            self._announcements.pop()
        except IndexError:
            return False
        return True

    async def update(self, wire: Wire, announce: bool = True) -> None:
        self._started = turn = self._started + 1
        seconds = self._target.settings.start_timeout
        try:
            async with asyncio.timeout(seconds):
                tools = await self._read(wire)
        except TimeoutError:
            raise ToolFailure(ErrorKind.TIMEOUT, f"No list of tools within {seconds:g} s (start_timeout).") from None
        if turn > self._newest:
            before, self.tools, self._newest = self.tools, tools, turn
            if announce and before is not None and before != tools:
                self._announcements.append(None)
                self._target.changed()

    async def _read(self, wire: Wire) -> list[Any]:
        tools: list[Any] = []
        room, cursors, params = self._target.limits.document_bytes, set[str](), dict[str, Any]()
        while True:
            response = await wire.exchange(Ask("tools/list", params, self._target.limits.document_bytes))
            if error_code(response) == _NO_SUCH_METHOD:
                return tools  # it has only resources or prompts
            page = result_of(response)
            if not isinstance(page.get("tools"), list):
                raise ToolFailure(ErrorKind.INVALID_RESULT, "The answer to tools/list holds no list of tools.")
            tools += page["tools"]
            if not (cursor := page.get("nextCursor")):
                return tools
            if str(cursor) in cursors:
                raise ToolFailure(ErrorKind.INVALID_RESULT, "The list of tools never ends: a page came twice.")
            if (room := room - len(dumps(page))) < 0:
                raise ToolFailure(ErrorKind.INVALID_RESULT, "The list of tools is over limits.document_bytes.")
            cursors.add(str(cursor))
            params = {"cursor": cursor}
