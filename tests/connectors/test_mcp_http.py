"""Streamable HTTP: the SDK's server in both revisions, and a scripted one for what that never does."""

import json
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from langchain_reach import Caller, Reach
from tests.support.mcp import HttpServer, lines, until
from tests.support.service import DROP, Response, Service

EVENTS = {"Content-Type": "text/event-stream"}
PER_CALLER = {"type": "api_key", "header": "X-Key", "value": "{{caller.values.key}}"}


def connect(url, limits=None, **keys):
    target = {"protocol": "mcp", "endpoint": url, **keys}
    return Reach.from_config({"targets": {"it": target}, "limits": limits or {}}, store="memory://")


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    effects = tmp_path_factory.mktemp("mcp") / "effects"
    server = HttpServer(EFFECTS=str(effects))
    server.effects = lambda: lines(effects)
    yield server.start()
    server.stop()


@pytest.fixture(params=[None, "2025-03-26"])
def shop(request, sdk):
    with connect(sdk.url, revision=request.param, tools={"slow": {"timeout": 0.3, "retries": 0}}) as reach:
        yield reach


def test_results_come_as_data_and_images(shop):
    assert shop.call("rows", {"count": 1}).value == {"rows": [{"id": 0, "name": "item 0", "price": 0}]}
    assert shop.call("region", {"name": " Łódź\r\n"}).value == " Łódź\r\n"
    image = {"type": "image", "base64": "ZG90", "mime_type": "image/png"}
    assert shop.call("picture", {}).content == [{"type": "text", "text": "A dot."}, image]


def test_a_crash_after_a_write_is_in_doubt(shop, sdk):
    before = sdk.effects().count("write")
    assert [shop.call("pay", {"how": "crash"}, thread="t").error.kind for _ in range(2)] == ["outcome_unknown"] * 2
    assert sdk.effects().count("write") == before + 1


def test_a_refusal_that_the_sdk_marks_is_rejected(sdk):
    with connect(sdk.url) as reach:
        error = reach.call("pay", {"how": "refuse"}).error
        assert (error.kind, error.sent, reach.unsettled()) == ("rejected", False, [])


def test_a_timeout_cancels_the_tool(shop, sdk):
    before = sdk.effects().count("cancelled")
    assert shop.call("slow", {}).error.kind == "timeout"
    until(lambda: sdk.effects().count("cancelled") > before)


def test_a_new_tool_appears(sdk):
    with connect(sdk.url) as reach:
        reach.call("grow", {"name": "fresh"}).unwrap()
        until(lambda: "fresh" in {spec.name for spec in reach.specs()})


@pytest.mark.parametrize("revision", [None, "2025-11-25"])
def test_a_script_that_never_closes_prints_no_warning(sdk, revision):
    script = (
        "import asyncio; from langchain_reach import Reach; reach = Reach();"
        f"reach.add_target('it', protocol='mcp', endpoint={sdk.url!r}, revision={revision!r});"
        "print(asyncio.run(reach.acall('echo', {'text': 'hi'})).value)"
    )
    done = subprocess.run([sys.executable, "-W", "always::ResourceWarning", "-c", script], capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"hi", b"")


class Scripted:
    """A server with sessions. `on_call` answers `tools/call`."""

    def __init__(self, service, on_call=None, announces=False):
        self.service, self.sessions, self.opened, self.names = service, set(), 0, ["pay", "look"]
        self._on_call, self._announces = on_call or done, announces
        self.url = f"{service.url}/mcp"
        service.on("POST /mcp", self._answer).on("DELETE /mcp", Response(204))

    def calls(self):
        return [request for request in self.service.seen("POST /mcp") if request.json.get("method") == "tools/call"]

    def _answer(self, request):
        message = request.json
        if "wrong" in request.headers.get("X-Key", ""):
            return Response(401, f"not {request.headers['X-Key']}")
        if message["method"] == "initialize":
            self.opened += 1
            self.sessions.add(session := str(self.opened))
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": self._announces}}}
            return Response(200, {"id": message["id"], "result": result}, {"Mcp-Session-Id": session})
        if request.headers["Mcp-Session-Id"] not in self.sessions:
            return Response(404)
        if message["method"] == "tools/call":
            return self._on_call(request)
        tools = [{"name": name, "annotations": {"readOnlyHint": name != "pay"}} for name in self.names]
        return {"id": message["id"], "result": {"tools": tools}} if "id" in message else Response(202)


def done(request, text="done"):
    return {"id": request.json["id"], "result": {"content": [{"type": "text", "text": text}]}}


def event(message):
    return f"data: {json.dumps(message)}\n\n".encode()


