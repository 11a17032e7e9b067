"""Run with `python -m benchmarks.chaos`. Exits with 1 if a promise about writes is broken.

The seed fixes the faults, the cancellations and the jobs after which the worker is killed. What is in flight at that
moment depends on timing, so counts differ a little between runs.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.chaos import agents
from benchmarks.chaos.bank import Bank
from benchmarks.chaos.worker import Job, Worker
from langchain_reach import Reach

PER_JOB = 4
BROKEN = ("duplicates", "false successes", "false failures")
COLUMNS = ("writes", "kills", "cancelled", "faults", *BROKEN, "unknown", "once and known")


def fork(work: Callable[[], Coroutine[Any, Any, None]]) -> int:
    """Run in a child, which has this process's imports and graphs."""
    if pid := os.fork():
        return pid
    try:
        asyncio.new_event_loop().run_until_complete(work())
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def end(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def work_through(jobs: list[Job], worker: Callable[[int], Worker], kills: int, seed: int) -> tuple[Any, Counter[str]]:
    """Run every job to its end. Gives what each invoice's payer was last told, and counts of what befell them."""
    dice, counts, told, started = random.Random(seed), Counter[str](), dict[int, str](), set[int]()
    left = {job.number: job for job in jobs}
    moments = sorted(dice.sample(range(len(jobs) // 10, len(jobs)), kills))  # as numbers of jobs left
    while left:
        reading, writing = os.pipe()
        pid = fork(partial(worker(writing).run, iter(left.values()), started))
        os.close(writing)
        status = None
        with os.fdopen(reading) as lines:
            for event, number, outcome in map(json.loads, lines):
                started.add(number)
                counts[event] += 1
                if event == "done":
                    told |= {int(invoice): belief for invoice, belief in outcome.items()}
                    del left[number]
                if status is None and event == "done" and moments and len(left) <= moments[-1]:
                    moments.pop()
                    time.sleep(dice.uniform(0, 0.03))
                    status = end(pid)
        status = end(pid) if status is None else status
        if status > 0:
            raise RuntimeError("The worker failed.")
        counts["kills"] += bool(left)
    return told, counts


def run_side(side: str, writes: int, kills: int, seed: int) -> dict[str, int]:
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener, tempfile.TemporaryDirectory() as top:
        url, folder = f"http://127.0.0.1:{listener.getsockname()[1]}", Path(top)
        bank = fork(partial(Bank(seed).serve, listener))
        try:
            if side == "stock":
                runners = {"stock": agents.stock_agent(url)}
            else:
                reach = agents.payments(url, folder, header=side == "reach + header")
                runners = {"call": reach, **agents.graphs(reach)}
            ways = [(way, is_async) for way in runners for is_async in (False, True)]
            numbers = range(writes // PER_JOB)
            jobs = [Job(n, *ways[n % len(ways)], range(n * PER_JOB, (n + 1) * PER_JOB)) for n in numbers]
            gc.freeze()  # or each worker's first collection copies all that it inherited
            told, counts = work_through(jobs, partial(Worker, runners, folder, seed), kills, seed)
            books = httpx.get(url, trust_env=False, timeout=30).json()
        finally:
            end(bank)
    return judge(jobs, told, books) | {"kills": counts["kills"], "cancelled": counts["cancelled"]}


def judge(jobs: list[Job], told: dict[int, str], books: dict[str, Any]) -> dict[str, int]:
    """Compare what the agents believe with what the service did."""
    pairs = [(told[each], books["effects"].get(str(each), 0)) for job in jobs for each in job.invoices]
    for job in jobs:
        for each in job.invoices:
            effects = books["effects"].get(str(each), 0)
            if job.way != "stock" and effects not in {"ok": (1,), "failed": (0,), "unknown": (0, 1)}[told[each]]:
                print(f"Invoice {each} of {job}: {told[each]}, with {effects} effects", file=sys.stderr)
    return {
        "writes": len(pairs),
        "faults": sum(count for fault, count in books["faults"].items() if fault != "none"),
        "duplicates": sum(effects > 1 for _, effects in pairs),
        "false successes": pairs.count(("ok", 0)),
        "false failures": sum(belief == "failed" and effects > 0 for belief, effects in pairs),
        "unknown": sum(belief == "unknown" for belief, _ in pairs),
        "once and known": pairs.count(("ok", 1)),
    }


def import_what_calls_need() -> None:
    """One refused call loads the HTTP client, so that no worker has to."""
    with socket.socket() as closed, Reach(store="memory://") as reach:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        reach.add_target("x", protocol="rest", endpoint=url, retries=0, tools={"x": {"request": "POST /"}})
        asyncio.run(reach.acall("x"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=10_000, help="for each side of Reach; the stock agent gets 1/5")
    parser.add_argument("--kills", type=int, default=110)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="print one JSON object a side")
    options = parser.parse_args()
    import_what_calls_need()
    if not options.json:
        print(" " * 14, *COLUMNS, sep="  ", flush=True)
    kept = True
    for side, share in (("reach", 1), ("reach + header", 1), ("stock", 5)):
        row = run_side(side, options.writes // share, options.kills // share, options.seed)
        text = "  ".join([f"{side:14}", *(f"{row[name]:{len(name)},}" for name in COLUMNS)])
        print(json.dumps({"side": side, **row}) if options.json else text, flush=True)
        kept &= side == "stock" or not any(row[name] for name in BROKEN)
        kept &= side != "reach + header" or row["once and known"] >= 0.99 * row["writes"]
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main())
