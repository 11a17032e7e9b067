"""gRPC, tried on a grpcio server."""

import json
import subprocess
import sys
import threading
from decimal import Decimal

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckResponse
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach import Caller, ConfigError, Reach
from tests.support.certificates import issue
from tests.support.grpc_server import GrpcServer, compile_shop
from tests.support.mcp import until
from tests.support.peers import SECRET, TEXT

DEFAULTS = {
    "text": "",
    "cents": 0,
    "serial": 0,
    "count": 0,
    "gift": False,
    "state": "NEW",
    "bins": {},
    "parts": [],
    "seal": "",
}


@pytest.fixture(scope="module")
def running():
    with GrpcServer() as server:
        yield server


@pytest.fixture
def server(running):
    running.seen.clear()
    running.authorization = None
    return running.start()


def connect(server, limits=None, **keys):
    target = {"protocol": "grpc", "endpoint": server.address, "retries": 0, "breaker": False, **keys}
    return Reach.from_config({"store": "memory://", "limits": limits or {}, "targets": {"shop": target}})


@pytest.fixture(scope="module")
def shared(running):
    with connect(running) as reach:
        yield reach


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_gives_a_tool_for_each_method_with_one_request(version):
    with GrpcServer(reflects=version) as server, connect(server) as reach:
        effects = {spec.name: "assumed" if spec.assumed else spec.effect for spec in reach.specs()}
    assumed = dict.fromkeys(["Add", "AddMany", "Double", "Shop_Ping", "Stock_Ping"], "assumed")
    assert effects == {"Echo": "read", "Get": "read", "List": "read", "Put": "idempotent", **assumed}


def test_a_descriptor_set_needs_no_reflection_and_brings_its_comments(tmp_path):
    path = compile_shop(tmp_path / "shop.pb", "--include_source_info")
    with GrpcServer(reflects=None) as server:
        with connect(server) as reach:
            assert "descriptors" in reach.health()["shop"]["error"]
        with connect(server, descriptors=path) as reach:
            echo = next(spec for spec in reach.specs() if spec.name == "Echo")
            assert reach.call("Echo", {}).unwrap() == DEFAULTS
    fields = echo.input_schema["properties"]
    assert (echo.description, fields["text"]["description"]) == ("Gives the order back.", "What the customer wrote.")
    assert fields["state"]["description"] == "PAID: The money has come."


@pytest.mark.parametrize(
    ("content", "said"), [(b'syntax = "proto3";', "no descriptor set"), (b"", "no unary"), (None, "No such file")]
)
def test_a_wrong_descriptor_file_is_named(server, tmp_path, content, said):
    if content is not None:
        (tmp_path / "shop.pb").write_bytes(content)
    with pytest.raises(ConfigError, match=said):
        connect(server, descriptors="shop.pb").specs()


def test_every_kind_of_field_travels_both_ways(server, shared):
    order = {
        "text": TEXT,
        "cents": -(2**63),
        "serial": 2**64 - 1,
        "state": "PAID",
        "bins": {"4": 2**53 + 1},
        "phone": "1",
        "seal": "/wA=",
        "weight": 0,
        "due": "2030-01-31T09:00:00Z",
        "grace": "1.500s",
        "cap": 5,
        "notes": {"a": [1, None]},
        "mask": "text,cents",
        "parts": [{**DEFAULTS, "parts": [DEFAULTS]}],
        "extra": {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "1s"},
    }
    assert shared.call("Echo", order).unwrap() == {**DEFAULTS, **order}
    request = server.seen[0][1]
    assert (request.serial, request.seal, request.due.seconds) == (2**64 - 1, b"\xff\x00", 1896080400)
    assert shared.call("Double", {"value": "21"}).unwrap() == 42
    assert shared.call("Stock_Ping", {}).unwrap() == {}


@given(st.integers(-(2**63), 2**63 - 1), st.text(max_size=8))
def test_integers_and_text_stay_exact(shared, number, text):
    part = {**DEFAULTS, "cents": number, "text": text}
    assert shared.call("Echo", {"parts": [part]}).unwrap()["parts"] == [part]


