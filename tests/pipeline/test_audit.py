"""Every call leaves a record that says what happened, and holds no secret."""

import asyncio
import json
import multiprocessing
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import InjectedToolArg
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_reach import Caller, ConfigError, Reach
from langchain_reach.testing import ManualClock, ScriptedModel
from tests.support import turns
from tests.support.service import HANG, Response
from tests.support.ways import answers, ask, build, ways

KEY, CARD = "canary-7Q-key", "4242424242424242"


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def reach(service, clock):
    tools = {
        "get_order": {"request": "GET /orders/{id}", "args": {"id": "string"}, "fallback": "get_copy"},
        "get_copy": {"request": "GET /copies/{id}", "args": {"id": "string"}},
        "charge": {"request": "POST /charges", "args": {"card": "string"}, "sensitive": ["card", "cvc"]},
        "refund": {"request": "POST /refunds", "approval": True},
    }
    shop = {"protocol": "rest", "endpoint": service.url, "auth": {"type": "bearer", "token": KEY}, "tools": tools}
    with Reach.from_config({"targets": {"shop": shop}}, clock=clock) as made:
        yield made


def test_a_record_tells_the_whole_call(way, reach, service):
    service.on("GET /orders/7", Response(503, "down")).on("GET /copies/7", {"status": "paid"})
    way.call(reach, "get_order", {"id": 7}, caller=Caller("u1", tenant="acme"), thread="t")
    (record,) = reach.log()
    assert [record[key] for key in ("thread", "caller", "tenant", "tool", "target", "endpoint", "args", "outcome")] == [
        *("t", "u1", "acme", "get_order", "shop", service.url, {"id": "7"}, "ok")
    ]
    steps = [(each["tool"], each["outcome"]) for each in record["attempts"]]
    assert steps == [("get_order", "unavailable")] * 3 + [("get_copy", "ok")]
    assert 0 <= record["attempts"][0]["start"] < record["attempts"][1]["start"] <= record["duration"]
    assert (len(record["repairs"]), record["source"], "paid" in record["result"]) == (1, "get_copy", True)
    assert record["agent"] == (None if way.kind in ("call", "tool") else "tools")
    assert service.requests[0].headers["traceparent"] == f"00-{record['trace_id']}-{record['span_id']}-01"


async def test_refusals_and_cancellations_are_recorded_too(reach, service):
    service.on("GET /orders/7", HANG)
    for name, args in (("nothing", {}), ("get_order", {}), ("refund", {}), ("get_order", "{broken \ud83d")):
        await reach.acall(name, args)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(reach.acall("get_order", {"id": "7"}), 0.1)
    outcomes = [record["outcome"] for record in await reach.alog(outcome="failed")]
    assert outcomes == ["cancelled", "invalid_arguments", "needs_approval", "invalid_arguments", "unknown_tool"]


def test_an_approval_is_recorded_and_a_runs_calls_share_a_trace(reach, service):
    service.on("GET *", {}).on("POST /refunds", {})
    script = [ask(("refund", {})), ask(("get_copy", {"id": "7"})), "done"]
    graph, config = build("middleware", reach, ScriptedModel(script), InMemorySaver()), {"thread_id": "t"}
    graph.invoke({"messages": [("user", "go")]}, config)
    graph.invoke(Command(resume={"type": "approve"}), config)
    read, refund, pause = reach.log(thread="t")
    assert [(each["outcome"], each["approval"]) for each in (pause, refund)] == [("paused", None), ("ok", "approve")]
    assert reach.log(trace_id=read["trace_id"]) == [read, refund]


@pytest.mark.parametrize(
    "answer",
    [{"cvc": "7319", "echo": f"{CARD} {KEY}"}, Response(402, f"{CARD} refused for {KEY}"), [{"cvc": "7319"}] * 5000],
    ids=["result", "error", "preview"],
)
def test_no_credential_or_sensitive_field_is_written(reach, service, answer):
    service.on("POST /charges", answer)
    result = reach.call("charge", {"card": CARD})
    reach.call("charge", f'{{"card": "{CARD}",, ')
    if result.handle:
        reach.call("reach_read", {"handle": result.handle, "select": "[0].cvc"}).unwrap()
    records = reach.log()
    assert records[-1]["args"] == {"card": "[hidden]"}
    written = json.dumps(
        [[record["args"], record["result"], [each["error"] for each in record["attempts"]]] for record in records]
    )
    assert not [secret for secret in (KEY, CARD, "7319") if secret in written.replace(result.handle or "\0", "")]


def test_a_record_keeps_the_arguments_as_they_were(reach, service):
    args = {"id": "7"}
    reach.call("get_copy", args)
    args["id"] = "8"
    assert reach.log()[0]["args"] == {"id": "7"}


def test_records_go_after_thirty_days_and_export_oldest_first(reach, clock):
    for day in range(4):
        reach.call("get_copy", {"id": str(day)})
        reach.log()
        clock.advance(11 * 86400)
    assert reach.export_log("calls.jsonl") == 3
    assert [json.loads(line)["args"]["id"] for line in Path("calls.jsonl").read_text().splitlines()] == ["1", "2", "3"]


def count_to(reach, number):
    for _ in range(number):
        reach.call("one")


def test_nothing_is_lost_by_a_script_that_never_closes_or_by_forked_workers():
    code = "import langchain_reach as r; x = r.Reach(); x.add(lambda: 1, name='one', effect='read'); x.call('one')"
    subprocess.run([sys.executable, "-c", code], check=True)
    with Reach() as reach:
        reach.add(lambda: 1, name="one", effect="read")
        count_to(reach, 5)
        workers = [multiprocessing.get_context("fork").Process(target=count_to, args=(reach, 600)) for _ in range(2)]
        for step in ("start", "join"):
            for worker in workers:
                getattr(worker, step)()
        assert len(reach.log(limit=None)) == 1206
    assert Path(".reach/audit.db").stat().st_mode & 0o777 == 0o600


