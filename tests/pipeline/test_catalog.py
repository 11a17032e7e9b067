import asyncio
import json
import os
import time
import warnings

import pytest

from langchain_reach import ConfigError, Reach, ReachToolkit, create_team
from langchain_reach.testing import ScriptedModel
from tests.support.traffic import fails, in_turn, kind, until


@pytest.fixture
def save(tmp_path):
    def write(**keys):
        path = tmp_path / "reach.json"
        path.write_text(json.dumps({"targets": {"shop": {"protocol": "fake", "endpoint": "a", **keys}}}))
        return path

    return write


async def test_a_call_in_flight_finishes_before_its_changed_target_is_closed(world, save):
    reach, gate = world.reach(save()), world.gate()
    early = asyncio.create_task(reach.acall("put"))
    await until(lambda: world.sent)
    save(endpoint="b")
    await reach.areload()
    assert (await reach.acall("get")).value == {"from": "b"}
    await asyncio.sleep(0.25)
    old, new = world.connectors
    assert not old.closed
    gate.set()
    assert (await early).ok
    await until(lambda: old.closed)
    assert not new.closed


async def test_closing_just_after_a_reload_closes_the_old_target_too(world, save):
    reach = world.reach(save())
    save(endpoint="b")
    reach.reload()
    reach.close()
    assert [connector.closed for connector in world.connectors] == [True, True]


async def test_an_unchanged_target_keeps_its_connector_and_added_tools_stay(world, save):
    reach = world.reach(save())
    reach.add(lambda: 1, name="one", description="One.", effect="read")
    reach.reload()
    assert (len(world.connectors), (await reach.acall("one")).value) == (1, 1)


async def test_a_reload_resets_no_limit_and_no_switch(world, save):
    reach = world.reach(save(rate_limit="1/hour"))
    await reach.acall("get")
    reach.disable("find")
    save(rate_limit="2/hour")
    reach.reload()
    assert await in_turn(reach, 1, "find") + await in_turn(reach, 2) == ["unavailable", "ok", "rate_limited"]


@pytest.mark.parametrize(
    "keys", [None, {"timeuot": 3}, {"tools": {"gte": {}}}, {"tools": {"get": {"fallback": "put"}}}]
)
async def test_a_bad_file_leaves_the_old_configuration_running(world, save, keys):
    reach = world.reach(save())
    save(endpoint="b", **keys) if keys else save().write_text("{")
    with pytest.raises(ConfigError, match=r"reach\.json"):
        reach.reload()
    assert (await reach.acall("get")).value == {"from": "a"}
    await until(lambda: all(connector.closed for connector in world.connectors[1:]))
    assert not world.connectors[0].closed


async def test_a_target_that_is_down_at_the_start_is_named_and_comes_by_itself(world, caplog):
    world.listing = fails()
    reach = world.reach()
    assert "shop cannot be reached" in caplog.text
    assert "shop could not be loaded" in (await reach.acall("get")).text
    assert (await reach.ahealth())["shop"]["status"] == "down"
    world.listing = lambda: 1 / 0
    assert "ZeroDivisionError" in (await reach.ahealth())["shop"]["error"]
    world.listing = lambda: None
    await until(reach.specs)
    assert (await reach.acall("get")).ok


async def test_it_comes_when_a_closed_reach_is_used_again(world):
    world.listing = fails()
    reach = world.reach()
    await reach.aclose()
    world.listing = lambda: None
    await until(reach.specs)
    assert (await reach.acall("get")).ok


def test_it_comes_in_a_forked_worker_too(world):
    world.listing = fails()
    reach = world.reach()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            world.listing, deadline = lambda: None, time.monotonic() + 10
            while not reach.specs() and time.monotonic() < deadline:
                time.sleep(0.02)
            os._exit(0 if reach.call("get").ok else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


async def test_disable_and_enable_take_a_tool_or_a_target(world):
    reach = world.reach(tools={"find": {"enabled": False}})
    reach.disable("shop")
    assert (kind(await reach.acall("put")), world.sent, reach.unsettled()) == ("unavailable", [], [])
    reach.enable("find")
    assert await in_turn(reach, 1, "find") + await in_turn(reach, 1) == ["ok", "unavailable"]
    with pytest.raises(ConfigError, match="Did you mean 'find'"):
        reach.disable("fnid")


async def test_a_disabled_tool_is_answered_by_its_fallback(world):
    reach = world.reach(tools={"get": {"fallback": "find", "enabled": False}})
    assert (await reach.acall("get")).source == "find"


def test_declaring_a_function_again_leaves_the_other_tools_as_they_are():
    def first() -> str:
        return "first"

    def second() -> str:
        return "second"

    reach = Reach([first, second], defaults={"effect": "read"})
    reach.add(second, fallback="first")
    untouched = reach.specs()[1]
    reach.add(first, timeout=3)
    assert [(spec.name, spec.policy.timeout) for spec in reach.specs()] == [("first", 3), ("second", 30)]
    assert reach.specs()[1] is untouched
    with pytest.raises(ConfigError, match="a read never falls back to a write"):
        reach.add(first, effect="write")
    assert reach.call("first").value == "first"


@pytest.mark.parametrize(
    "use",
    [
        lambda reach: reach.get_tools(),
        lambda reach: reach.middleware(),
        lambda reach: reach.node(),
        lambda reach: reach.call("refund"),
        lambda reach: reach.run([{"id": "a", "tool": "refund"}]),
        lambda reach: ReachToolkit(reach=reach).get_tools(),
        lambda reach: create_team(ScriptedModel([]), reach),
    ],
)
def test_no_way_in_leaves_a_tool_without_a_policy_whose_name_is_misspelt(use):
    with Reach(policies={"refnud": {"approval": True}}) as reach:
        reach.add(lambda: "done", name="refund")
        with pytest.raises(ConfigError, match=r"policies\.refnud.*Did you mean 'refund'"):
            use(reach)
