"""MCP over standard input and output."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, TextIO

import anyio
from mcp.server.stdio import stdio_server

from langchain_reach.core.caller import Caller
from langchain_reach.reach import Reach
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Client, new_token
from langchain_reach.service.mcp_server import Context, Tools
from langchain_reach.service.settings import settings_of

_LINE = "reach/line"


def claim_stdio() -> tuple[TextIO, TextIO]:
    """The real input and output. From now on this process and its children read nothing, and print to stderr."""
    # Escaped, a byte that is not UTF-8 gets its message refused. Replaced, it would change an argument.
    incoming = os.fdopen(os.dup(0), encoding="utf-8", errors="surrogateescape", closefd=False)
    outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return incoming, outgoing


async def _lines(incoming: TextIO) -> AsyncIterator[str]:
    """The SDK keeps no message's text, so each tool call carries its own along."""
    async for line in anyio.wrap_file(incoming):
        carrying = line
        with contextlib.suppress(ValueError, RecursionError):  # the SDK answers what is malformed
            match message := json.loads(line.encode()):
                case {"method": "tools/call", "params": dict(params)}:
                    params[_LINE] = line
                    carrying = json.dumps(message)
        yield carrying


def _line_of(context: Context) -> str:
    return str((context.params or {})[_LINE])


async def serve_stdio(reach: Reach, caller: Caller | None, incoming: TextIO, outgoing: TextIO) -> None:
    """Serve one client until it closes the input or a signal comes. Writes under way are finished first."""
    calls, client = Calls(reach._parts.services), Client(reach.gateway, new_token(caller or Caller("stdio")))
    server = Tools(calls, lambda _: client, _line_of, list_all=settings_of(reach).list_all).server()

    async def serve() -> None:
        lines: Any = _lines(incoming)  # the SDK asks for a file, and only iterates over it
        async with stdio_server(lines, anyio.wrap_file(outgoing)) as (read, write):
            await server.run(read, write, server.create_initialization_options())

    loop = asyncio.get_running_loop()
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            loop.add_signal_handler(number, signals.put_nowait, number)
    serving, signalled = asyncio.create_task(serve()), asyncio.create_task(signals.get())
    async with reach:
        await asyncio.wait((serving, signalled), return_when=asyncio.FIRST_COMPLETED)
        await calls.drain()
    if not serving.done():  # a thread is blocked on the input, and only the signal itself can end that
        signal.signal(signalled.result(), signal.SIG_DFL)
        signal.raise_signal(signalled.result())
    await serving
