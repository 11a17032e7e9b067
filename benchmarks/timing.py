"""Timing several contenders side by side."""

import inspect
import statistics
import time


async def race(contenders, rounds=21):
    """Median seconds of each. They take turns, so that a busy moment on the machine falls on all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            start = time.perf_counter()
            if inspect.isawaitable(rest := work()):
                await rest
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}  # the first round warms up


def with_records(reach, work):
    """The work, and the writing of its audit records, which would otherwise fall in a peer's turn or in none."""

    async def whole():
        if inspect.isawaitable(rest := work()):
            await rest
        reach.log(limit=1)

    return whole


def report(title, seconds, per=1, targets=None):
    """Print the time of one of `per` operations, and how many times as fast `reach` is as each peer."""
    print(f"{title}: reach {seconds['reach'] / per * 1e6:,.0f} µs")
    for name, peer in seconds.items():
        if name != "reach":
            target = f" (target {targets[name]}x)" if name in (targets or {}) else ""
            print(f"    {name}: {peer / per * 1e6:,.0f} µs, so {peer / seconds['reach']:.2f}x{target}", flush=True)
