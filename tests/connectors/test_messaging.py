"""What both brokers promise, tried on mosquitto and on librdkafka's mock cluster."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach import Caller, ConfigError, Reach, ToolFailure
from langchain_reach.connectors import links
from langchain_reach.connectors.kafka.settings import TOPICS as KAFKA_TOPICS
from langchain_reach.connectors.messaging.topics import Topic
from langchain_reach.connectors.mqtt.settings import TOPICS as MQTT_TOPICS
from langchain_reach.core.errors import StoreError
from langchain_reach.pipeline.handles import Handles
from langchain_reach.pipeline.ledger import settling
from tests.support.brokers import MockKafka, Mosquitto
from tests.support.mcp import until
from tests.support.peers import SECRET, TEXT
from tests.support.writes import exit_code, forked


@pytest.fixture(scope="module", params=["mqtt", "kafka"])
def running(request):
    with Mosquitto(SECRET) if request.param == "mqtt" else MockKafka() as broker:
        yield broker


@pytest.fixture
def broker(running):
    return running.start()


@pytest.fixture
def topic(broker):
    return broker.topic(os.urandom(6).hex())


def tools_of(topic, put=(), take=()):
    return {
        "put": {"publish": topic, "args": {"n": "integer"}, **dict(put)},
        "take": {"receive": topic, "group": topic, "wait": 0.1, **dict(take)},
    }


def connect(broker, topic, put=(), take=(), **top):
    targets = {"bus": {**broker.target(), "tools": tools_of(topic, put, take)}}
    return Reach.from_config({"store": "memory://", "targets": targets, "defaults": {"breaker": False}, **top})


def take(reach):
    return [message.get("payload") for message in reach.call("take", {}).unwrap()["messages"]]


def drain(reach, count):
    found, give_up = [], time.monotonic() + 15
    while len(found) < count and time.monotonic() < give_up:
        result = reach.call("take", {})
        found += [message.get("payload") for message in result.value["messages"]] if result.ok else []
    return found


def test_arguments_that_no_template_uses_make_the_message(broker):
    topic = broker.topic("orders", "eu", "ann")
    put = {
        "publish": broker.topic("orders", "{{args.region}}", "{{caller.id}}"),
        "args": {"region": "string", "text": "string"},
        "json": {"kind": "order"},
        "bind": {"by": "{{caller.id}}"},
    }
    with connect(broker, topic, put) as reach:
        assert reach.call("put", {"region": "eu", "text": TEXT}, caller=Caller("ann")).unwrap()["topic"] == topic
    assert list(map(json.loads, broker.got(topic))) == [{"kind": "order", "text": TEXT, "by": "ann"}]


def test_text_is_sent_as_it_is_and_bytes_come_back_in_base64(broker, topic):
    with connect(broker, topic, {"args": {"n": "string"}, "text": "{{args.n}}"}) as reach:
        assert take(reach) == []
        for text in (TEXT, "1e5", "{broken"):
            reach.call("put", {"n": text}).unwrap()
        assert drain(reach, 3) == [TEXT, "1e5", "{broken"]
        broker.feed(topic, b"\xff\x00")
        assert reach.call("take", {}).unwrap()["messages"][0]["payload_base64"] == "/wA="
        broker.feed(topic, '\ufeff{"n": 1}'.encode())
        assert drain(reach, 1) == [{"n": 1}]


def test_a_publish_while_the_broker_is_down_is_not_sent_then_or_later(broker, topic):
    with connect(broker, topic, {"retries": 0}) as reach:
        reach.call("put", {"n": 1}).unwrap()
        assert broker.got(topic) == [b'{"n":1}']
        broker.stop()
        errors = [reach.call("put", {"n": n}).error for n in (2, 3)]
        assert [(error.kind, error.sent) for error in errors] == [("unavailable", False)] * 2
        broker.start()
        reach.call("put", {"n": 4}).unwrap()
        assert (broker.got(topic), reach.unsettled()) == ([b'{"n":1}', b'{"n":4}'], [])


def test_a_publish_without_an_acknowledgement_is_unknown_and_sent_once(broker, topic):
    with connect(broker, topic, {"timeout": 1.2}) as reach:
        reach.call("put", {"n": 1}).unwrap()
        with broker.silent():
            kinds = [reach.call("put", {"n": 2}, thread="t").error.kind for _ in range(2)]
        assert kinds == ["outcome_unknown"] * 2
    assert broker.got(topic) == [b'{"n":1}', b'{"n":2}']


def test_batches_are_bounded_and_what_was_not_handed_over_goes_to_the_next_process(broker, topic):
    with connect(broker, topic, take={"max_messages": 3}) as reach:
        assert take(reach) == []
        broker.feed(topic, *"abcdefg")
        time.sleep(0.1)
        first = reach.call("take", {}).unwrap()
        assert ([message["payload"] for message in first["messages"]], first["more"]) == (["a", "b", "c"], True)
    with connect(broker, topic) as reach:
        assert drain(reach, 4) == list("defg")


def test_no_message_is_lost_or_repeated_when_calls_are_cancelled(broker, topic):
    sent = [f"m{number}" for number in range(60)]

    async def impatient(reach):
        found = []
        for number, payload in enumerate(sent):
            await reach.acall("put", {"n": payload})
            call = asyncio.create_task(reach.acall("take", {}))
            await asyncio.sleep(number % 15 / 5000)
            call.cancel()
            (result,) = await asyncio.gather(call, return_exceptions=True)
            if not isinstance(result, asyncio.CancelledError):
                found += [message["payload"] for message in result.unwrap()["messages"]]
        return found

    put = {"args": {"n": "string"}, "text": "{{args.n}}"}
    with connect(broker, topic, put, {"max_messages": 2}, store="sqlite:///reach.db") as reach:
        assert take(reach) == []
        found = asyncio.run(impatient(reach))
        assert found + drain(reach, len(sent) - len(found)) == sent


@pytest.mark.parametrize("records", [0, 1], ids=["its own record", "the record of the tool that it stands in for"])
def test_a_kill_before_a_batch_is_recorded_leaves_it_with_the_broker(broker, topic, records):
    first = {"receive": topic, "faults": {"rate": 1, "kinds": ["unavailable"]}, "retries": 0, "fallback": "take"}

    def open_reach():
        targets = {"bus": {**broker.target(), "tools": {**tools_of(topic, take={"wait": 5}), "first": first}}}
        return Reach.from_config({"store": "sqlite:///reach.db", "targets": targets})

    def worker():
        def die(*_, **__):
            time.sleep(0.4)  # for an early acknowledgement to reach the broker
            os.kill(os.getpid(), signal.SIGKILL)

        rules = iter([*[settling.succeeded] * records, die])
        settling.succeeded = lambda *args, **keys: next(rules)(*args, **keys)
        open_reach().call("first" if records else "take", {})

    with connect(broker, topic) as reach:
        assert take(reach) == []
    broker.feed(topic, "a", "b")
    assert exit_code(forked(worker)) == -signal.SIGKILL
    with open_reach() as reach:
        assert take(reach) == ["a", "b"]
        assert [write.tool for write in reach.unsettled()] == ["first"] * records


def test_a_batch_that_cannot_be_recorded_is_not_handed_over(broker, topic, monkeypatch):
    def fail(*_, **__):
        raise StoreError("The disk is full.")

    with connect(broker, topic) as reach:
        assert take(reach) == []
        broker.feed(topic, "a")
        with monkeypatch.context() as patch:
            patch.setattr(settling, "succeeded", fail)
            error = reach.call("take", {}).error
        assert (error.kind, "disk is full" in error.message) == ("unavailable", True)
        assert ([take(reach), take(reach)], reach.unsettled()) == ([["a"], []], [])


async def test_a_call_that_is_cancelled_after_its_record_consumes_nothing(broker, topic, monkeypatch):
    async def cancelled(*_):
        raise asyncio.CancelledError

    with connect(broker, topic, take={"max_chars": 500}) as reach:
        assert take(reach) == []
        broker.feed(topic, "a" * 600)
        with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
            patch.setattr(Handles, "keep", cancelled)
            await reach.acall("take", {}, key="first")
        assert reach.call("take", {}, key="first").value["messages"][0]["payload"] == "a" * 600
        assert take(reach) == []


def test_a_batch_whose_answer_is_dropped_or_refused_comes_again(broker, topic):
    with connect(broker, topic, take={"success": "length(messages) == `0`"}) as reach:
        assert take(reach) == []
        broker.feed(topic, "a")
        assert [reach.call("take", {}).error.kind for _ in range(2)] == ["rejected"] * 2
    with connect(broker, topic, take={"wait": 5, "faults": {"first": 1, "rate": 0, "kinds": ["dropped"]}}) as reach:
        assert take(reach) == ["a"]


def test_calls_side_by_side_each_get_a_batch_of_their_own(broker, topic):
    sent = [f"m{number}" for number in range(8)]
    with connect(broker, topic, take={"max_messages": 1, "wait": 0}, store="sqlite:///reach.db") as reach:
        assert take(reach) == []
        broker.feed(topic, *sent)
        time.sleep(0.3)
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda thread: reach.call("take", {}, thread=thread), sent))
        assert sorted(message["payload"] for result in results for message in result.unwrap()["messages"]) == sent


def test_a_wait_longer_than_the_timeout_ends_in_an_empty_batch_and_is_never_cached(broker, topic):
    with connect(broker, topic, take={"wait": 60, "timeout": 0.6}, defaults={"cache": 60}) as reach:
        assert take(reach) == []
        for payload in "ab":
            broker.feed(topic, payload)
            assert take(reach) == [payload]


def test_a_batch_fits_what_the_model_reads_and_a_message_over_the_limit_stays(broker, topic):
    with connect(broker, topic, take={"max_chars": 1000}, limits={"reply_bytes": 2000}) as reach:
        assert take(reach) == []
        broker.feed(topic, "a" * 600, "b" * 600, "订" * 1000)
        assert [take(reach), take(reach)] == [["a" * 600], ["b" * 600]]
        assert "reply_bytes" in reach.call("take", {}).error.message
    with connect(broker, topic) as reach:
        assert drain(reach, 1) == ["订" * 1000]


def test_a_backlog_larger_than_the_inbox_comes_whole_and_in_order(broker, topic):
    sent = [str(number) for number in range(1500)]
    with connect(broker, topic, take={"max_messages": 200, "max_chars": 100_000}) as reach:
        assert take(reach) == []
        broker.feed(topic, *sent)
        time.sleep(0.2)
        assert drain(reach, len(sent)) == sent


def test_messages_that_wait_through_an_outage_are_received_after_it(broker, topic):
    with connect(broker, topic, take={"retries": 0}) as reach:
        assert take(reach) == []
        broker.feed(topic, "a", "b")
        broker.stop()
        assert reach.call("take", {}).error.kind == "unavailable"
        broker.start()
        assert drain(reach, 2) == ["a", "b"]


def test_a_policy_cannot_make_a_receive_a_read(broker, topic):
    with connect(broker, topic, policies={"take": {"effect": "read"}}) as reach:
        assert "cannot be a read" in reach.call("take", {}).error.message


def test_a_dropped_reach_closes_its_connections(broker, topic):
    before = set(links._open.links)
    reach = connect(broker, topic)
    reach.call("put", {"n": 1}).unwrap()
    take(reach)
    opened = links._open.links - before
    assert len(opened) == 2
    del reach
    until(lambda: gc.collect() >= 0 and all(link.closed.done() for link in opened), 10)


SCRIPT = """
import json, os, sys, time
from langchain_reach import Reach
reach = Reach.from_config({"store": "memory://", "targets": {"bus": json.loads(sys.argv[1])}})
reach.call("put", {"n": 1}).unwrap()
reach.call("take", {}).unwrap()
if os.fork() == 0:
    reach.call("put", {"n": 2}).unwrap()
    sys.exit()