def test_a_forgotten_session_is_opened_again_and_ended_at_close(service):
    server = Scripted(service)
    with connect(server.url) as reach:
        server.sessions.clear()
        result = reach.call("pay", {})
        assert (result.value, result.attempts) == ("done", 2)
        server.sessions.clear()
        assert reach.health()["it"]["status"] == "up"
    assert [call.headers["Mcp-Session-Id"] for call in server.calls()] == ["1", "2"]
    assert "3" in [request.headers["Mcp-Session-Id"] for request in service.seen("DELETE /mcp")]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (DROP, "outcome_unknown"),
        (Response(502), "outcome_unknown"),
        (Response(202), "outcome_unknown"),
        (Response(200, "<html>"), "outcome_unknown"),
        (Response(200, {"id": -1, "result": {}}), "outcome_unknown"),
        (Response(200, b": ping\n\n", EVENTS), "outcome_unknown"),
        (Response(200, b"id: 1\nretry: 1\n\n", EVENTS), "outcome_unknown"),
        (Response(400, {"id": None, "error": {"code": 7, "message": "half done"}}), "outcome_unknown"),
        (Response(400, {"id": None, "error": {"code": -32602, "message": "no"}}), "rejected"),
        (Response(403), "auth_failed"),
    ],
)
def test_a_failed_write_is_sent_once_and_in_doubt_unless_refused(service, answer, kind):
    server = Scripted(service, lambda _: answer)
    with connect(server.url) as reach:
        assert (reach.call("pay", {}).error.kind, len(server.calls())) == (kind, 1)


def test_a_stream_that_the_server_ends_early_is_resumed(service):
    server = Scripted(service, lambda _: Response(200, b"id: e1\nretry: 1\ndata:\n\n", EVENTS))
    service.on("GET /mcp", lambda _: Response(200, event(done(server.calls()[0])), EVENTS))
    with connect(server.url) as reach:
        assert reach.call("pay", {}).value == "done"
    assert (len(server.calls()), service.seen("GET /mcp")[0].headers["Last-Event-ID"]) == (1, "e1")


def test_an_answer_counts_though_its_stream_stays_open(service):
    server = Scripted(service, lambda call: Response(200, event(done(call)), {**EVENTS, "Content-Length": 9999}))
    with connect(server.url, timeout=5) as reach:
        assert [reach.call("pay", {}).value for _ in range(2)] == ["done"] * 2


def test_a_change_is_heard_on_the_sessions_own_stream(service):
    server = Scripted(service, announces=True)
    service.on("GET /mcp", Response(200, event({"method": "notifications/tools/list_changed"}), EVENTS))
    with connect(server.url) as reach:
        server.names.append("fresh")
        until(lambda: "fresh" in {spec.name for spec in reach.specs()})


@pytest.mark.parametrize("form", [lambda message: message, lambda message: Response(200, event(message), EVENTS)])
def test_a_reply_over_the_limit_is_refused(service, form):
    with connect(Scripted(service, lambda call: form(done(call, "x" * 2000))).url, {"reply_bytes": 1000}) as reach:
        assert "larger than 1,000 bytes" in reach.call("look", {}).error.message


def test_no_credential_follows_a_redirect(service):
    with Service() as other:
        server = Scripted(service, lambda _: Response(307, headers={"Location": other.url}))
        with connect(server.url, headers={"X-Key": "canary-1234"}) as reach:
            assert reach.call("look", {}).error.kind == "rejected"
        assert other.requests == []


def test_tls_takes_a_private_authority(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Service(tls=context) as service, connect(Scripted(service).url, tls={"ca": "ca.pem"}) as reach:
        assert reach.call("look", {}).value == "done"


def person(name):
    return Caller(name, values={"key": f"canary-{name}"})


def test_each_caller_has_a_session_and_they_are_bounded(service):
    server, lister = Scripted(service), {**PER_CALLER, "value": "canary-lister"}
    with connect(server.url, auth=PER_CALLER, list_auth=lister, max_sessions=2) as reach:
        for name in "abacab":
            reach.call("look", {}, caller=person(name)).unwrap()
        assert reach.call("look", {}).error.kind == "denied"
    assert [call.headers["Mcp-Session-Id"] for call in server.calls()] == list("232425")
    owners = {(r.headers["Mcp-Session-Id"], r.headers["X-Key"][7:]) for r in service.seen("DELETE /mcp")}
    assert owners == {("1", "lister"), ("2", "a"), ("3", "b"), ("4", "c"), ("5", "b")}


def test_an_idle_callers_session_is_ended(service):
    with connect(Scripted(service).url, auth=PER_CALLER, session_idle=0.1) as reach:
        reach.call("look", {}, caller=person("a")).unwrap()
        assert until(lambda: service.seen("DELETE /mcp"))[0].headers["X-Key"] == "canary-a"


def test_a_callers_refused_key_is_shown_to_none_of_the_calls_that_waited(service):
    with connect(Scripted(service).url, auth=PER_CALLER) as reach, ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: reach.call("look", {}, caller=person("wrong")), range(8)))
    assert {(result.error.kind, "canary" in result.text) for result in results} == {("auth_failed", False)}
