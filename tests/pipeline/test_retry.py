import asyncio

from tests.support.traffic import fails, in_turn, kind, together


async def test_a_read_is_retried_twice_with_a_growing_pause(world):
    world.answers["a"] = fails()
    result = await world.reach().acall("get")
    assert (kind(result), result.attempts) == ("unavailable", 3)
    first, second = world.clock.sleeps
    assert 0.3 <= first <= 0.45 < 0.6 <= second <= 0.75
    assert [event["wait"] for event in world.heard("retry")] == world.clock.sleeps
    assert [event["trace_id"] for event in world.heard("failure")] == [result.trace_id]


async def test_a_refusal_is_not_retried(world):
    world.answers["a"] = fails("rejected")
    assert (await world.reach().acall("get")).attempts == 1


async def test_retries_run_out_and_successes_pay_for_more(world):
    reach = world.reach(breaker=False)
    world.answers["a"] = fails()
    await in_turn(reach, 30)
    assert len(world.sent) == 30 + 20
    world.answers["a"] = "well"
    await in_turn(reach, 2)
    world.answers["a"] = fails()
    assert (await reach.acall("get")).attempts == 2


async def test_retries_that_a_breaker_stopped_cost_the_other_tools_nothing(world):
    reach = world.reach()
    world.answers["a"] = fails()
    await together(reach, 50)
    assert (await reach.acall("find")).attempts == 3


async def test_a_pause_past_the_deadline_is_not_waited_for(world):
    reach = world.reach()
    world.answers["a"] = fails("rate_limited", False, 90)
    results = [await reach.acall(name) for name in ("get", "find")]
    assert [(kind(result), result.error.retry_after) for result in results] == [("rate_limited", 90)] * 2
    assert (len(world.sent), world.clock.sleeps) == (1, [])


async def test_a_timestamp_in_retry_after_shuts_a_target_off_for_only_a_day(world):
    reach = world.reach()
    world.answers["a"] = fails("rate_limited", False, 1_700_000_000)
    await reach.acall("get")
    world.answers.clear()
    world.clock.advance(86400)
    assert (await reach.acall("get")).ok


async def test_a_pause_that_ends_while_it_is_looked_at_fails_no_call(world, monkeypatch):
    reach = world.reach(retries=0)
    now = world.clock.now
    monkeypatch.setattr(world.clock, "now", lambda: world.clock.advance(0.001) or now())
    for ticks in range(1, 8):
        world.answers["a"] = fails("rate_limited", False, ticks / 1000)
        await reach.acall("get")
        world.answers.clear()
        assert (await reach.acall("get")).ok


async def test_disabling_a_tool_stops_the_calls_that_wait(world):
    reach = world.reach(concurrency=1)
    gate = world.gate()
    calls = asyncio.create_task(together(reach, 3))
    while not world.sent:
        await asyncio.sleep(0)
    reach.disable("get")
    gate.set()
    assert await calls == ["ok", "unavailable", "unavailable"]
