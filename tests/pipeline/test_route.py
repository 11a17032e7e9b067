import asyncio

import pytest

from tests.support.traffic import fails, in_turn, kind, together, until


async def probed(reach):
    """Make a call, which starts the probe that is due, and wait until that has passed."""
    await reach.acall("get")
    async with asyncio.timeout(20):
        while not (await reach.ahealth(probe=False))["shop"]["endpoints"][0]["ok"]:
            await asyncio.sleep(0.002)


async def test_traffic_moves_at_no_cost_and_comes_back_after_a_probe(world):
    reach = world.reach(endpoint=["a", "b"], retries=0)
    world.answers["a"] = fails()
    assert await in_turn(reach, 3) == ["ok"] * 3
    assert (world.places, world.clock.sleeps) == ("abbb", [])
    world.answers.clear()
    world.clock.advance(1)
    await probed(reach)
    assert (await reach.acall("get")).value == {"from": "a"}
    assert world.heard("failover") == [{"from": "a", "to": "b", "reason": "It said unavailable."}]


async def test_a_failed_probe_moves_traffic_before_any_call_fails(world):
    world.sick.add("a")
    reach = world.reach(endpoint=["a", "b"], health={"every": 30})
    reach.warm()
    async with asyncio.timeout(20):
        while (await reach.ahealth(probe=False))["shop"]["status"] == "up":
            await asyncio.sleep(0.002)
    await in_turn(reach, 2)
    assert (world.places, len(world.heard("failover"))) == ("bb", 1)


async def test_an_endpoint_that_hung_and_passes_probes_gets_one_call_until_it_answers(world):
    reach = world.reach(endpoint=["a", "b"])
    world.answers["a"] = fails("timeout")
    await reach.acall("get")
    await reach.ahealth()
    world.sent.clear()
    gate = world.gate()
    calls = asyncio.create_task(together(reach, 5))
    await until(lambda: len(world.sent) == 5)
    gate.set()
    await calls
    await together(reach, 3)
    assert world.places == "abbbbaaa"


async def test_a_slip_of_the_backup_sends_no_call_to_the_endpoint_that_hangs(world):
    reach = world.reach(endpoint=["a", "b"])
    world.answers["a"], world.sick = fails("timeout"), {"a"}
    await reach.acall("get")
    script = iter([fails(), lambda: "well"])
    world.answers["b"] = lambda: next(script)()
    assert (await reach.acall("get")).ok
    assert world.places == "abbb"


@pytest.mark.parametrize(("sent", "places", "outcome"), [(False, "ab", "ok"), (True, "a", "outcome_unknown")])
async def test_a_write_moves_only_if_it_surely_was_not_carried_out(world, sent, places, outcome):
    world.answers["a"] = fails(sent=sent)
    assert kind(await world.reach(endpoint=["a", "b"]).acall("put")) == outcome
    assert (world.places, len(world.heard("unknown_write"))) == (places, int(sent))


async def test_an_idempotent_write_in_doubt_stays_with_its_endpoint(world):
    world.answers["a"] = fails()
    await world.reach(endpoint=["a", "b"], tools={"put": {"effect": "idempotent"}}).acall("put")
    assert world.places == "aaa"


@pytest.mark.parametrize(("failure", "times"), [("unavailable", [0, 0]), ("rate_limited", [0, 9])])
async def test_a_quota_pauses_every_endpoint_and_an_outage_only_its_own(world, failure, times):
    script = iter([fails(failure, False, 9), lambda: "well"])
    world.answers["a"] = lambda: next(script)()
    assert (await world.reach(endpoint=["a", "b"]).acall("get")).ok
    assert world.times == times
