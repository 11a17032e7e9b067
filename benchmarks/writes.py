"""Where the time of a write goes, beyond that of a read. A write is claimed and then recorded: two commits.

Each part is the difference between two contenders, or a bare measurement of what a commit needs twice.
"""

import asyncio
import itertools
import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import race
from langchain_reach import Reach
from langchain_reach.runtime.threads import in_thread

CALLS, ROUNDS = 20, 150
LOG_BYTES = 2**22  # about the size at which SQLite starts its log over
PAGE = os.urandom(4096)
numbers = itertools.count()


async def order(number: int) -> dict:
    """Give an order."""
    return {"id": number, "status": "shipped", "cents": 4999}


async def calls(reach, name):
    for _ in range(CALLS):
        (await reach.acall(name, {"number": next(numbers)})).unwrap()


async def twice_a_call(work):
    for _ in range(2 * CALLS):
        await in_thread(work)


def sync_a_page(log):
    os.pwrite(log.fileno(), PAGE, next(numbers) * len(PAGE) % LOG_BYTES)
    getattr(os, "fdatasync", os.fsync)(log.fileno())


async def main(folder, log):
    for _ in range(LOG_BYTES // len(PAGE)):
        log.write(PAGE)
    async with Reach(store="memory://") as memory, Reach(store=folder) as sqlite:
        for reach, effect in itertools.product((memory, sqlite), ("read", "write")):
            reach.add(order, name=effect, effect=effect)
        await calls(sqlite, "write")
        await asyncio.sleep(3)  # a store whose files are this new is checked more closely
        contenders = {
            "read": partial(calls, sqlite, "read"),
            "in memory": partial(calls, memory, "write"),
            "write": partial(calls, sqlite, "write"),
            "hop": partial(twice_a_call, lambda: None),
            "hop and sync": partial(twice_a_call, partial(sync_a_page, log)),
        }
        each = {name: seconds / CALLS * 1e6 for name, seconds in (await race(contenders, ROUNDS)).items()}
    print(f"A read takes {each['read']:,.0f} µs and a write {each['write']:,.0f} µs. Of the difference:")
    for part, time in {
        "the ledger's rules, as with memory://": each["in memory"] - each["read"],
        "two bare syncs of one overwritten page": each["hop and sync"] - each["hop"],
        "two bare trips to another thread": each["hop"],
        "the rest: statements, more pages to sync, checkpoints": each["write"]
        - each["in memory"]
        - each["hop and sync"],
    }.items():
        print(f"    {time:5,.0f} µs  {part}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store, Path(store, "log").open("wb", buffering=0) as file:
        asyncio.run(main(store, file))
