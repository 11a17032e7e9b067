"""Failures that people have met with writes and permissions, through every way in."""

import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from langchain_reach import Caller, Reach, create_team
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.service import DROP, HANG, Response, Service
from tests.support.ways import Way, answers
from tests.support.writes import GO, PAID, PAY, bank, exit_code, forked, on_thread, once_a_run, until

ANN = {"to": "ann"}
SPARE = {"spare": {"request": "POST /spare", "args": {"to": "string"}}}
THREAD = on_thread()


def test_a_refund_that_is_stored_and_then_dropped_is_one_refund_in_doubt(way, service):
    service.on(PAY, DROP, PAID).on("POST /spare", PAID)
    with bank(service.url, others=SPARE, fallback="spare") as reach:
        assert way.call(reach, "pay", ANN).kind == "outcome_unknown"
    assert len(service.requests) == 1


def test_a_slow_export_that_the_model_repeats_is_one_export(way):
    release, exports = threading.Event(), []

    def create_export(name: str):
        exports.append(name)
        release.wait(20)
        return "ready"

    with Reach([create_export], defaults={"timeout": 0.15}) as reach:
        outcomes = [way.call(reach, "create_export", {"name": "q3"}, thread="t") for _ in range(2)]
        release.set()
        until(lambda: not reach.unsettled())
        outcomes.append(way.call(reach, "create_export", {"name": "q3"}, thread="t"))
    assert [outcome.kind for outcome in outcomes] == ["outcome_unknown", "outcome_unknown", "ok"]
    assert exports == ["q3"]


def test_a_pause_for_approval_is_no_failure(graph_way, service):
    service.on("POST /*", PAID)
    events = []
    with bank(service.url, others=SPARE, approval=True, fallback="spare", breaker={"failures": 1}) as reach:
        for name in ("retry", "failure", "breaker", "failover", "unknown_write"):
            reach.on(name, events.append)
        graph = graph_way.graph(reach, once_a_run(tool_call("pay", ANN)), InMemorySaver())
        assert len(graph_way.run(graph, GO, THREAD)["__interrupt__"]) == 1
        assert service.requests == []
        assert "__interrupt__" not in graph_way.run(graph, Command(resume={"type": "approve"}), THREAD)
    assert ([request.path for request in service.requests], events) == (["/pay"], [])


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("pay", {"to": "ann", "cents": -5}, "invalid_arguments"),
        ("purge", ANN, "denied"),
        ("left_out", ANN, "unknown_tool"),
        ("spare", ANN, "asks again"),
        ("pay", {"to": "bob"}, "ok"),
    ],
)
def test_an_edited_call_is_checked_anew(graph_way, service, name, args, expected):
    service.on("POST /*", PAID)
    tool = SPARE["spare"]
    others = {"spare": tool | {"approval": True}, "purge": tool | {"scopes": "admin"}, "left_out": tool}
    with bank(service.url, others=others, approval=True) as reach:
        model = once_a_run(tool_call("pay", ANN))
        graph = graph_way.graph(reach, model, InMemorySaver(), only=["pay", "spare", "purge"])
        graph_way.run(graph, GO, THREAD)
        edit = {"type": "edit", "edited_action": {"name": name, "args": args}}
        state = graph_way.run(graph, Command(resume=edit), THREAD)
    assert ("asks again" if "__interrupt__" in state else answers(state)[0].kind) == expected
    assert [request.json for request in service.requests] == [args] * (expected == "ok")


def test_a_person_who_declines_is_asked_once_in_that_run(graph_way, service):
    def insist(request):
        refusals = sum(isinstance(message, ToolMessage) for message in request.messages)
        return tool_call("pay", ANN) if refusals < 6 or request.messages[-1].type == "human" else "done"

    with bank(service.url, approval=True) as reach:
        graph = graph_way.graph(reach, insist, InMemorySaver())
        graph_way.run(graph, GO, THREAD)
        state = graph_way.run(graph, Command(resume={"type": "reject"}), THREAD)
        assert "__interrupt__" not in state
        assert len(answers(state)) > 1 and {answer.kind for answer in answers(state)} == {"declined"}
        assert "__interrupt__" in graph_way.run(graph, GO, THREAD)
    assert service.requests == []


def with_sqlite(way, make_graph, start, prepare=lambda saver: None):
    """Run a graph on a checkpointer in a file: from the start if it has saved nothing, else from where it was."""

    async def arun():
        async with AsyncSqliteSaver.from_conn_string("threads.db") as saver:
            prepare(saver)
            return await make_graph(saver).ainvoke(None if await saver.aget_tuple(THREAD) else start, THREAD)

    if way.is_async:
        return asyncio.run(arun())
    with SqliteSaver.from_conn_string("threads.db") as saver:
        prepare(saver)
        return make_graph(saver).invoke(None if saver.get_tuple(THREAD) else start, THREAD)


