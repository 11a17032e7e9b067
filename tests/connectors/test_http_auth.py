import asyncio

import httpx
import httpx2
import pytest

from langchain_reach import Caller, Reach
from tests.support.rest import Rest
from tests.support.service import Response

BASIC = "Basic bWU6Y2FuYXJ5LTdR"


class SyncOnly(httpx.Auth):
    def sync_auth_flow(self, request):
        request.headers["Authorization"] = "Bearer canary-7Q"
        yield request


async def _async_auth(caller):
    return httpx2.BasicAuth(caller.id, caller.values["t"])


@pytest.mark.parametrize(
    ("auth", "sent"),
    [
        ({"type": "bearer", "token": "canary-7Q\n"}, "Bearer canary-7Q"),
        ({"type": "api_key", "header": "Authorization", "value": "Token canary-7Q"}, "Token canary-7Q"),
        ({"type": "basic", "username": "me", "password": "canary-7Q"}, BASIC),
        ({"type": "bearer", "token": "{{caller.values.t}}"}, "Bearer canary-7Q"),
        (httpx.BasicAuth("me", "canary-7Q"), BASIC),
        (SyncOnly(), "Bearer canary-7Q"),
        (_async_auth, BASIC),
        (lambda caller: {"type": "bearer", "token": caller.values["t"]}, "Bearer canary-7Q"),
    ],
)
async def test_a_credential_is_sent_and_masked(service, auth, sent):
    service.on("GET /x", "ok")
    rest = Rest(service.url, auth=auth)
    await rest.send(caller=Caller("me", values={"t": "canary-7Q"}))
    assert service.requests[0].headers["Authorization"] == sent
    assert rest.masked(f"{sent.split()[1]} canary-7Q") == "[hidden] [hidden]"


async def test_a_password_from_the_environment_need_not_be_utf_8(service):
    service.on("GET /x", "ok")
    await Rest(service.url, auth={"type": "basic", "username": "me", "password": "caf\udce9"}).send()
    assert service.requests[0].headers["Authorization"] == "Basic bWU6Y2Fm6Q=="


async def test_each_caller_has_its_own_token(service):
    service.on("GET /x", lambda request: request.headers["Authorization"])
    rest = Rest(service.url, auth={"type": "bearer", "token": "{{caller.values.t}}"})
    replies = await asyncio.gather(*(rest.send(caller=Caller(n, values={"t": n})) for n in "ab" * 10))
    assert [reply.value for reply in replies] == ["Bearer a", "Bearer b"] * 10
    assert rest.connector.per_caller
    assert (await rest.fail()).kind == (await rest.fail(caller=Caller("c"))).kind == "denied"


@pytest.mark.parametrize(("status", "count"), [(401, 2), (503, 1)])
async def test_a_flow_resends_a_write_only_after_a_refusal(service, status, count):
    class Twice(httpx.Auth):
        def auth_flow(self, request):
            yield request
            yield request

    service.on("POST /x", Response(status))
    await Rest(service.url, "POST /x", auth=Twice()).fail()
    assert len(service.requests) == count


def _oauth(service, **keys):
    auth = {"type": "oauth2", "token_endpoint": service.url + "/token", "client_id": "id", "client_secret": "s", **keys}
    return Rest(service.url, "POST /x", auth=auth)


async def test_many_loops_share_one_token_and_one_more_after_a_401(service):
    service.on("POST /token", {"access_token": "old"}, {"access_token": "new", "expires_in": "3600"})
    service.on("POST /x", lambda r: "ok" if r.headers["Authorization"] == "Bearer new" else Response(401))
    rest = _oauth(service)
    calls = [asyncio.to_thread(asyncio.run, rest.send()) for _ in range(4)] + [rest.send() for _ in range(10)]
    assert {reply.value for reply in await asyncio.gather(*calls)} == {"ok"}
    assert len(service.seen("POST /token")) == 2


async def test_a_rotated_refresh_token_outlives_its_target(service):
    service.on("POST /token", {"access_token": "a", "expires_in": 30, "refresh_token": "second"}).on("POST /x", "ok")
    for _ in range(2):
        await _oauth(service, refresh_token="first").send()
    assert [request.body.rpartition(b"=")[2] for request in service.seen("POST /token")] == [b"first", b"second"]


@pytest.mark.parametrize("asked_for", ["probe", "document", "mcp", "wsdl", "agent card"])
@pytest.mark.parametrize("flow", [False, True])
def test_a_token_that_is_echoed_outside_any_call_is_masked(service, flow, asked_for):
    service.on("POST /token", {"access_token": "canary-7Q"})
    for route in ("GET /x", "POST /", "GET /.well-known/agent-card.json"):
        service.on(route, Response(403, "canary-7Q may not"))
    auth = {"type": "oauth2", "token_endpoint": service.url + "/token", "client_id": "id", "client_secret": "s"}
    keys = {
        "probe": {"protocol": "rest", "tools": {"t": {"request": "GET /x"}}, "health": {"path": "/x"}},
        "document": {"protocol": "rest", "openapi": service.url + "/x"},
        "mcp": {"protocol": "mcp"},
        "wsdl": {"protocol": "soap", "wsdl": service.url + "/x"},
        "agent card": {"protocol": "agent"},
    }[asked_for]
    with Reach(store="memory://") as reach:
        auth = SyncOnly() if flow else auth
        reach.add_target("s", endpoint=service.url, auth=auth, **keys)
        report = str(reach.health())
    assert "[hidden] may not" in report and "canary" not in report


@pytest.mark.parametrize(("status", "kind"), [(400, "auth_failed"), (200, "auth_failed"), (503, "unavailable")])
async def test_without_a_token_nothing_is_sent(service, status, kind):
    service.on("POST /token", Response(status, {"error": "invalid_client"}))
    failure = await _oauth(service).fail()
    assert (failure.kind, failure.sent, "invalid_client" in failure.message) == (kind, False, True)


async def test_oauth2_can_send_the_client_secret_in_the_body(service):
    service.on("POST /token", {"access_token": "canary-T"}).on("GET /x", "ok")
    auth = {"type": "oauth2", "token_endpoint": f"{service.url}/token", "client_id": "me", "client_secret": "s&7 Q"}
    await Rest(service.url, auth=auth | {"client_auth": "body"}).send()
    grant, call = service.requests
    assert grant.body == b"grant_type=client_credentials&client_id=me&client_secret=s%267%20Q"
    assert (grant.headers["Authorization"], call.headers["Authorization"]) == (None, "Bearer canary-T")
