"""Importing real OpenAPI documents, and calling a tool, beside FastMCP.

Run `python -m benchmarks.openapi [import [NAME...] | call]`, with the documents under `REACH_TEST_DATA`. An import
ends when every tool's definition exists. Our time includes reading the file; FastMCP is handed the parsed data.
FastMCP takes minutes over all documents, so it imports each once.
"""

import asyncio
import gc
import json
import logging
import multiprocessing
import socket
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

import httpx2
from aiohttp import web
from fastmcp import FastMCP

from langchain_reach import Reach
from tests.support import needs
from tests.support.openapi import real_bytes, real_document

NOWHERE = "http://127.0.0.1:9"  # the documents name real hosts


def timed(job, *args):
    gc.collect()
    start = time.process_time()
    return job(*args), time.process_time() - start


def ours(path):
    with Reach(store="memory://") as reach:
        reach.add_target("api", protocol="rest", endpoint=NOWHERE, openapi=path)
        return len([tool for tool in reach.get_tools() if tool.name != "reach_read"])


def theirs(document):
    try:
        server = FastMCP.from_openapi(document, client=httpx2.AsyncClient(base_url=NOWHERE))
    except ValueError:
        return 0
    return len(asyncio.run(server.list_tools()))


def imports(names, folder):
    def on_disk(name):
        path = folder / name.removesuffix(".gz")
        path.write_bytes(real_bytes(name))
        return path

    ours(on_disk("oai-tictactoe.yaml")), theirs(real_document("oai-tictactoe.yaml"))  # both import modules on use
    both = []
    for name in names or json.loads(needs.data("openapi", "index.json").read_text()):
        runs = [timed(ours, on_disk(name)) for _ in range(3)]
        count, seconds = runs[0][0], median(run[1] for run in runs)
        their_count, their_seconds = timed(theirs, real_document(name))
        peer = f"{their_count} in {their_seconds:.3f} s, {their_seconds / seconds:.1f}x" if their_count else "fails"
        print(f"{name}: {count} tools in {seconds:.3f} s; FastMCP {peer}", flush=True)
        both += [(seconds, their_seconds)] if their_count else []
    if both:
        own, other = map(sum, zip(*both, strict=True))
        print(f"Documents that both load: {own:.2f} s against {other:.2f} s, {other / own:.1f}x")


def serve(listener):
    async def pet(request):
        return web.json_response({"id": 7, "name": "Rex", "photoUrls": [], "status": "available"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", pet)
    web.run_app(app, sock=listener, print=None, access_log=None)


async def calls(url, store):
    from langchain.mcp import MCPAdapter

    document = real_document("petstore3.yaml")
    async with httpx2.AsyncClient(base_url=url) as client, MCPAdapter(FastMCP.from_openapi(document, client)) as peer:
        reach = Reach(store=store)
        reach.add_target("pets", protocol="rest", endpoint=url, openapi=document)
        sides = [{tool.name: tool for tool in tools} for tools in (reach.get_tools(), await peer.list_tools())]
        for name, args in (("getPetById", {"petId": 7}), ("addPet", {"name": "Rex", "photoUrls": ["a"]})):
            times = [[], []]
            for number in range(15):
                for tools, taken in zip(sides, times, strict=True):
                    start = time.perf_counter()
                    for index in range(40):
                        call = {"type": "tool_call", "id": f"{number}-{index}", "name": name, "args": args}
                        message = await tools[name].ainvoke(call)
                        assert message.status == "success", message
                    taken.append((time.perf_counter() - start) / 40 * 1e6)
            own, other = map(median, times)
            print(f"{name}, {store.partition(':')[0]} store: {own:.0f} µs against {other:.0f} µs, {other / own:.1f}x")
        await reach.aclose()


def main(part="", *names):
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        if part != "call":
            imports(names, Path(folder))
        if part != "import":
            server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener,), daemon=True)
            server.start()
            try:
                for store in (f"sqlite:///{folder}/reach.db", "memory://"):  # a write waits for the disk, by default
                    asyncio.run(calls(f"http://127.0.0.1:{listener.getsockname()[1]}", store))
            finally:
                server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