def test_a_log_that_cannot_be_written_fails_no_call_and_catches_up(caplog):
    with closing(sqlite3.connect("mine.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    with Reach(audit="mine.db") as reach:
        reach.add(lambda: 1, name="one", effect="read")
        assert reach.call("one").ok
        reach.close()
        assert "audit log" in caplog.text
        Path("mine.db").unlink()
        assert len(reach.log()) == 1


def test_it_can_be_kept_in_memory_or_switched_off():
    for options in ({"store": "memory://"}, {"audit": False}):
        with Reach(**options) as reach:
            reach.call("nothing")
        if "store" in options:
            assert len(reach.log()) == 1
    with pytest.raises(ConfigError, match="switched off"):
        reach.log()
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("tool", "args", "answer"),
    [
        ("charge", {"card": CARD}, Response(402, {"error": "declined", "cvc": "7319"})),
        ("charge", {"card": CARD}, Response(402, {"cvc": 7319})),
        ("chrage", {"card": CARD}, {}),
        ("charge", {"card": CARD}, {"session": {"access_token": "7319"}}),
        ("refund", {"login": {"password": "7319"}}, {}),
        ("refund", {"password": "7319", "text": "x" * 200_000}, {}),
    ],
    ids=["in an error", "as a number", "misspelt tool", "token in a result", "nested", "huge"],
)
def test_sensitive_fields_are_masked_wherever_they_stand(reach, service, tool, args, answer):
    service.on("POST /charges", answer)
    reach.call(tool, args)
    (record,) = reach.log()
    written = json.dumps([record["args"], record["result"], [each["error"] for each in record["attempts"]]])
    assert "[hidden]" in written
    assert CARD not in written
    assert "7319" not in written


TURNED_AWAY = {
    "cut off": (
        ask(("pay", {"card": "4242"})).model_copy(update={"response_metadata": {"finish_reason": "length"}}),
        1,
    ),
    "not valid JSON": (AIMessage("", invalid_tool_calls=[{"name": "pay", "args": '{"card": 4242,,', "id": "c"}]), 1),
    "over the limit": (ask(*[("pay", {"card": "4242"})] * 3), 3),
}


@pytest.mark.parametrize("way", ways(["middleware", "node"]), ids=str)
@pytest.mark.parametrize("reason", TURNED_AWAY)
def test_a_call_that_is_turned_away_before_it_runs_leaves_one_record(way, reason):
    message, count = TURNED_AWAY[reason]
    config = {"configurable": {"thread_id": "t", "reach_caller": Caller("u1")}}
    with Reach(limits={"calls_per_turn": 2}) as reach:
        reach.add(lambda card: "paid", name="pay", sensitive=["card"])
        way.run(turns.build(way.kind, reach, ScriptedModel([message, "done"])), {"messages": [("user", "go")]}, config)
        records = reach.log()
        assert reach.stats()["pay"]["errors"] == {"invalid_arguments": count}
    seen = [(each["tool"], each["outcome"], each["caller"], each["thread"], each["attempts"]) for each in records]
    assert seen == [("pay", "invalid_arguments", "u1", "t", [])] * count
    assert reason in records[0]["result"]
    assert "4242" not in json.dumps([(each["args"], each["result"]) for each in records])


def test_an_empty_key_leaves_a_record():
    with Reach() as reach:
        reach.add(lambda: "paid", name="pay")
        (record,) = reach.log(trace_id=reach.call("pay", key="").trace_id)
    assert (record["outcome"], record["attempts"]) == ("invalid_arguments", [])


@pytest.mark.parametrize("options", [{}, {"key": ""}], ids=["denied", "turned away"])
def test_the_record_of_a_refused_call_holds_no_injected_argument(options):
    def pay(cents: int, session: Annotated[str, InjectedToolArg]):
        return "paid"

    with Reach() as reach:
        reach.add(pay, scopes=["pay"])
        reach.call("pay", {"cents": 1, "session": "s-123"}, **options)
        assert [record["args"] for record in reach.log()] == [{"cents": 1}]


@pytest.mark.parametrize("way", ways(["middleware", "node"]), ids=str)
def test_a_runaway_turn_is_answered_in_full_and_recorded_up_to_the_first_call_over_the_limit(way):
    with Reach(limits={"calls_per_turn": 2}) as reach:
        reach.add(lambda: "paid", name="pay")
        graph = turns.build(way.kind, reach, ScriptedModel([ask(*[("pay", {})] * 50), "done"]))
        told = answers(way.run(graph, {"messages": [("user", "go")]}))
        records = reach.log()
    assert [each.kind for each in told] == ["invalid_arguments"] * 50
    assert ["50 calls in one turn" in each["result"] for each in records] == [True] * 3


@pytest.mark.parametrize("args", ["{'password': 'hunter2',, x", "{password: hunter2", "pay(api_key='hunter2')"])
def test_unreadable_arguments_are_hidden_if_they_name_a_credential(args):
    message = AIMessage("", invalid_tool_calls=[{"name": "pay", "args": args, "id": "c"}])
    with Reach() as reach:
        reach.add(lambda password: "paid", name="pay")
        build("middleware", reach, ScriptedModel([message, "done"])).invoke({"messages": [("user", "go")]})
        (record,) = reach.log()
    assert "hunter2" not in json.dumps(record)
