"""The connector for `protocol: mcp`."""

import asyncio
from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.discovery import first_answer
from langchain_reach.connectors.http.callers import caller_scope
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.links import Links
from langchain_reach.connectors.mcp.connection import Connection, Dial
from langchain_reach.connectors.mcp.failures import UNSUPPORTED_REVISION, error_code, result_of, tool_failure
from langchain_reach.connectors.mcp.launch import Launch
from langchain_reach.connectors.mcp.listing import Listing
from langchain_reach.connectors.mcp.results import error_text, reply_of
from langchain_reach.connectors.mcp.settings import McpSettings
from langchain_reach.connectors.mcp.stdio import StdioWire
from langchain_reach.connectors.mcp.tools import Detail, on_fastmcp, operations_of
from langchain_reach.connectors.mcp.web import WebWire
from langchain_reach.connectors.mcp.wire import STATELESS, Ask, Message
from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.templates import lookup, references
from langchain_reach.runtime import background, threads

_PROBE_BYTES = 10_000_000


class McpConnector(Connector[McpSettings]):
    settings_type = McpSettings

    def __init__(self, target: Target[McpSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        self._launch = Launch.of(target) if settings.command else None
        self._client = self._lister = HttpClient(target)
        if settings.list_auth:
            as_lister = settings.model_copy(update={"auth": settings.list_auth})
            self._lister = HttpClient(replace(target, settings=as_lister))
        declared = settings.auth.model_dump() if isinstance(settings.auth, AuthSettings) else {}
        self._of_caller = tuple(path for path in references([declared, settings.headers]) if path[0] == "caller")
        self.per_caller = self._client.per_caller
        self._personal = self.per_caller or bool(self._of_caller)
        if settings.list_auth and not self._personal:
            raise target.error("list_auth", "is for a target whose callers have credentials of their own. Use auth.")
        self._listing = Listing(target)
        self._wants_session = False
        self._shared = Links()
        self._sessions = Links(settings.max_sessions, settings.session_idle, "sessions (max_sessions)")

    def operations(self) -> list[Operation]:
        if not self._listing.announced():
            self._client.check_files()
            self._list()
        return operations_of(self.target.name, self._listing.tools or [])

    def _list(self) -> None:
        try:
            first_answer(self.endpoints or (None,), lambda endpoint: background.start(self._list_at(endpoint)).result())
        except ToolFailure as failure:
            if failure.kind is ErrorKind.AUTH_FAILED and self._personal and not self.target.settings.list_auth:
                message = f"Tools are listed with no caller, so set list_auth. {failure.message}"
                raise ToolFailure(failure.kind, message) from None
            raise

    async def _list_at(self, endpoint: str | None) -> None:
        with self._use(endpoint) as connection:
            wire = await threads.wait(connection.ready)
            await self._listing.update(wire, announce=False)
        free = wire.revision == STATELESS and not (self.target.settings.revision or self._wants_session)
        if free and any(map(on_fastmcp, self._listing.tools or ())):
            # Outside a session, FastMCP silently forgets what a tool keeps with `set_state`.
            self._wants_session = True
            connection.close()
            await threads.wait(connection.closed)
            await self._list_at(endpoint)

    async def send(self, attempt: Attempt) -> Reply:
        attempt.sent = False
        tool: Detail = attempt.operation.detail
        params = {"name": tool.name, "arguments": attempt.args}
        ask = Ask("tools/call", params, self.target.limits.reply_bytes, attempt, tool.headers(attempt.args))
        with self._use(attempt.endpoint, attempt if self._personal else None) as connection:
            wire = await threads.wait(connection.ready)
            response = await wire.exchange(ask)
        if error_code(response) == UNSUPPORTED_REVISION:
            connection.close()
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The MCP server has changed its revision, and ran nothing.")
        try:
            return self._read(response, tool, stateless=wire.revision == STATELESS)
        except ToolFailure as failure:
            # A server's crash is its 500: in doubt for any write, where a function's is only for a declared one.
            if failure.kind is ErrorKind.TOOL_ERROR and attempt.spec.writes:
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, failure.message) from None
            raise

    def _read(self, response: Message, tool: Detail, stateless: bool) -> Reply:
        refusals = self.target.settings.tool_errors == "refusals"
        result = result_of(response, refusals)
        if result.get("isError"):
            raise tool_failure(error_text(result), refusals=refusals or tool.marks_crashes, stateless=stateless)
        return reply_of(result, tool.wrapped)

    async def probe(self, endpoint: str | None) -> None:
        if (health := self.target.settings.health) and health.path:
            return await self._lister.probe(endpoint)
        for last in (False, True):
            with self._use(endpoint) as connection:
                wire = await threads.wait(connection.ready)
                try:
                    method = "server/discover" if wire.revision == STATELESS else "ping"
                    await wire.exchange(Ask(method, {}, _PROBE_BYTES))  # even an error shows that it is there
                    return None
                except ToolFailure:
                    if last or connection.usable:  # a session that has ended says nothing of the server
                        raise
        return None

    async def aclose(self) -> None:
        await asyncio.gather(self._shared.aclose(), self._sessions.aclose())
        await self._client.aclose()
        await self._lister.aclose()

    def _use(self, endpoint: str | None, attempt: Attempt | None = None) -> AbstractContextManager[Connection]:
        """The connection of the attempt's caller or, with no attempt, the shared one."""
        links, key = (self._sessions, (endpoint, self._whose(attempt))) if attempt else (self._shared, endpoint)
        return links.use(key, partial(self._connect, endpoint, attempt))

    def _whose(self, attempt: Attempt) -> Hashable:
        scope = caller_scope(attempt.call.caller, self._of_caller)
        return repr([lookup(path, scope) for path in (("caller", "tenant"), ("caller", "id"), *self._of_caller)])

    def _connect(self, endpoint: str | None, attempt: Attempt | None) -> Connection:
        target = self.target
        dial: Dial
        if self._launch:
            dial = partial(StdioWire, self._launch, target.secrets, target.limits.reply_bytes)
        elif attempt:
            # The session outlives the call, so it keeps no more of it than credentials are found from.
            call = Call(attempt.call.name, {}, attempt.call.caller, secrets=attempt.call.secrets)
            dial = partial(WebWire, self._client, endpoint, replace(attempt, args={}, call=call))
        else:
            dial = partial(WebWire, self._lister, endpoint, None)
        clean = partial(target.secrets.clean_error, also=attempt.call.secrets if attempt else ())
        return Connection(dial, target.settings, None if attempt else self._listing, clean, self._wants_session)