@pytest.mark.parametrize(
    "args",
    [
        *({"cents": 2**63}, {"cents": 1.5}, {"count": 2**31}, {"serial": -1}, {"state": "LOST"}, {"seal": "a b!"}),
        *({"email": "a", "phone": "b"}, {"bins": {"x": 1}}, {"parts": [{"txet": ""}]}, {"due": "soon"}),
        *({"extra": {"@type": "x/no.Such"}}, {"text": "\ud800"}),
        *({"notes": {"id": 2**53 + 1}}, {"parts": [{"notes": {"all": [Decimal("0.12345678901234567891")]}}]}),
    ],
    ids=ascii,
)
def test_what_the_message_cannot_hold_is_refused_unsent(server, shared, args):
    assert (shared.call("Echo", args).error.kind, server.seen) == ("invalid_arguments", [])


@pytest.mark.parametrize(
    ("status", "read", "write"),
    [
        ("INVALID_ARGUMENT", "rejected", "rejected"),
        ("FAILED_PRECONDITION", "rejected", "rejected"),
        ("PERMISSION_DENIED", "auth_failed", "auth_failed"),
        ("RESOURCE_EXHAUSTED", "rate_limited", "rate_limited"),
        ("DEADLINE_EXCEEDED", "timeout", "outcome_unknown"),
        *((name, "unavailable", "outcome_unknown") for name in ("UNAVAILABLE", "INTERNAL", "UNKNOWN", "CANCELLED")),
    ],
)
def test_a_status_has_its_kind_and_nothing_is_sent_again(server, status, read, write):
    with connect(server) as reach:
        assert [reach.call(name, {"status": status}).error.kind for name in ("Get", "Add")] == [read, write]
    assert len(server.seen) == 2


def test_a_relayed_failure_to_connect_or_a_refusal_after_a_message_leaves_doubt(server, shared):
    relayed = {"status": "UNAVAILABLE", "text": "failed to connect to all addresses"}
    assert shared.call("Add", relayed, thread="a").error.kind == "outcome_unknown"
    assert shared.call("AddMany", {"count": 1, "status": "NOT_FOUND"}, thread="b").error.kind == "outcome_unknown"


def test_a_server_that_dies_leaves_doubt_only_for_what_it_got_and_is_used_as_soon_as_it_is_back(server):
    with connect(server) as reach:
        killer = threading.Thread(target=lambda: (until(lambda: server.seen), server.stop()))
        killer.start()
        assert reach.call("Add", {"sleep": 5}, thread="a").error.kind == "outcome_unknown"
        killer.join()
        errors = [reach.call("Add", {}, thread="b").error for _ in range(3)]
        assert {(error.kind, error.sent) for error in errors} == {("unavailable", False)}
        server.start()
        assert reach.call("Add", {}, thread="b").ok


def test_a_stream_is_bounded_and_says_when_it_was_cut(server):
    with connect(server, {"reply_bytes": 1000}, tools={"List": {"max_messages": 3, "timeout": 0.4}}) as reach:
        scripts = [{"count": 0}, {"count": 3}, {"count": 10**6}, {"count": 2, "sleep": 5}]
        results = [reach.call("List", script) for script in scripts]
    assert [(len(result.value), len(result.warnings)) for result in results] == [(0, 0), (3, 0), (3, 1), (2, 1)]
    assert "max_messages" in results[2].text and "timeout" in results[3].text


def test_a_streaming_write_succeeds_only_when_it_has_ended(server):
    with connect(server, tools={"AddMany": {"max_messages": 3, "timeout": 1}}) as reach:
        long = reach.call("AddMany", {"count": 10})
        assert len(long.unwrap()) == 3 and "ran to its end" in long.text
        for thread, script in enumerate([{"count": 10, "status": "ABORTED"}, {"count": 2, "sleep": 5}]):
            assert reach.call("AddMany", script, thread=str(thread)).error.kind == "outcome_unknown"


def test_a_decimal_that_a_double_holds_goes_into_a_struct(shared):
    notes = {"price": Decimal("19.90"), "all": [1, True, None]}
    assert shared.call("Echo", {"notes": notes}).unwrap()["notes"] == {"price": 19.9, "all": [1, True, None]}


