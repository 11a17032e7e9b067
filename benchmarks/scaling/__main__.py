"""python -m benchmarks.scaling [GROUP [FEATURE]]

Prints the CPU time of each feature at three sizes, with the default store and audit log. `growth` is the power of the
size by which the time rises from the middle one to the largest: 0 is constant, 1 linear and 2 quadratic.
"""

import asyncio
import contextlib
import gc
import inspect
import math
import statistics
import sys
import tempfile
import time

from benchmarks.quick_server import quick_server
from benchmarks.scaling.cases import SIZES
from langchain_reach import Reach

TOO_STEEP = 1.3


async def cpu_seconds(work):
    """The mean of two to twenty runs after a first. A median would hide the occasional full collection."""
    times = []
    gc.collect()
    gc.freeze()  # or what earlier cases left behind would be scanned at this one's cost
    while len(times) < 3 or (len(times) <= 20 and sum(times[1:]) < 0.5):
        start = time.process_time()
        outcome = work()
        assert await outcome if inspect.isawaitable(outcome) else outcome, "the work failed"
        times.append(time.process_time() - start)
    gc.unfreeze()
    return statistics.mean(times[1:])


async def measure(group, url, feature):
    rows = {}
    for size in SIZES[group]:
        with contextlib.ExitStack() as stack:
            for name, work in group(url, size, lambda config: stack.enter_context(Reach.from_config(config))):
                if feature in name:
                    rows.setdefault(name, []).append(await cpu_seconds(work))
    return rows


async def main(only="", feature=""):
    with quick_server() as url, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for group, sizes in SIZES.items():
            if only not in group.__name__:
                continue
            print(f"\n{group.__name__ + ', ms of CPU':36}", *(f"{size:11,}" for size in sizes), " growth")
            for name, seconds in (await measure(group, url, feature)).items():
                growth = math.log(seconds[2] / seconds[1], sizes[2] / sizes[1])
                mark = "faster than its work" * (growth > TOO_STEEP)
                print(f"{name:36}", *(f"{each * 1e3:11,.1f}" for each in seconds), f"{growth:7.2f}", mark, flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
