import asyncio

import pytest

from langchain_reach import Caller
from tests.support.traffic import fails, in_turn, kind, together, until


async def test_calls_wait_for_a_rate_limit_in_the_order_they_came(on_each_store):
    world = on_each_store
    assert await together(world.reach(rate_limit="2/10s"), 6) == ["ok"] * 6
    assert [request.args["n"] for request in world.sent] == list(range(6))
    assert 20 <= world.clock.monotonic() <= 20.21  # a shared window is 0.1 s longer


async def test_both_limits_hold_and_cheap_calls_do_not_starve_a_dear_one(world):
    reach = world.reach(rate_limit="3/s", cost_limit="10/10s", tools={"find": {"cost": 8}})
    names = ["get"] * 4 + ["find"] + ["get"] * 3
    await asyncio.gather(*map(reach.acall, names))
    assert [request.tool for request in world.sent] == names
    assert world.times == [0, 0, 0, 1, 10, 10, 11, 20]


async def test_a_tools_own_limit_holds_up_no_other_tool(world):
    reach = world.reach(rate_limit="10/s", tools={"get": {"rate_limit": "1/20s"}})
    await asyncio.gather(*map(reach.acall, ["get", "get", "find"]))
    assert [(request.tool, request.at) for request in world.sent] == [("get", 0), ("find", 0), ("get", 20)]


async def test_a_call_that_cannot_make_its_deadline_is_refused_at_once(world):
    reach = world.reach(rate_limit="1/40s")
    results = await asyncio.gather(*(reach.acall("get") for _ in range(3)))
    assert list(map(kind, results)) == ["ok", "ok", "rate_limited"]
    assert (results[2].elapsed, results[2].error.retry_after) == (0, 80)


async def test_retries_count_against_the_limit(world):
    world.answers["a"] = fails()
    await world.reach(rate_limit="1/10s").acall("get")
    assert world.times == [0, 10, 20]


async def test_calls_that_meet_a_pause_use_none_of_the_limit(world):
    reach = world.reach(rate_limit="4/hour", concurrency=1, retries=0)

    async def answer():
        world.answers.clear()
        await world.clock.sleep(1)
        fails("rate_limited", False, 5)()

    world.answers["a"] = answer
    assert await together(reach, 4) == ["rate_limited", "ok", "ok", "ok"]


async def test_a_cancelled_waiter_gives_up_its_place(world):
    reach = world.reach(rate_limit="1/10s")
    world.clock.auto = False
    calls = [asyncio.create_task(reach.acall("get")) for _ in range(3)]
    await until(lambda: world.clock.sleeping)
    calls[1].cancel()
    world.clock.auto = True
    await asyncio.wait(calls)
    assert world.times == [0, 10]


async def test_a_deferred_read_does_not_wait_behind_another_tool(world):
    reach = world.reach(cost_limit="10/30s", tools={"find": {"cost": 8}, "get": {"defer": True}})
    world.clock.auto = False
    dear = asyncio.create_task(together(reach, 2, "find"))
    await until(lambda: world.clock.sleeping)
    assert kind(await asyncio.wait_for(reach.acall("get"), 10)) == "pending"
    world.clock.advance(30)
    await dear
    await until(lambda: len(world.sent) == 3)


@pytest.mark.parametrize(("endpoint", "other"), [("per-caller", "ok"), ("a", "rate_limited")])
@pytest.mark.parametrize("cause", ["limit", "pause"])
async def test_tenants_are_limited_apart_only_with_credentials_of_their_own(on_each_store, endpoint, other, cause):
    world = on_each_store
    reach = world.reach(endpoint=endpoint, rate_limit="1/hour" if cause == "limit" else None)
    if cause == "pause":
        world.answers[endpoint] = fails("rate_limited", False, 600)
    await reach.acall("get", caller=Caller("ann", tenant="north"))
    world.answers.clear()
    assert await in_turn(reach, 1, caller=Caller("bob", tenant="north")) == ["rate_limited"]
    assert await in_turn(reach, 1, caller=Caller("cy", tenant="south")) == [other]
