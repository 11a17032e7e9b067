"""What a failing system gets, and what its callers get, beside the stock stack. Name scenarios to run only those."""

import asyncio
import sys
import tempfile
import time

from benchmarks import outage_sides as sides
from benchmarks import outage_workers as workers
from benchmarks.outage_server import Server
from tests.support.postgres import PostgresServer
from tests.support.redis import RedisServer

TIMEOUT = 2


async def down(side, calls, seconds):
    with Server("down") as server:
        async with getattr(sides, side)([server.url]) as call:
            await sides.paced(call, calls, seconds)
        return f"{len(server.times())} requests"


async def flaky(side):
    with Server("flaky") as server:
        async with getattr(sides, side)([server.url]) as call:
            worked = await sides.in_parallel(call, 5000, workers=100)
        return f"{worked / 5000:.2%} succeed, with {len(server.times())} requests"


async def lose_preferred(side, how):
    with Server() as preferred, Server() as backup:
        async with getattr(sides, side)([preferred.url, backup.url], timeout=TIMEOUT) as call:
            load = asyncio.create_task(sides.paced(call, 800, 8))
            await asyncio.sleep(1)
            lost = time.time()
            preferred.kill() if how == "killed" else preferred.set(how)
            outcomes = await load
        moved = f"moves in {times[0] - lost:.3f} s" if (times := backup.times()) else "never moves"
        failed, slow = sum(not ok for ok, _ in outcomes), sum(took >= TIMEOUT for _, took in outcomes)
        return f"{failed} of 800 fail, {slow} take {TIMEOUT} s or more, traffic {moved}"


async def shared_limit(side):
    with RedisServer() as redis:
        seen = workers.share_a_limit(side, redis.url, 5)
    return "{busiest} reads in the busiest second and {average:.1f} on average; {writes} writes".format(**seen)


async def crash(side):
    with PostgresServer() as postgres, tempfile.TemporaryDirectory() as store:
        return f"{workers.crash_and_resume(side, postgres.url, store)[0]} effects"


SCENARIOS = {
    "burst": ("Down, 50 calls at once (target: at most 60 requests)", down, 50, 0),
    "steady": ("Down, 1,000 calls in 10 s (target: at most 80 requests)", down, 1000, 10),
    "flaky": ("20% of requests fail, 5,000 reads (target: 98.5%)", flaky),
    "killed": ("Preferred endpoint killed, 100 reads a second (target: none fails, 1 s)", lose_preferred, "killed"),
    "hang": (f"It hangs instead, with a timeout of {TIMEOUT} s", lose_preferred, "hang"),
    "stuck": ("It hangs, but passes its probes", lose_preferred, "stuck"),
    "workers": (f"Four processes, {workers.RATE}/second and a keyed write (target: within 5%, 1 write)", shared_limit),
    "crash": ("Killed mid-write and resumed from PostgreSQL (target: 1 effect)", crash),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        title, scenario, *arguments = SCENARIOS[name]
        print(title)
        for side in ("reach", "stock"):
            print(f"    {side}: {asyncio.run(scenario(side, *arguments))}", flush=True)
