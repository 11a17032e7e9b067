"""A step waits for a pending answer until its deadline."""

import asyncio

import pytest

from langchain_reach import create_team
from langchain_reach.testing import ScriptedModel
from tests.support import needs
from tests.support.agents import until
from tests.support.plans import Desk, ask, plan, step

needs.library("a2a")
from tests.support.a2a_server import A2aServer  # noqa: E402

SEAT = step("s1", "hold", seat="1A")


@pytest.fixture
def server():
    with A2aServer(seconds=0.6) as running:
        yield running


@pytest.fixture
def desk(server):
    with Desk() as made:
        tools = {"slow": {"deadline": 0.6}}
        made.reach.add_target("clerk", protocol="agent", endpoint=server.url, timeout=0.4, tools=tools)
        yield made


def test_deferred_reads_are_waited_for():
    with Desk(get_stock={"defer": True, "rate_limit": "2/second"}) as desk:
        outcome = desk.reach.run([step("s", "get_stock", sku="{{item}}") | {"for_each": ["A", "B", "C"]}])
        assert outcome.results["s"].unwrap() == [{"quantity": 42}] * 3


@pytest.mark.parametrize("team", [False, True])
def test_a_long_write_is_waited_for_and_its_twin_is_another_write(desk, server, team):
    twice = step("s1", "slow_add", task="{{item}}") | {"for_each": ["one", "one"]}
    steps = plan(twice, step("s2", "notify", text="{{s1.1}}"))
    if team:
        create_team(ScriptedModel([steps, "Done."]), desk.reach, reviewer=False).invoke(ask("Go"))
    else:
        desk.reach.run(steps, thread="t")
    assert (desk.calls, server.effects, desk.reach.unsettled()) == ([("notify", "one")], 2, [])


def test_a_late_refusal_undoes_the_plan(desk):
    outcome = desk.reach.run(plan(SEAT, step("s2", "slow_refuse", task="x"), atomic=True))
    assert (outcome.results["s2"].error.kind, outcome.undone, desk.reach.unsettled()) == ("rejected", ["s1"], [])


def test_past_the_deadline_nothing_is_undone_and_the_answer_still_settles_the_write(desk, server):
    server.seconds = 60
    outcome = desk.reach.run(plan(SEAT, step("s2", "slow", task="x"), atomic=True))
    assert (outcome.results["s2"].error.kind, desk.names, len(desk.reach.unsettled())) == ("pending", ["hold"], 1)
    server.release()
    until(lambda: not desk.reach.unsettled())


async def test_a_plan_that_is_cancelled_while_it_waits_leaves_the_write_in_doubt(desk, server):
    server.seconds = 60
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(desk.reach.arun([step("s1", "slow_add", task="x")]), 1)
    assert not (await desk.reach.acall("slow_add", {"task": "x"})).ok
    assert (server.effects, len(await desk.reach.aunsettled())) == (1, 1)
