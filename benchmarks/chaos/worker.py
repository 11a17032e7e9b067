"""The process that is killed. It runs jobs side by side, and takes up those that the last one left."""

import asyncio
import json
import os
import random
import sqlite3
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiosqlite
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from benchmarks.chaos.agents import TRIES, belief, beliefs, follow_up

AT_ONCE = 8
CANCEL_RATE = 0.3  # of async jobs
_NO_SYNC = "PRAGMA synchronous = OFF"  # the process dies, not the machine


@dataclass(frozen=True)
class Job:
    number: int
    way: str
    is_async: bool
    invoices: range


class Worker:
    """`runners` holds a graph for each way in, and the `Reach` itself under `call`."""

    def __init__(self, runners: dict[str, Any], folder: Path, seed: int, pipe: int) -> None:
        self._runners, self._folder, self._seed, self._pipe = runners, folder, seed, pipe
        self._savers: dict[bool, Any] = {}

    async def run(self, jobs: Iterator[Job], started: set[int]) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(8 * AT_ONCE))
        plain = sqlite3.connect(self._folder / "sync.db", check_same_thread=False)
        awaited = await aiosqlite.connect(self._folder / "async.db")
        plain.execute(_NO_SYNC)
        await awaited.execute(_NO_SYNC)
        self._savers = {False: SqliteSaver(plain), True: AsyncSqliteSaver(awaited)}

        async def lane() -> None:
            for job in jobs:
                self._report("started", job)
                self._report("done", job, await self._finish(job, again=job.number in started))

        await asyncio.gather(*(lane() for _ in range(AT_ONCE)))

    async def _finish(self, job: Job, *, again: bool) -> dict[int, str]:
        dice = random.Random(f"{self._seed} {job.number}")
        if job.is_async and not again and dice.random() < CANCEL_RATE:
            try:
                return await asyncio.wait_for(self._attempt(job), dice.uniform(0, 0.2))
            except TimeoutError:
                self._report("cancelled", job)
        return await self._attempt(job)

    async def _attempt(self, job: Job) -> dict[int, str]:
        if job.way == "call":
            told = await asyncio.gather(*(self._call(job, invoice) for invoice in job.invoices))
            return dict(zip(job.invoices, told, strict=True))
        graph = self._runners[job.way].copy({"checkpointer": self._savers[job.is_async]})
        config = {"configurable": {"thread_id": f"job {job.number}"}}
        saved = await _either(job, graph.checkpointer, "get_tuple", config)
        state = await _either(job, graph, "invoke", None if saved else _request(job.invoices), config)
        while left := follow_up(state):
            state = await _either(job, graph, "invoke", _request(left), config)
        return beliefs(state)

    async def _call(self, job: Job, invoice: int) -> str:
        """Outside a graph nothing shows that a job is being run again, so each payment has a key."""
        options = {"thread": f"job {job.number}", "key": f"invoice {invoice}"}
        for _ in range(TRIES):
            result = await _either(job, self._runners["call"], "call", "pay", {"invoice": invoice}, **options)
            if result.ok:
                break
        return belief(result.error and result.error.kind)

    def _report(self, event: str, job: Job, told: Any = None) -> None:
        os.write(self._pipe, json.dumps([event, job.number, told]).encode() + b"\n")


def _request(invoices: Iterable[int]) -> dict[str, Any]:
    return {"messages": [("user", json.dumps(list(invoices)))]}


async def _either(job: Job, thing: Any, method: str, *args: Any, **options: Any) -> Any:
    if job.is_async:
        return await getattr(thing, f"a{method}")(*args, **options)
    return await asyncio.to_thread(getattr(thing, method), *args, **options)
