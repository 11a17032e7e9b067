import asyncio

from langchain_reach.testing import ScriptedModel
from tests.support.traffic import fails, in_turn, kind, together, until
from tests.support.ways import build


async def shown(reach):
    model = ScriptedModel(["done"])
    await build("middleware", reach, model).ainvoke({"messages": [("user", "go")]})
    return model.requests[0].tool_names


async def test_a_dead_tool_leaves_the_models_list_and_comes_back(on_each_store):
    world = on_each_store
    reach = world.reach()
    world.answers["a"] = fails()
    await in_turn(reach, 4)
    assert "get" in await shown(reach)  # twelve requests, but four calls
    await reach.acall("get")
    refused = await reach.acall("get")
    assert (kind(refused), refused.attempts, refused.error.retry_after) == ("unavailable", 0, 5)
    assert {"get", "find"} & set(await shown(reach)) == {"find"}
    world.clock.advance(5)
    world.answers.clear()
    assert "get" in await shown(reach)
    assert await in_turn(reach, 2) == ["ok", "ok"]
    await until(lambda: len(world.heard("breaker")) == 2)
    assert [event["state"] for event in world.heard("breaker")] == ["open", "closed"]


async def test_a_dead_tool_with_a_working_fallback_stays_on_the_list(world):
    reach = world.reach(retries=0, tools={"get": {"fallback": "find"}})
    world.answers["a"] = lambda: fails()() if world.sent[-1].tool == "get" else "well"
    assert await in_turn(reach, 7) == ["ok"] * 7
    assert len(world.sent) == 7 + 5
    assert "get" in await shown(reach)


async def test_a_failed_trial_is_not_retried_and_doubles_the_pause(world):
    reach = world.reach()
    world.answers["a"] = fails()
    await in_turn(reach, 5)
    world.clock.advance(5)
    trial = await reach.acall("get")
    assert (trial.attempts, trial.elapsed) == (1, 0)
    assert (await reach.acall("get")).error.retry_after == 10


async def test_a_cancelled_trial_leaves_its_place_to_the_next_call(on_each_store):
    world = on_each_store
    reach = world.reach(retries=0)
    world.answers["a"] = fails()
    await in_turn(reach, 5)
    world.clock.advance(5)
    gate = world.gate()
    trial = asyncio.create_task(reach.acall("get"))
    await until(lambda: len(world.sent) == 6)
    trial.cancel()
    await asyncio.wait([trial])
    gate.set()
    assert (await reach.acall("get")).ok


async def test_time_lost_in_our_own_queue_opens_no_breaker(world):
    reach = world.reach(concurrency=5, retries=0)

    async def answer():
        if len(world.sent) > 5:
            fails("timeout")()  # the one second that was left of the deadline
        await world.clock.sleep(59)

    world.answers["a"] = answer
    assert await together(reach, 10) == ["ok"] * 5 + ["timeout"] * 5
    assert world.heard("breaker") == []


async def test_every_success_counts_towards_the_ratio(on_each_store):
    world = on_each_store
    reach = world.reach(retries=0)
    await in_turn(reach, 30)
    for answer in [fails(), "well"] * 8:
        world.answers["a"] = answer
        assert (await reach.acall("get")).attempts == 1
