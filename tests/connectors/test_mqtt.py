"""What is particular to MQTT, tried on mosquitto."""

import threading

import pytest

from langchain_reach import Reach
from langchain_reach.connectors.mqtt import connection
from tests.support.brokers import Mosquitto
from tests.support.certificates import issue
from tests.support.peers import SECRET
from tests.support.servers import free_port


@pytest.fixture(scope="module")
def broker():
    with Mosquitto(SECRET) as running:
        yield running


def connect(broker, tools, **keys):
    reach = Reach(store="memory://", defaults={"retries": 0})
    reach.add_target("bus", **{**broker.target(), **keys}, tools=tools)
    return reach


def test_a_refusal_in_the_acknowledgement_is_a_failure(broker):
    with connect(broker, {"put": {"publish": "forbidden"}}) as reach:
        error = reach.call("put", {}).error
    assert (error.kind, error.sent) == ("auth_failed", False)
    assert "Not authorized" in error.message


def test_a_retained_message_is_received_once_through_a_declared_wildcard(broker):
    tools = {"put": {"publish": "t/lamp/1", "text": "on", "retain": True}, "take": {"receive": "t/lamp/+", "wait": 0.2}}
    with connect(broker, tools) as reach:
        reach.call("put", {}).unwrap()
        assert reach.call("take", {}).unwrap()["messages"] == [{"topic": "t/lamp/1", "payload": "on", "retained": True}]
        reach.close()
        assert reach.call("take", {}).unwrap()["messages"] == []


def test_version_3_keeps_a_session_too(broker):
    tools = {"put": {"publish": "t/old", "text": "a"}, "take": {"receive": "t/old", "wait": 0.1}}
    with connect(broker, tools, version="3.1.1") as reach:
        reach.call("take", {}).unwrap()
        reach.close()
        reach.call("put", {}).unwrap()
        assert [message["payload"] for message in reach.call("take", {}).unwrap()["messages"]] == ["a"]


def test_a_flood_at_qos_0_is_bounded_and_the_loss_is_told(broker, monkeypatch):
    monkeypatch.setattr(connection, "_MOST_HELD", 3)
    with connect(broker, {"take": {"receive": "t/flood", "wait": 0.1}}) as reach:
        reach.call("take", {}).unwrap()
        broker.feed("t/flood", *"abcde", qos=0)
        assert len(broker.got("t/flood")) == 5
        result = reach.call("take", {})
    assert len(result.value["messages"]) == 3
    assert result.warnings[0].startswith("2 messages")


def test_a_broker_that_crashes_with_a_message_in_flight_leaves_doubt_and_gets_no_second_copy():
    with Mosquitto(SECRET) as broker, connect(broker, {"put": {"publish": "t/a", "args": {"n": "integer"}}}) as reach:
        reach.call("put", {"n": 1}).unwrap()
        assert broker.got("t/a") == [b'{"n":1}']
        with broker.silent():
            crash = threading.Timer(0.3, broker.stop, [True])
            crash.start()
            assert "ended before" in reach.call("put", {"n": 2}, thread="a").error.message
            crash.join()
        broker.start()
        reach.call("put", {"n": 3}, thread="b").unwrap()
        assert (broker.got("t/a"), len(reach.unsettled())) == ([b'{"n":1}', b'{"n":3}'], 1)


def test_tls_checks_both_sides(tmp_path):
    tls, port, server = issue(tmp_path), free_port(), tmp_path / "server.pem"
    listener = f"listener {port} 127.0.0.1\ncafile {tls['ca']}\ncertfile {server}\nkeyfile {server}\n"
    with Mosquitto(SECRET, listener + "require_certificate true") as broker:
        outcomes = []
        for keys in ({"tls": tls}, {"tls": {"ca": tls["ca"]}}, {}):
            with connect(broker, {"put": {"publish": "t/a"}}, endpoint=f"mqtts://127.0.0.1:{port}", **keys) as reach:
                outcomes.append(reach.call("put", {}).error)
        assert [error and error.kind for error in outcomes] == [None, "unavailable", "unavailable"]
        assert "CERTIFICATE_VERIFY_FAILED" in outcomes[2].message
        assert broker.got("t/a") == [b"{}"]
