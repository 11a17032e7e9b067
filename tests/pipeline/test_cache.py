import asyncio
import json
import tracemalloc

import pytest

from langchain_reach import Caller
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.caches import LocalCache
from langchain_reach.testing import ManualClock
from tests.support.traffic import fails, kind, until


async def test_a_result_belongs_to_one_caller_else_one_thread(on_each_store):
    reach = on_each_store.reach(cache=60)
    owners = [{"caller": Caller("ann")}, {"caller": Caller("ann", tenant="north")}, {"thread": "1"}, {"thread": "2"}]
    assert [(await reach.acall("get", **owner)).attempts for owner in owners * 2] == [1] * 4 + [0] * 4
    assert (await reach.acall("get", {"n": 1}, thread="1")).attempts == 1


async def test_a_result_expires(world):
    reach = world.reach(cache=60)
    for seconds in (59, 1, 0):
        await reach.acall("get")
        world.clock.advance(seconds)
    assert world.times == [0, 60]


async def test_changing_a_result_changes_no_other(on_each_store):
    reach = on_each_store.reach(cache=60)
    for _ in range(3):
        assert (await reach.acall("get")).value.pop("from") == "a"


@pytest.mark.parametrize(("answer", "outcome"), [(lambda: "well", "ok"), (fails("rejected"), "rejected")])
async def test_identical_reads_share_one_request_and_only_a_success_is_kept(on_each_store, answer, outcome):
    world = on_each_store
    reach = world.reach(cache=60)

    async def slowly():
        await reach.ahealth(probe=False)  # a trip to the store, behind those of all the other calls
        await asyncio.sleep(0.05)
        return answer()

    world.answers["a"] = slowly
    results = await asyncio.gather(*(reach.acall("get") for _ in range(20)))
    assert (set(map(kind, results)), len(world.sent)) == ({outcome}, 1)
    assert (await reach.acall("get")).attempts == (outcome != "ok")


async def test_a_follower_takes_over_from_a_cancelled_leader(world):
    reach, gate = world.reach(cache=60), world.gate()
    leader, *followers = (asyncio.create_task(reach.acall("get")) for _ in range(4))
    await until(lambda: world.sent)
    leader.cancel()
    await until(lambda: len(world.sent) == 2)
    gate.set()
    assert list(map(kind, await asyncio.gather(*followers))) == ["ok"] * 3
    assert len(world.sent) == 2


async def test_a_follower_gives_up_on_a_leader_that_is_past_its_deadline(world):
    reach, gate = world.reach(cache=60), world.gate()
    leader = asyncio.create_task(reach.acall("get"))
    await until(lambda: world.sent)
    world.answers.clear()
    world.clock.advance(100)
    assert (await asyncio.wait_for(reach.acall("get"), 10)).ok
    gate.set()
    await leader


async def test_a_read_that_follows_a_deferred_one_is_deferred_too(world):
    reach = world.reach(cache=600, rate_limit="1/5min", defer=True)
    world.clock.auto = False
    await reach.acall("find")
    assert kind(await reach.acall("get")) == "pending"
    await until(lambda: world.clock.sleeping)
    assert kind(await asyncio.wait_for(reach.acall("get"), 10)) == "pending"
    world.clock.advance(300)
    await until(lambda: len(world.sent) == 2)


@pytest.mark.parametrize("answer", ["done", fails()])
async def test_a_write_clears_it_even_if_its_outcome_is_unknown(on_each_store, answer):
    reach = on_each_store.reach(cache=60)
    await reach.acall("get")
    on_each_store.answers["a"] = answer
    await reach.acall("put")
    on_each_store.answers.clear()
    assert (await reach.acall("get")).attempts == 1


async def test_a_read_that_began_before_a_write_answers_none_after_it(on_each_store):
    world = on_each_store
    reach, gate = world.reach(cache=60), world.gate()
    early = asyncio.create_task(reach.acall("get"))
    await until(lambda: world.sent)
    world.answers["a"] = "new"
    await reach.acall("put")
    gate.set()
    await early
    assert (await reach.acall("get")).value == "new"


async def test_the_oldest_goes_first_and_an_oversized_reply_pushes_out_nothing():
    cache = LocalCache(1800, ManualClock())
    for key, size in {"old": 1, "kept": 1, "new": 1, "huge": 5000}.items():
        cache.put(key, Reply(key, text="x" * size), 60)
    assert [key for key in ("old", "kept", "new", "huge") if await cache.get(key)] == ["kept", "new"]


def test_expired_replies_give_their_memory_back_and_rows_count_at_their_real_size():
    clock, rows = ManualClock(), [{"id": n, "parcels": [{"id": n}]} for n in range(150)]
    for seconds, most_bytes in ((1, 50_000_000), (3600, 60_000)):
        cache = LocalCache(most_bytes, clock)
        tracemalloc.start()
        for n in range(60):
            cache.put(str(n), Reply(json.loads(text := json.dumps(rows)), text=text), seconds)
            clock.advance(1)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert held < 150_000
