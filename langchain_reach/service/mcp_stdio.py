"""MCP over standard input and output."""

import asyncio
import contextlib
import os
import signal
import sys
from typing import TextIO

import anyio
from mcp.server.stdio import stdio_server

from langchain_reach.core.caller import Caller
from langchain_reach.reach import Reach
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Client, new_token
from langchain_reach.service.mcp_server import Tools
from langchain_reach.service.settings import settings_of


def claim_stdout() -> TextIO:
    """The real standard output. From now on, whatever this process or a child prints goes to standard error."""
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


async def serve_stdio(reach: Reach, caller: Caller | None, wire: TextIO) -> None:
    """Serve one client until it closes the input or a signal comes. Writes under way are finished first."""
    calls, client = Calls(reach._parts.services), Client(reach.gateway, new_token(caller or Caller("stdio")))
    server = Tools(calls, lambda _: client, list_all=settings_of(reach).list_all).server()

    async def serve() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (read, write):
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
