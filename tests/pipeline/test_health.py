"""`health()`, `stats()` and events."""

import os
import resource

import pytest

from langchain_reach import ConfigError, Reach
from tests.support.service import Response
from tests.support.traffic import fails, in_turn, until


@pytest.mark.parametrize(("sick", "status"), [("", "up"), ("a", "degraded"), ("ab", "down")])
def test_health_asks_every_endpoint(world, sick, status):
    world.sick = set(sick)
    shop = world.reach(endpoint=["a", "b"]).health()["shop"]
    assert (shop["status"], shop["ok"]) == (status, status != "down")
    assert "".join(each["endpoint"] for each in shop["endpoints"] if each["error"]) == sick


async def test_one_failed_call_does_not_make_a_target_down(world):
    reach = world.reach(retries=0)
    world.answers["a"] = fails()
    await reach.acall("get")
    assert (await reach.ahealth(probe=False))["shop"]["status"] == "degraded"
    await in_turn(reach, 4)
    reach.disable("put")
    assert (await reach.ahealth())["shop"]["tools"] == {"get": "open", "find": "closed", "put": "disabled"}


def test_health_and_events_hold_no_credential(service):
    service.on("GET /*", Response(503, "bad key hunter2-hunter2"))
    keys = {"auth": {"type": "bearer", "token": "hunter2-hunter2"}, "health": {"path": "/up"}, "retries": 0}
    events = []
    with Reach() as reach:
        urls = [f"{service.url}/a", f"{service.url}/b"]
        reach.add_target("shop", protocol="rest", endpoint=urls, tools={"get": {"request": "GET /x"}}, **keys)
        for name in ("call", "failure", "failover"):
            reach.on(name, events.append)
        reach.call("get")
        seen = repr([events, reach.health()])
    assert "bad key" in seen
    assert "hunter2" not in seen


async def test_stats_count_calls_and_rank_their_times(world):
    reach = world.reach()
    world.answers["a"] = lambda: world.clock.advance(world.sent[-1].args["n"] / 8)
    await in_turn(reach, 100)
    world.answers["a"] = fails()
    await reach.acall("find")
    await reach.acall("no_such_tool")
    stats = reach.stats()
    assert set(stats) == {"get", "find"}
    assert [stats["get"][key] for key in ("calls", "ok", "p50", "p95", "p99")] == [100, 100, 49 / 8, 94 / 8, 98 / 8]
    assert [stats["find"][key] for key in ("failed", "retries", "errors")] == [1, 2, {"unavailable": 1}]


async def test_handlers_may_be_async_and_cannot_fail_a_call(world, caplog):
    reach, heard = world.reach(), []

    async def listen(event):
        heard.append((event.tool, event.target, event.data["result"].ok))

    reach.on("call", lambda _: 1 / 0)
    reach.on("call", listen)
    assert (await reach.acall("get")).ok
    await until(lambda: heard)
    assert heard == [("get", "shop", True)]
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(("name", "handler", "said"), [("failovr", print, "'failover'"), ("call", None, "a function")])
def test_a_wrong_listener_is_refused(name, handler, said):
    with pytest.raises(ConfigError, match=said):
        Reach().on(name, handler)


async def test_open_files_near_the_limit_are_announced(world, monkeypatch):
    reach, heard = world.reach(), []
    reach.on("open_files", heard.append)
    await reach.ahealth()
    limit = len(os.listdir("/dev/fd")) + 1  # noqa: PTH208
    monkeypatch.setattr(resource, "getrlimit", lambda _: (limit, limit))
    await reach.acall("get")
    await until(lambda: heard)
    assert heard[0].data["open"] >= 0.8 * heard[0].data["limit"]
