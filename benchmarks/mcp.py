"""MCP tools beside `langchain.mcp`, which holds one session throughout. Both sides are invoked as LangChain tools.

`langchain.mcp` is async only, so its sync side hands each call to a loop in another thread.
`mcp-server-everything` joins in if it is on PATH.
"""

import asyncio
import shutil
import statistics
import tempfile
import threading
import time
import warnings

from langchain_reach import Reach
from tests.support.mcp import SDK_SERVER, HttpServer

ROUNDS = 7
SHOP = [
    ("small", "echo", {"text": "hello"}, 40),
    ("2,000 rows", "rows", {"count": 2000}, 4),
    ("write", "cart_add", {"item": "tea"}, 40),
]
# The same work as the peer, which shows a model all of a large result and records no write.
BARE = {"max_chars": 1_000_000, "effect": "read"}


def compare(label, keys, cases):
    warnings.simplefilter("ignore")  # langchain.mcp says that it is in beta
    from fastmcp.client.transports import StdioTransport
    from langchain.mcp import MCPAdapter

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def on_loop(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    command = keys.get("command")
    adapter = MCPAdapter(StdioTransport(command[0], command[1:], keep_alive=False) if command else keys["endpoint"])
    on_loop(adapter.__aenter__())
    theirs = {tool.name: tool for tool in on_loop(adapter.list_tools())}
    with tempfile.TemporaryDirectory() as folder, Reach(store=f"sqlite:///{folder}/reach.db") as reach:
        reach.add_target("peer", protocol="mcp", **keys)
        ours = {tool.name: tool for tool in reach.get_tools()}
        for case, name, args, count in cases:
            peer, own = theirs[name], ours[name]
            call = {"type": "tool_call", "id": "1", "name": name, "args": args}
            ways = {
                "sync": [
                    lambda tool=peer, call=call, n=count: [on_loop(tool.ainvoke(call)) for _ in range(n)],
                    lambda tool=own, call=call, n=count: [tool.invoke(call) for _ in range(n)],
                ],
                "async": [lambda t=tool, c=call, n=count: on_loop(in_turn(t, c, n)) for tool in (peer, own)],
            }
            for way, sides in ways.items():
                slow, quick = (seconds / count * 1e3 for seconds in medians(sides))
                print(f"{label:18}{case:12}{way:6} peer {slow:6.2f} ms  reach {quick:6.2f} ms  {slow / quick:.1f}x")
    on_loop(adapter.__aexit__(None, None, None))
    loop.call_soon_threadsafe(loop.stop)


async def in_turn(tool, call, count):
    return [await tool.ainvoke(call) for _ in range(count)]


def medians(sides):
    times = [[] for _ in sides]
    for _ in range(ROUNDS + 1):
        for side, taken in zip(sides, times, strict=True):
            start = time.perf_counter()
            messages = side()
            taken.append(time.perf_counter() - start)
            assert all(message.status == "success" for message in messages)
    return [statistics.median(taken[1:]) for taken in times]


def main():
    compare("SDK, stdio", {"command": [*SDK_SERVER, "stdio"]}, SHOP)
    compare("SDK, stdio, bare", {"command": [*SDK_SERVER, "stdio"], **BARE}, SHOP[1:])
    server = HttpServer().start()
    try:
        compare("SDK, HTTP", {"endpoint": server.url}, SHOP)
        compare("SDK, HTTP, bare", {"endpoint": server.url, **BARE}, SHOP[1:])
    finally:
        server.stop()
    if program := shutil.which("mcp-server-everything"):
        compare("everything, stdio", {"command": [program, "stdio"]}, [("small", "echo", {"message": "hello"}, 40)])


if __name__ == "__main__":
    main()
