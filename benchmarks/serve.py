"""An MCP call for an OpenAPI tool: `reach serve` beside a FastMCP server on the same document.

Run `python -m benchmarks.serve`, with the documents under `REACH_TEST_DATA`. Each server has its own process and the
same uvicorn, and one light client calls them in turn. `reach serve` has its defaults: a token, the audit log, and a
ledger on disk. FastMCP checks no output, and runs as usual and also stateless with JSON answers, its quickest way.
"""

import asyncio
import contextlib
import itertools
import json
import multiprocessing
import socket
import tempfile
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks.quick_server import quick_server
from benchmarks.timing import race, report
from tests.support.openapi import real_document
from tests.support.serving import bearer, serve_process

INFO = {"name": "benchmark", "version": "1"}
HANDSHAKE, MODERN = "2025-11-25", "2026-07-28"
CALLS = 16
JOBS = [("getPetById", 1), ("getPetById", 16), ("addPet", 1), ("addPet", 16)]


def fastmcp(listener, document, url, options):
    import httpx2
    import uvicorn
    from fastmcp import FastMCP

    server = FastMCP.from_openapi(document, httpx2.AsyncClient(base_url=url), validate_output=False)
    uvicorn.Server(uvicorn.Config(server.http_app(**options), log_level="error", timeout_keep_alive=120)).run(
        [listener]
    )


@contextlib.contextmanager
def peer(document, url, **options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(target=fastmcp, args=(listener, document, url, options))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            process.kill()


class Client:
    def __init__(self, http, url, version):
        self.http, self.url, self.version, self.ids = http, url, version, itertools.count()
        self.headers = {"Accept": "application/json, text/event-stream"}

    async def post(self, headers=(), **message):
        headers = self.headers | dict(headers)
        async with self.http.post(self.url, json={"jsonrpc": "2.0", **message}, headers=headers) as response:
            if session := response.headers.get("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            return await response.read()

    async def open(self):
        if self.version == HANDSHAKE:
            hello = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": INFO}
            await self.post(id=next(self.ids), method="initialize", params=hello)
            await self.post(method="notifications/initialized")
        self.headers["MCP-Protocol-Version"] = self.version
        return self

    async def call(self, name):
        number = next(self.ids)
        args = {"petId": number} if name == "getPetById" else {"name": f"Rex {number}", "photoUrls": ["a"]}
        params, headers = {"name": name, "arguments": args}, {}
        if self.version == MODERN:
            meta = {"protocolVersion": MODERN, "clientCapabilities": {}, "clientInfo": INFO}
            params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
            headers = {"Mcp-Method": "tools/call", "Mcp-Name": name}
        answer = await self.post(headers, id=number, method="tools/call", params=params)
        assert b"KETTLE-1" in answer and b'"isError":true' not in answer, answer

    async def batch(self, name, at_once):
        for _ in range(CALLS // at_once):
            await asyncio.gather(*(self.call(name) for _ in range(at_once)))


async def compare(urls, token):
    async with aiohttp.ClientSession(headers=bearer(token)) as http:
        for version in (MODERN, HANDSHAKE):
            clients = {side: await Client(http, url, version).open() for side, url in urls.items()}
            for name, at_once in JOBS:
                seconds = await race({side: partial(each.batch, name, at_once) for side, each in clients.items()}, 11)
                report(f"{name}, {at_once} at once, MCP {version}", seconds, CALLS, {"FastMCP": 2})


def main():
    document = real_document("petstore3.yaml")
    with tempfile.TemporaryDirectory() as folder, quick_server() as url:
        Path(folder, "pets.json").write_text(json.dumps(document, default=str))
        config = Path(folder, "reach.json")
        target = {"protocol": "rest", "endpoint": url, "openapi": "pets.json"}
        config.write_text(json.dumps({"store": f"{folder}/reach.db", "targets": {"pets": target}}))
        with (
            peer(document, url) as usual,
            peer(document, url, stateless_http=True, json_response=True) as quickest,
            serve_process("--config", str(config)) as (_, told),
        ):
            asyncio.run(
                compare({"reach": told["mcp"], "FastMCP": usual, "FastMCP, stateless": quickest}, told["token"])
            )


if __name__ == "__main__":
    main()
