"""Staying up, against real servers."""

import asyncio
import random
import threading
import time
from email.utils import formatdate

import pytest

from benchmarks import outage_sides as sides
from benchmarks.outage_server import Server
from langchain_reach import Caller, Reach
from langchain_reach.core.clock import Clock
from langchain_reach.testing import ManualClock, ScriptedModel
from tests.support.service import Response
from tests.support.traffic import kind, until
from tests.support.ways import answers, ask, build

ORDER = ("get_order", {"order_id": "7"})


@pytest.mark.parametrize(("calls", "seconds", "most"), [(50, 0, 60), (1000, 10, 80)])
async def test_an_outage_adds_almost_no_traffic(calls, seconds, most):
    clock = ManualClock(auto=False)
    with Server("down") as server:
        async with sides.reach([server.url], clock=clock) as call:
            running = set()
            for _ in range(calls):
                running.add(task := asyncio.create_task(call()))
                task.add_done_callback(running.discard)
                if seconds:
                    await asyncio.sleep(0)
                    while len(running) > clock.sleeping:  # time stands still while a request is out
                        await asyncio.sleep(0)
                    clock.advance(seconds / calls)
            while running:
                await until(lambda: len(running) == clock.sleeping)
                clock.advance(0.1)
        assert 5 <= len(server.times()) <= most


class Impatient(Clock):
    async def sleep(self, seconds):
        pass


async def test_reads_succeed_when_one_request_in_five_fails():
    with Server("flaky") as server:
        async with sides.reach([server.url], clock=Impatient()) as call:
            assert await sides.in_parallel(call, 5000, workers=20) >= 0.985 * 5000


async def test_no_read_fails_when_the_preferred_endpoint_is_killed():
    with Server() as preferred, Server() as backup:
        async with sides.reach([preferred.url, backup.url]) as call:
            load = asyncio.create_task(sides.in_parallel(call, 600, workers=20))
            await until(lambda: len(preferred.times()) >= 40)
            preferred.kill()
            assert await load == 600
        assert backup.times()


@pytest.mark.parametrize("mode", ["hang", "stuck"])
async def test_only_the_first_reads_wait_for_an_endpoint_that_hangs(mode):
    with Server(mode) as preferred, Server() as backup:
        async with sides.reach([preferred.url, backup.url], timeout=0.5, clock=ManualClock()) as call:
            assert await sides.in_parallel(call, 200, workers=10) == 200
        assert len(preferred.times()) == 10


@pytest.mark.parametrize("graph", ["node", "middleware"])
async def test_400_calls_in_one_turn_run_eight_at_a_time(graph):
    reach, inside, most, filled = Reach(), set(), [], asyncio.Event()

    @reach.tool(effect="read", concurrency=8)
    async def look(n: int) -> int:
        """Look."""
        inside.add(n)
        most.append(len(inside))
        if len(inside) == 8:
            filled.set()
        await filled.wait()
        await asyncio.sleep(0.001)
        inside.remove(n)
        return n

    model = ScriptedModel([ask(*(("look", {"n": n}) for n in range(400))), "done"])
    state = await build(graph, reach, model).ainvoke({"messages": [("user", "go")]})
    assert [answer.text for answer in answers(state)] == list(map(str, range(400)))
    assert max(most) == 8


async def test_cancelled_calls_leak_no_slot():
    chance, loop = random.Random(1), asyncio.get_running_loop()
    with Server("hang") as server:
        async with sides.reach([server.url], concurrency=4) as call:
            calls = [asyncio.create_task(call()) for _ in range(200)]
            for task in calls:
                loop.call_later(chance.uniform(0, 0.005), task.cancel)
            await asyncio.wait(calls)
            server.set("ok")
            assert await asyncio.wait_for(call(), 10)


async def test_twenty_calls_after_the_pause_make_one_trial(service):
    clock = ManualClock()
    service.on("GET /orders/7", Response(503))
    async with sides.shop([service.url], clock=clock) as reach:
        while (await reach.acall(*ORDER)).attempts:
            pass
        clock.advance(5)
        service.requests.clear()
        await asyncio.gather(*(reach.acall(*ORDER) for _ in range(20)))
    assert len(service.requests) == 1


def test_bad_arguments_and_404s_open_no_breaker(service):
    with sides.shop([service.url]) as reach:
        for _ in range(12):
            assert [kind(reach.call("get_order")), kind(reach.call(*ORDER))] == ["invalid_arguments", "rejected"]
    assert len(service.requests) == 12


@pytest.mark.parametrize("as_date", [False, True])
async def test_nothing_is_sent_during_retry_after(service, as_date):
    clock, times = ManualClock(auto=False), []

    def refuse(_):
        return Response(429, headers={"Retry-After": formatdate(time.time() + 6, usegmt=True) if as_date else "5"})

    service.on("GET /orders/7", refuse, lambda _: times.append(clock.monotonic()) or {})
    async with sides.shop([service.url], clock=clock) as reach:
        calls = [asyncio.create_task(reach.acall(*ORDER))]
        await until(lambda: clock.sleeping)
        calls += [asyncio.create_task(reach.acall(*ORDER)) for _ in range(5)]
        await until(lambda: clock.sleeping == 6)
        assert min(clock.sleeps) > 4.5
        clock.advance(max(clock.sleeps) + 0.001)
        assert all(result.ok for result in await asyncio.gather(*calls))
    assert len(times) == 6
    assert min(times) >= 5


async def test_six_hung_functions_block_no_other_tool():
    reach, released, hung = Reach(defaults={"effect": "read"}), threading.Event(), []
    for n in range(6):
        reach.add(lambda: hung.append(1) or released.wait(60), name=f"hang_{n}", description="Hangs.")
    reach.add(lambda: "here", name="other", description="Answers.")
    calls = asyncio.gather(*(reach.acall(f"hang_{n % 6}") for n in range(60)))
    await until(lambda: len(hung) == 60)
    assert (await asyncio.wait_for(reach.acall("other"), 10)).value == "here"
    released.set()
    await calls


def test_a_header_from_the_caller_makes_limits_per_tenant(service):
    service.on("GET /orders/7", {})
    auth = {"type": "bearer", "token": "{{caller.values.token}}"}
    with sides.shop([service.url], rate_limit="1/hour", auth=auth) as reach:
        callers = [Caller("ann", tenant=name, values={"token": f"token-{name}"}) for name in "aab"]
        assert [kind(reach.call(*ORDER, caller=caller)) for caller in callers] == ["ok", "rate_limited", "ok"]
