"""A REST call with default settings, beside a `@tool` over a shared client with no protection."""

import asyncio
import itertools
import tempfile

import aiohttp
import httpx2
from langchain_core.tools import tool

from benchmarks.quick_server import quick_server
from benchmarks.timing import race, report, with_records
from langchain_reach import Reach

KEY = {"X-Key": "benchmark-key"}
TOOLS = {
    "get_order": {"request": "GET /orders/{order_id}", "args": {"order_id": "string"}},
    "refund": {"request": "POST /refunds", "args": {"order_id": "string"}},
}
numbers = itertools.count()


def one_call(name):
    return {"type": "tool_call", "id": "1", "name": name, "args": {"order_id": str(next(numbers))}}


def in_parallel(made, workers, calls):
    async def worker():
        for _ in range(calls // workers):
            assert (await made.ainvoke(one_call(made.name))).status == "success"

    return lambda: asyncio.gather(*(worker() for _ in range(workers)))


def in_turn(made, calls):
    def work():
        for _ in range(calls):
            assert made.invoke(one_call(made.name)).status == "success"

    return work


def stock_tools(client, session, sync_client):
    @tool
    async def by_httpx2(order_id: str) -> dict:
        """Look up an order."""
        return (await client.get(f"/orders/{order_id}")).raise_for_status().json()

    @tool
    async def by_aiohttp(order_id: str) -> dict:
        """Look up an order."""
        async with session.get(f"/orders/{order_id}", raise_for_status=True) as response:
            return await response.json()

    @tool
    def by_sync_httpx2(order_id: str) -> dict:
        """Look up an order."""
        return sync_client.get(f"/orders/{order_id}").raise_for_status().json()

    return by_httpx2, by_aiohttp, by_sync_httpx2


async def compare(reach, stock):
    read, write, _ = reach.get_tools()
    peers = {"reach": read, "httpx2": stock[0], "aiohttp": stock[1]}
    for title, workers, calls, targets in (
        ("ainvoke, 50 at once", 50, 500, {"httpx2": 2, "aiohttp": 1}),
        ("ainvoke, one at a time", 1, 100, {"httpx2": 1.5}),
    ):
        sides = {name: in_parallel(made, workers, calls) for name, made in peers.items()}
        seconds = await race(sides | {"reach": with_records(reach, sides["reach"])})
        report(f"Read, {title}", seconds, calls, targets)
    seconds = await race({"reach": with_records(reach, in_turn(read, 100)), "httpx2": in_turn(stock[2], 100)})
    report("Read, invoke", seconds, 100, {"httpx2": 1})
    for workers in (1, 50):
        both = {"reach": in_parallel(write, workers, 100), "its own read": in_parallel(read, workers, 100)}
        report(f"Write with its ledger entry, {workers} at once", await race(both, 9), 100)


async def main(url, folder):
    async with (
        Reach(store=folder) as reach,
        httpx2.AsyncClient(base_url=url, headers=KEY) as client,
        aiohttp.ClientSession(url, headers=KEY) as session,
    ):
        auth = {"type": "api_key", "header": "X-Key", "value": KEY["X-Key"]}
        reach.add_target("shop", protocol="rest", endpoint=url, auth=auth, tools=TOOLS)
        with httpx2.Client(base_url=url, headers=KEY) as sync_client:
            await compare(reach, stock_tools(client, session, sync_client))


if __name__ == "__main__":
    with quick_server() as address, tempfile.TemporaryDirectory() as store:
        asyncio.run(main(address, store))