def test_too_large_an_answer_is_no_refusal_but_too_large_a_request_is(server):
    with connect(server, {"reply_bytes": 1000}) as reach:
        assert reach.call("Get", {"size": 2000}).error.kind == "invalid_result"
        assert reach.call("Add", {"text": "x" * 500_000}).error.kind == "rejected"
        assert reach.call("Add", {"size": 2000}).error.kind == "outcome_unknown"


def test_the_deadline_headers_and_one_idempotency_key_reach_the_server(server):
    tools = {"Add": {"idempotency_header": "Idempotency-Key", "retries": 1, "timeout": 5}}
    with connect(server, headers={"X-User": "{{caller.id}}"}, tools=tools) as reach:
        reach.call("Add", {"status": "UNAVAILABLE"}, caller=Caller("ann"))
        assert reach.call("Get", {}, caller=Caller("Łucja")).error.kind == "invalid_arguments"
    (_, _, first, left), (_, _, second, _) = server.seen
    assert (first["x-user"], first["idempotency-key"]) == ("ann", second["idempotency-key"])
    assert 0 < left < 5.1


@pytest.mark.parametrize(
    ("auth", "expected"),
    [
        ({"type": "api_key", "header": "Authorization", "value": SECRET}, SECRET),
        ({"type": "basic", "username": "a", "password": "b"}, "Basic YTpi"),
        ({"type": "bearer", "token": "{{caller.values.token}}"}, f"Bearer {SECRET}"),
        (httpx.BasicAuth("a", "b"), "Basic YTpi"),
    ],
)
def test_credentials_go_as_metadata(server, auth, expected):
    server.authorization = expected
    with connect(server, auth=auth) as reach:
        assert reach.call("Get", {}, caller=Caller("ann", values={"token": SECRET})).ok


def test_a_refused_oauth2_token_is_replaced_once(server, service):
    tokens = iter(["token-one", "token-two"])
    service.on("POST /token", lambda _: {"access_token": next(tokens)})
    server.authorization = "Bearer token-two"
    auth = {"type": "oauth2", "token_endpoint": f"{service.url}/token", "client_id": "a", "client_secret": SECRET}
    with connect(server, auth=auth) as reach:
        reach.call("Add", {}).unwrap()
    assert len(server.seen) == 1


def test_the_health_service_is_the_probe():
    with GrpcServer() as server, connect(server) as reach:
        server.health.set("", HealthCheckResponse.NOT_SERVING)
        assert reach.health()["shop"]["status"] == "down"
    with GrpcServer(with_health=False) as server, connect(server) as reach:
        assert reach.health()["shop"]["status"] == "up"


def test_tls_checks_both_sides(tmp_path):
    tls, pem = issue(tmp_path), (tmp_path / "server.pem").read_bytes()
    credentials = grpc.ssl_server_credentials([(pem, pem)], (tmp_path / "ca.pem").read_bytes(), True)
    with GrpcServer(credentials=credentials) as server:
        folder = tmp_path / "authorities"
        (folder / "java").mkdir(parents=True)  # as in Debian's own
        (folder / "ca.pem").write_bytes((tmp_path / "ca.pem").read_bytes())
        for files in (tls, {**tls, "ca": folder}):
            with connect(server, tls=files) as reach:
                assert reach.call("Get", {}).ok
        for keys in ({"tls": {"ca": tls["ca"]}}, {"endpoint": f"grpcs://{server.address}"}):
            with connect(server, **keys) as reach:
                assert "No connection" in reach.health()["shop"]["error"]


SCRIPT = """
import json, os, sys
from langchain_reach import Reach
reach = Reach.from_config({"store": "memory://", "targets": {"shop": json.loads(sys.argv[1])}})
reach.call("Add", {"count": 1}).unwrap()
if os.fork() == 0:
    reach.call("Add", {"count": 2}).unwrap()
    sys.exit()
assert os.wait()[1] == 0
reach.call("Add", {"count": 3}).unwrap()
"""


def test_a_script_may_fork_and_never_close(server):
    target = json.dumps({"protocol": "grpc", "endpoint": server.address, "timeout": 5})
    done = subprocess.run([sys.executable, "-c", SCRIPT, target], capture_output=True, text=True, timeout=30)
    assert (done.returncode, [request.count for _, request, *_ in server.seen]) == (0, [1, 2, 3]), done.stderr
