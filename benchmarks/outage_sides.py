"""The two sides of the outage benchmark, and the loads put on them. Each side is a function that makes one call."""

import asyncio
import time
from contextlib import asynccontextmanager

from langchain_core.tools import tool

from langchain_reach import Reach

TOOLS = {
    "get_order": {"request": "GET /orders/{order_id}", "args": {"order_id": "string"}},
    "refund": {"request": "POST /refunds", "args": {"order_id": "string"}, "key": "order_id"},
}


def shop(urls, store="memory://", clock=None, **keys):
    target = {"protocol": "rest", "endpoint": list(urls), "tools": TOOLS, **keys}
    return Reach.from_config({"targets": {"shop": target}}, store=store, clock=clock)


@asynccontextmanager
async def reach(urls, **options):
    async with shop(urls, **options) as made:

        async def call(name="get_order"):
            return (await made.acall(name, {"order_id": "7"})).ok

        yield call


def stock_tools(client, limiter=None):
    @tool
    async def get_order(order_id: str) -> dict:
        """Look up an order."""
        if limiter:
            await limiter.aacquire()
        return (await client.get(f"/orders/{order_id}")).raise_for_status().json()

    @tool
    async def refund(order_id: str) -> dict:
        """Refund an order."""
        return (await client.post("/refunds", json={"order_id": order_id})).raise_for_status().json()

    return {"get_order": get_order, "refund": refund}


@asynccontextmanager
async def stock(urls, timeout=30, rate_limit=None, store=None):
    """A `@tool` over a shared client under `ToolRetryMiddleware`. It has no place for a second URL or a store."""
    import httpx2
    from langchain.agents.middleware import ToolCallRequest, ToolRetryMiddleware
    from langchain_core.rate_limiters import InMemoryRateLimiter

    middleware, limiter = ToolRetryMiddleware(), None
    if rate_limit:
        rate = rate_limit["amount"] / rate_limit["seconds"]
        limiter = InMemoryRateLimiter(requests_per_second=rate, check_every_n_seconds=0.005)
    async with httpx2.AsyncClient(base_url=urls[0], timeout=timeout, trust_env=False) as client:
        tools = stock_tools(client, limiter)

        async def call(name="get_order"):
            asked = {"type": "tool_call", "id": "1", "name": name, "args": {"order_id": "7"}}
            request = ToolCallRequest(tool_call=asked, tool=tools[name], state={}, runtime=None)
            message = await middleware.awrap_tool_call(request, lambda each: each.tool.ainvoke(each.tool_call))
            return message.status == "success"

        yield call


async def paced(call, calls, seconds, sleep=asyncio.sleep):
    """Start calls evenly, whatever becomes of the earlier ones. Gives whether each worked, and how long it took."""

    async def one(delay):
        await sleep(delay)
        start = time.monotonic()
        return await call(), time.monotonic() - start

    return await asyncio.gather(*(one(n * seconds / calls) for n in range(calls)))


async def in_parallel(call, calls, workers):
    """How many of the calls worked."""
    left = iter(range(calls))

    async def worker():
        return sum([await call() for _ in left])

    return sum(await asyncio.gather(*(worker() for _ in range(workers))))
