"""Several workers on one store. Where no process has to die, each `Reach` stands for one."""

import asyncio
import threading

import pytest

from benchmarks import outage_workers
from langchain_reach import Reach
from tests.support.postgres import PostgresServer
from tests.support.traffic import fails, in_turn, kind, together, until


async def flushed(reach):
    """Wait until the store has what this worker has told it."""
    await reach.ahealth(probe=False)


async def test_a_keyed_write_is_sent_once(on_each_store):
    workers = [on_each_store.reach() for _ in range(4)]
    results = await asyncio.gather(*(worker.acall("put", key="refund-7") for worker in workers))
    assert (list(map(kind, results)), len(on_each_store.sent)) == (["ok"] * 4, 1)


async def test_doubt_is_seen_and_settled_by_another_worker(on_each_store):
    world = on_each_store
    one, other = world.reach(), world.reach()
    world.answers["a"] = fails()
    await one.acall("put", thread="t")
    world.answers.clear()
    assert (kind(await other.acall("put", thread="t")), len(world.sent)) == ("outcome_unknown", 1)
    (write,) = await other.aunsettled()
    await other.asettle(write.id, happened=False)
    assert (await one.acall("put", thread="t")).ok


async def test_a_limit_is_shared(on_redis):
    workers = [on_redis.reach(rate_limit="10/hour") for _ in range(4)]
    await asyncio.gather(*(together(worker, 5) for worker in workers))
    assert len(on_redis.sent) == 10


async def test_calls_that_lose_their_share_to_another_worker_wait_and_hold_no_slot(on_redis):
    one, other = (on_redis.reach(concurrency=4, tools={"get": {"rate_limit": "4/10s"}}) for _ in range(2))
    on_redis.clock.auto = False
    await together(one, 4)
    late = asyncio.create_task(together(other, 4))
    await until(lambda: on_redis.clock.sleeping)
    assert (await asyncio.wait_for(other.acall("find"), 10)).ok
    on_redis.clock.advance(11)
    assert await late == ["ok"] * 4
    assert on_redis.times == [0] * 5 + [11] * 4


async def test_a_functions_limit_is_shared_whatever_its_module_is_called(on_redis):
    outcomes = []
    for module in ("__main__", "app"):

        def get() -> str:
            """Get."""

        get.__module__ = module
        async with Reach([get], store=on_redis.store, defaults={"effect": "read", "rate_limit": "1/hour"}) as worker:
            outcomes.append(kind(await worker.acall("get")))
    assert outcomes == ["ok", "rate_limited"]


async def test_a_breaker_is_shared_and_all_workers_make_one_trial(on_redis):
    world = on_redis
    workers = [world.reach(retries=0) for _ in range(5)]
    world.answers["a"] = fails()
    for worker in workers * 2:
        await worker.acall("get")
        await flushed(worker)
    assert len(world.sent) == 5
    world.clock.advance(5)
    await asyncio.gather(*(together(worker, 4) for worker in workers))
    assert len(world.sent) == 6


async def test_a_slow_handler_of_a_breaker_holds_up_no_write(on_redis):
    reach, released = on_redis.reach(retries=0), threading.Event()
    reach.on("breaker", lambda _: released.wait(30))
    on_redis.answers["a"] = fails()
    await in_turn(reach, 5)
    on_redis.answers.clear()
    assert (await asyncio.wait_for(reach.acall("put"), 10)).ok
    released.set()


async def test_retry_after_is_shared(on_redis):
    one, other = on_redis.reach(retries=0), on_redis.reach()
    on_redis.answers["a"] = fails("rate_limited", False, 5)
    await one.acall("get")
    await flushed(one)
    on_redis.answers.clear()
    assert (await other.acall("find")).ok
    assert on_redis.times == [0, 5]


async def test_the_cache_is_shared_and_any_workers_write_clears_it(on_redis):
    one, other, unlike = (on_redis.reach(cache=60, endpoint=place) for place in "aab")
    await one.acall("get")
    await flushed(one)
    assert [(await worker.acall("get")).attempts for worker in (other, unlike)] == [0, 1]
    await other.acall("put")
    assert (await one.acall("get")).attempts == 1


async def test_a_mocked_result_never_reaches_another_worker(on_redis):
    def get() -> str:
        """Get."""
        return "real"

    for keys, value in (({"mock": {"made": "up"}}, {"made": "up"}), ({}, "real")):
        async with Reach(store=on_redis.store) as worker:
            worker.add(get, effect="read", cache=60, **keys)
            assert (await worker.acall("get")).value == value


async def test_a_large_reply_is_cached_outside_redis(on_redis, redis):
    one, other = on_redis.reach(cache=60, max_chars=3_000_000), on_redis.reach()
    on_redis.answers["a"] = "x" * 2_000_000
    assert [(await one.acall("get")).attempts for _ in range(2)] == [1, 0]
    assert not redis.ask("KEYS", "*cache/*")
    on_redis.answers.clear()
    await other.acall("put")
    assert (await one.acall("get")).attempts == 1


@pytest.mark.parametrize("how", ["killed", "frozen"])
async def test_while_redis_is_down_reads_go_on_under_local_limits_and_writes_are_refused(on_redis, redis, how):
    reach = on_redis.reach(tools={"get": {"rate_limit": "3/hour", "cache": 60}})

    async def meanwhile():
        assert await in_turn(reach, 3, thread="t") == ["ok", "ok", "rate_limited"]
        refused = await reach.acall("put")
        assert (kind(refused), refused.attempts) == ("unavailable", 0)
        assert "Redis" in refused.text

    assert (await reach.acall("get")).ok
    if how == "killed":
        redis.kill()
        try:
            await meanwhile()
        finally:
            redis.start()
    else:
        with redis.frozen():
            await meanwhile()
    async with asyncio.timeout(20):
        while not (await reach.acall("put")).ok:
            await asyncio.sleep(0.05)
    assert [request.tool for request in on_redis.sent].count("put") == 1


def test_four_processes_keep_one_limit_and_send_a_keyed_write_once(on_redis):
    seen = outage_workers.share_a_limit("reach", on_redis.store, 2)
    assert seen["writes"] == 1
    assert 0 < seen["average"] <= 1.05 * outage_workers.RATE


def test_a_graph_killed_mid_write_is_resumed_elsewhere_with_one_effect(on_redis):
    with PostgresServer() as postgres:
        effects, told = outage_workers.crash_and_resume("reach", postgres.url, on_redis.store)
    assert effects == 1
    assert "outcome_unknown" in told
