"""The parts of the outage benchmark that take several processes. Run as a module, it is one of them."""

import asyncio
import subprocess
import sys
import time
from bisect import bisect_left
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import outage_sides as sides
from benchmarks.outage_server import Server

RATE = 100  # a second, for all workers together


def share_a_limit(side, redis_url, seconds):
    """Four workers send one keyed write each, and then read as fast as they may.

    Gives the number of writes that arrived, and the reads of the busiest second and of the average one.
    """
    with Server() as server, ExitStack() as stack:
        workers = [stack.enter_context(_worker("flood", side, server.url, redis_url, seconds)) for _ in range(4)]
        for worker in workers:
            assert worker.stdout.readline() == "ready\n"
        for worker in workers:
            worker.stdin.close()
        assert not any(worker.wait() for worker in workers)
        reads = server.times()
        whole = int(seconds)
        return {
            "writes": len(server.times("POST")),
            "busiest": max(bisect_left(reads, at + 1) - n for n, at in enumerate(reads)),
            "average": bisect_left(reads, reads[0] + whole) / whole,
        }


def crash_and_resume(side, postgres_url, store):
    """Kill an agent while the server holds its write, and resume it. Gives the effects, and what the model read."""
    with Server("hang") as server:
        arguments = (side, server.url, store, postgres_url, server.url)
        with _worker("agent", *arguments, "start") as first:
            while not server.times("POST"):
                assert first.poll() is None
                time.sleep(0.02)
        server.set("ok")
        with _worker("agent", *arguments, "resume") as second:
            told = second.stdout.read()
        return len(server.times("POST")), told


@contextmanager
def _worker(*arguments):
    command = [sys.executable, "-m", "benchmarks.outage_workers", *map(str, arguments)]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, cwd=Path(__file__).parent.parent) as process:
        try:
            yield process
        finally:
            process.kill()


async def flood(side, url, store, seconds):
    async with getattr(sides, side)([url], store=store, rate_limit={"amount": RATE, "seconds": 1}) as call:
        print("ready", flush=True)
        sys.stdin.read()
        await call("refund")
        end = time.monotonic() + float(seconds)

        async def read():
            while time.monotonic() < end:
                assert await call()

        await asyncio.gather(*(read() for _ in range(5)))


async def agent(side, url, store, postgres_url, thread, step):
    import httpx2
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    from langchain_reach.testing import ScriptedModel, tool_call

    def answer(request):
        last = request.messages[-1]
        return last.text if last.type == "tool" else tool_call("refund", order_id="7")

    unkeyed = {"refund": {**sides.TOOLS["refund"], "key": []}}
    async with (
        AsyncPostgresSaver.from_conn_string(postgres_url) as saver,
        httpx2.AsyncClient(base_url=url, trust_env=False) as client,
        sides.shop([url], store, tools=unkeyed) as reach,
    ):
        await saver.setup()
        parts = {"middleware": [reach.middleware()]}
        if side == "stock":
            parts = {"tools": list(sides.stock_tools(client).values()), "middleware": [ToolRetryMiddleware()]}
        graph = create_agent(ScriptedModel(answer), checkpointer=saver, **parts)
        given = {"messages": [("user", "Refund order 7.")]} if step == "start" else None
        state = await graph.ainvoke(given, {"configurable": {"thread_id": thread}})
        print(state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run({"flood": flood, "agent": agent}[sys.argv[1]](*sys.argv[2:]))
