"""python -m benchmarks.soak [CALLS [ROUND]]

Each round has sync callers on threads of their own, async callers on a loop that lasts, and async callers on a loop
that ends with the round. Exits with 1 if anything leaked. It reads /proc, and so needs Linux.
"""

import asyncio
import contextlib
import gc
import logging
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.quick_server import quick_server
from benchmarks.soak.load import Load, build
from langchain_reach.runtime import background

MOST_MB = 300
SYNC_CALLERS, ASYNC_CALLERS = 8, 16


def held():
    """What must end where it began."""
    gc.collect()
    tasks = sum(issubclass(type(each), asyncio.Task) and not each.done() for each in gc.get_objects())
    return Counter(files=len(list(Path("/proc/self/fd").iterdir())), threads=threading.active_count(), tasks=tasks)


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


async def one_round(load, size):
    each = max(size // (SYNC_CALLERS + 2 * ASYNC_CALLERS), 1)

    async def async_callers():
        await asyncio.gather(*(load.awork(each) for _ in range(ASYNC_CALLERS)))

    with ThreadPoolExecutor(SYNC_CALLERS + 1) as pool:
        others = [pool.submit(load.work, each) for _ in range(SYNC_CALLERS)]
        others.append(pool.submit(asyncio.run, async_callers()))
        await asyncio.gather(async_callers(), *map(asyncio.wrap_future, others))
    load.model.requests.clear()


async def rounds(load, calls, size):
    """The memory and the number of objects after each round."""
    samples = []
    async with load.reach:
        while (done := load.calls()) < calls:
            await one_round(load, size)
            now = held()
            samples.append((megabytes(), len(gc.get_objects())))
            print(
                f"{load.calls():9,} calls {samples[-1][0]:5.0f} MB {samples[-1][1]:9,} objects {dict(now)}", flush=True
            )
    errors = sum((Counter(tool["errors"]) for tool in load.reach.stats().values()), Counter())
    print(f"{done:,} calls, {load.cancelled:,} pieces of work cancelled, {time.process_time():.0f} s of CPU: {errors}")
    return samples


def left_over(before):
    """Idle worker threads stay for a few seconds."""
    end = time.monotonic() + 30
    while (extra := held() - before) and time.monotonic() < end:
        time.sleep(0.5)
    return extra


def growth(samples):
    """From the third quarter of the run to the last. Before that, caches are filling."""
    quarter = max(len(samples) // 4, 1)
    return statistics.median(samples[-quarter:]) - statistics.median(samples[-2 * quarter : -quarter] or samples)


def main(calls=500_000, size=10_000):
    logging.getLogger("langchain_reach").setLevel(logging.ERROR)
    with (
        quick_server("benchmarks.soak.server") as url,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        background.run(asyncio.sleep(0))  # the one loop that a process keeps for its sync callers
        before = held()
        memory, objects = zip(*asyncio.run(rounds(Load(build(url)), calls, size)), strict=True)
        extra = left_over(before)
        disk = sum(path.stat().st_size for path in Path().rglob("*")) / 1e6
    # Not getrusage, whose peak starts at that of the process which started this one.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(f"At the start {dict(before)}; more at the end: {dict(extra) or 'none'}. On disk {disk:.0f} MB.")
    print(f"Peak {peak:.0f} MB. In the last quarter {growth(memory):+.1f} MB and {growth(objects):+,.0f} objects.")
    return bool(extra) or peak > MOST_MB or growth(memory) > 0.05 * peak


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
