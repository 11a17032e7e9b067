"""What is particular to Kafka, tried on librdkafka's mock cluster."""

import asyncio
import contextlib
import os
import signal
import ssl

import pytest
from confluent_kafka import KafkaError

from langchain_reach import ConfigError, Reach
from tests.support.brokers import MockKafka
from tests.support.certificates import issue
from tests.support.peers import SECRET, TEXT
from tests.support.writes import exit_code, forked

INIT_PRODUCER_ID = 22


@pytest.fixture
def broker():
    with MockKafka() as running:
        running.topic("a")
        yield running


def connect(broker, tools=None, **keys):
    reach = Reach(store="memory://", defaults={"retries": 0, "timeout": 10})
    reach.add_target("bus", **{**broker.target(), **keys}, tools=tools or {"put": {"publish": "a"}})
    return reach


def test_key_and_headers_travel_both_ways(broker):
    put = {"publish": "a", "args": {"id": "integer", "by": "string", "n": "integer"}}
    tools = {"put": {**put, "message_key": "{{args.id}}", "headers": {"by": "{{args.by}}"}}, "take": {"receive": "a"}}
    with connect(broker, tools) as reach:
        assert reach.call("put", {"id": 7, "by": TEXT, "n": 1}).unwrap() == {"topic": "a", "partition": 0, "offset": 0}
        (message,) = reach.call("take", {}).unwrap()["messages"]
    (record,) = broker.records("a")
    assert (record.key(), record.headers(), record.value()) == (b"7", [("by", TEXT.encode())], b'{"n":1}')
    assert (message["key"], message["headers"], message["payload"]) == ("7", [{"name": "by", "value": TEXT}], {"n": 1})


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (KafkaError.MSG_SIZE_TOO_LARGE, "rejected"),
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "auth_failed"),
        (KafkaError.NOT_ENOUGH_REPLICAS, "outcome_unknown"),
        (KafkaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND, "outcome_unknown"),
        (KafkaError.REQUEST_TIMED_OUT, "outcome_unknown"),
        (KafkaError._TRANSPORT, "outcome_unknown"),
    ],
)
def test_a_brokers_error_has_its_kind_and_the_library_soon_gives_up(broker, code, kind):
    with connect(broker) as reach:
        for _ in range(2):
            broker.refuse_next_message(code)
        assert reach.call("put", {}).error.kind == kind
        assert broker.got("a") == []


def test_a_message_is_numbered_so_that_a_copy_for_a_new_leader_is_dropped(broker):
    with connect(broker) as reach:
        broker.refuse_next_message(KafkaError.NOT_LEADER_FOR_PARTITION)
        assert reach.call("put", {}).ok
    assert broker.got("a") == [b"{}"]
    with connect(broker, timeout=1) as reach:
        broker.refuse_next(INIT_PRODUCER_ID, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
        assert not reach.call("put", {}).ok
    assert broker.got("a") == [b"{}"]


def test_a_message_that_waits_for_a_leader_is_withdrawn_and_in_doubt(broker):
    with connect(broker, timeout=1.5) as reach:
        broker.control("partition_set_leader", b"a", 0, -1)
        assert reach.call("put", {}).error.kind == "outcome_unknown"
        broker.control("partition_set_leader", b"a", 0, 1)
        assert reach.call("put", {}, thread="next").ok
    assert broker.got("a") == [b"{}"]


@pytest.mark.parametrize("verb", ["publish", "receive"])
def test_a_topic_that_we_may_not_use_is_named(broker, verb):
    broker.control("topic_set_error", b"a", KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with connect(broker, {"tool": {verb: "a"}}) as reach:
        assert reach.call("tool", {}).error.kind == "auth_failed"


def test_a_group_that_starts_at_the_latest_offset_misses_nothing_after_its_first_call(broker):
    broker.feed("a", "old")
    with connect(broker, {"take": {"receive": "a", "start": "latest", "wait": 0.1}}) as reach:
        assert reach.call("take", {}).unwrap()["messages"] == []
        reach.close()
        broker.feed("a", "new")
        assert [message["payload"] for message in reach.call("take", {}).unwrap()["messages"]] == ["new"]


def test_a_group_that_starts_at_the_latest_offset_keeps_its_place_through_a_kill(broker):
    tools = {"take": {"receive": "a", "start": "latest", "wait": 0.1}}

    def worker():
        reach = connect(broker, tools, options={**dict(broker.OPTIONS), "auto.commit.interval.ms": 60_000})
        reach.call("take", {}).unwrap()
        os.kill(os.getpid(), signal.SIGKILL)

    assert exit_code(forked(worker)) == -signal.SIGKILL
    broker.feed("a", "new")
    with connect(broker, tools) as reach:
        assert [message["payload"] for message in reach.call("take", {}).unwrap()["messages"]] == ["new"]


@pytest.mark.parametrize("mechanism", ["PLAIN", "scram-sha-512"])
def test_with_a_login_nothing_goes_to_a_broker_that_has_no_sasl(broker, mechanism):
    with connect(broker, auth={"username": "shop", "password": SECRET, "mechanism": mechanism}) as reach:
        error = reach.call("put", {}).error
    assert (error.kind, broker.got("a")) == ("auth_failed", [])
    assert mechanism.upper() in error.message and SECRET not in error.message


def test_options_cannot_undo_the_guarantees(broker):
    with pytest.raises(ConfigError, match=r"options\.acks"):
        connect(broker, options={"acks": 0})
    with connect(broker, options={"no.such": 1}) as reach:
        assert "no.such" in reach.call("put", {}).error.message


async def test_tls_checks_both_sides(broker, tmp_path):
    """The mock has no TLS, so it advertises a listener that adds it."""
    tls = issue(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls["ca"])
    context.load_cert_chain(tmp_path / "server.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    relays = []

    async def copy(reader, writer):
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.transport.abort()

    async def relay(reader, writer):
        relays.append(asyncio.current_task())
        back, forth = await asyncio.open_connection(*broker.address.split(":"))
        await asyncio.gather(copy(reader, forth), copy(back, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context) as front:
        port = front.sockets[0].getsockname()[1]
        broker.control("broker_set_host_port", 1, b"127.0.0.1", port)
        async with connect(broker, endpoint=f"127.0.0.1:{port}", tls=tls) as reach:
            assert (await reach.acall("put", {})).unwrap()["offset"] == 0
        async with connect(broker, endpoint=f"kafkas://127.0.0.1:{port}") as reach:
            assert "certificate verify failed" in (await reach.acall("put", {})).error.message
        await asyncio.gather(*relays)