@pytest.mark.parametrize("saved", [0, 2, 3], ids=["nothing saved", "input saved", "call saved"])
def test_a_worker_killed_after_a_write_and_before_its_checkpoint_has_one_effect(graph_way, service, saved):
    service.on(PAY, PAID)
    stalled = threading.Event()

    def slow_down(saver):
        """After so many checkpoints, each save takes longer than the worker has left."""
        count = 0

        def is_slow(name):
            nonlocal count
            count += name.endswith("put")
            if count >= saved:
                threading.Timer(0.02, stalled.set).start()
            return count > saved if name.endswith("put") else count >= saved

        def slow(name, save):
            async def asave(*args, **options):
                await asyncio.sleep(60 * is_slow(name))
                return await save(*args, **options)

            return asave if graph_way.is_async else lambda *a, **k: time.sleep(60 * is_slow(name)) or save(*a, **k)

        for name in ("aput", "aput_writes") if graph_way.is_async else ("put", "put_writes"):
            setattr(saver, name, slow(name, getattr(saver, name)))

    def run(model, prepare=lambda saver: None):
        with bank(service.url) as reach:
            return with_sqlite(graph_way, lambda saver: graph_way.graph(reach, model, saver), GO, prepare)

    def die(request):
        stalled.wait(5)
        os.kill(os.getpid(), signal.SIGKILL)

    assert exit_code(forked(run, [tool_call("pay", ANN), die], slow_down)) == -signal.SIGKILL
    assert len(service.requests) == 1
    assert [answer.kind for answer in answers(run(once_a_run(tool_call("pay", ANN))))] == ["ok"]
    assert len(service.requests) == 1


def test_a_keyed_write_that_timed_out_never_goes_to_the_second_endpoint(way, service):
    with Service() as first, bank([first.url, service.url], timeout=0.2, idempotency_header="Key") as reach:
        first.on(PAY, HANG)
        service.on(PAY, PAID)
        reach.on("retry", lambda event: first.stop())
        assert [way.call(reach, "pay", ANN, thread="t").kind for _ in range(2)] == ["outcome_unknown"] * 2
    assert (len(first.requests), service.requests) == (1, [])


def test_two_users_calls_each_carry_their_own_token(way, service):
    def orders(request):
        owner = request.headers["Authorization"].removeprefix("Bearer token-of-")
        return Response(200, {"owner": owner, "asked": request.query["user"]}, {"Set-Cookie": f"session={owner}"})

    service.on("GET /orders", orders)
    tool = {"request": "GET /orders", "args": {"page": "integer"}, "bind": {"user": "{{caller.id}}"}, "cache": 60}
    auth = {"type": "bearer", "token": "{{caller.values.token}}"}
    users = ["ann", "bob"] * 25
    with bank(service.url, others={"my_orders": tool}, target={"auth": auth}) as reach, ThreadPoolExecutor(4) as pool:

        def call(n):
            caller = Caller(users[n], values={"token": f"token-of-{users[n]}"})
            return way.call(reach, "my_orders", {"page": n // 10}, caller=caller, thread="shared").text

        assert list(pool.map(call, range(50))) == [f'{{"owner":"{user}","asked":"{user}"}}' for user in users]
    assert not any(request.headers["Cookie"] for request in service.requests)


def planning(*calls):
    """A team's model that plans these calls each time."""
    steps = [{"id": f"s{n}", "tool": name, "args": args} for n, (name, args) in enumerate(calls)]
    return ScriptedModel(lambda request: {"steps": steps} if request.output else "That is all I can say.")


@pytest.mark.parametrize("is_async", [False, True])
def test_the_team_makes_one_label_and_one_refund_in_doubt_and_shows_no_token(service, is_async):
    way, saver = Way("team", is_async), InMemorySaver()
    service.on("POST /spare", PAID).on(PAY, lambda request: Response(500, request.headers["Authorization"]))
    auth = {"type": "bearer", "token": "canary-7Q"}
    with bank(service.url, others=SPARE, approval=True, fallback="spare", target={"auth": auth}) as reach:
        team = create_team(planning(("spare", ANN), ("pay", ANN)), reach, reviewer=False, checkpointer=saver)
        way.run(team, GO, THREAD)
        state = way.run(team, Command(resume={"type": "approve"}), THREAD)
    assert state["results"]["s1"]["error"]["kind"] == "outcome_unknown"
    assert [request.path for request in service.requests] == ["/spare", "/pay"]
    assert "canary" not in repr([state, saver.storage, saver.writes, saver.blobs])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize(("answer", "sent"), [(PAID, 2), (DROP, 1)], ids=["after a success", "in doubt"])
def test_the_team_repeats_a_write_on_request_only_after_a_success(service, is_async, durability, answer, sent):
    service.on(PAY, answer)
    with bank(service.url) as reach:
        team = create_team(planning(("pay", ANN)), reach, reviewer=False, checkpointer=InMemorySaver())
        for _ in range(2):
            Way("team", is_async).run(team, GO, THREAD, durability=durability)
    assert len(service.requests) == sent