assert os.wait()[1] == 0
reach.call("put", {"n": 3}).unwrap()
while {"n": 3} not in [message["payload"] for message in reach.call("take", {}).unwrap()["messages"]]:
    pass
"""


def test_a_script_that_forks_and_never_closes_exits_quietly_with_its_messages_consumed(broker, topic):
    target = json.dumps({**broker.target(), "tools": tools_of(topic)})
    flags = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]
    done = subprocess.run([sys.executable, *flags, "-c", SCRIPT, target], capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, "")
    assert broker.got(topic) == [b'{"n":1}', b'{"n":2}', b'{"n":3}']
    with connect(broker, topic) as reach:
        assert take(reach) == []


@pytest.mark.parametrize("verb", ["publish", "receive"])
def test_an_argument_cannot_widen_or_change_a_topic(broker, verb):
    tool = {verb: broker.topic("a", "{{args.id}}"), "args": {"id": "string"}}
    with Reach(store="memory://") as reach:
        reach.add_target("bus", **broker.target(), tools={"tool": tool})
        for value in ("+", "#", "a/b", "$SYS", "", "a\x00", "a\n", *(["^a", "a.b"] if broker.topic() == "" else [])):
            assert reach.call("tool", {"id": value}).error.kind == "invalid_arguments"


@given(st.text(st.sampled_from("+#/$^.*_a1") | st.characters(), max_size=4))
def test_a_filled_topic_keeps_its_levels(value):
    for rules, separator in ((MQTT_TOPICS, "/"), (KAFKA_TOPICS, ".")):
        try:
            topic = Topic("{{args.id}}" + separator + "state", rules, receives=True).fill({"args": {"id": value}})
        except ToolFailure as failure:
            assert failure.kind == "invalid_arguments"
        else:
            assert topic.split(separator) == [value, "state"]
            assert not set(topic) & set("+#$")


@pytest.mark.parametrize("protocol", ["mqtt", "kafka"])
@pytest.mark.parametrize(
    ("tool", "keys", "said"),
    [
        ({}, {}, "either publish or receive"),
        ({"publish": "a", "wait": 1}, {}, "wait is for a tool with receive"),
        ({"publish": "a#"}, {}, "tools.x.publish"),
        ({"receive": "a#b"}, {}, "tools.x.receive"),
        ({"publish": "{{args.nam}}", "args": {"name": "string"}}, {}, "Did you mean 'name'"),
        ({"receive": "a", "args": {"name": "string"}}, {}, "never be sent"),
        ({"receive": "a", "effect": "read"}, {}, "cannot be a read"),
        ({"publish": "a"}, {"endpoint": "me:pw@127.0.0.1"}, "under auth"),
        ({"publish": "a"}, {"endpoint": "http://127.0.0.1"}, "expected host:port"),
        ({"publish": "a"}, {"tls": {"ca": "none.pem"}}, "does not exist"),
    ],
)
def test_a_wrong_declaration_names_its_cause(protocol, tool, keys, said):
    with Reach(store="memory://") as reach, pytest.raises(ConfigError, match=said):
        reach.add_target("bus", **{"protocol": protocol, "endpoint": "127.0.0.1", "tools": {"x": tool}, **keys})
        reach.specs()
