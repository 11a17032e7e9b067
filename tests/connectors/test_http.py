import asyncio
import contextlib
import gzip
import ssl

import pytest
import trustme

from tests.support.rest import Rest
from tests.support.service import DROP, HANG, Response, Service

XML = "application/xml"


@pytest.mark.parametrize(
    ("kind", "body", "value"),
    [
        ("application/problem+json", b'\xef\xbb\xbf{"a":1}', {"a": 1}),
        ("text/plain; charset=gbk", "茶".encode("gbk"), "茶"),
        ("image/png", b"\x89P", b"\x89P"),
        (XML, b'<a id="1"><b>x</b><b/></a>', {"a": {"@id": "1", "b": ["x", None]}}),
        (XML, '<?xml version="1.0" encoding="GBK"?><a>茶</a>'.encode("gbk"), {"a": "茶"}),
    ],
)
async def test_a_reply_is_read_as_its_type_says(service, kind, body, value):
    service.on("GET /x", Response(200, body, {"Content-Type": kind}))
    assert (await Rest(service.url).send()).value == value


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "application/json"}, b"<html>"),
        ({"Content-Type": XML}, b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'),
        ({"Content-Type": XML}, b"<a>" * 200 + b"</a>" * 200),
        ({"Content-Encoding": "gzip"}, b"not compressed"),
        ({"Content-Encoding": "gzip"}, gzip.compress(b"0" * 5_000_000, mtime=0)),
    ],
    ids=["json", "entity", "deep", "gzip", "large"],
)
async def test_a_reply_that_is_not_what_it_claims_or_too_large_is_invalid(service, headers, body):
    service.on("GET /x", Response(200, body, headers))
    failure = await Rest(service.url, limit=100_000).fail()
    assert (failure.kind, failure.sent) == ("invalid_result", True)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_a_request_on_a_dropped_connection_is_not_resent_and_has_no_cookie(service, method):
    service.on(f"{method} /x", Response(200, "ok", {"Set-Cookie": "a=b"}), DROP)
    rest = Rest(service.url, f"{method} /x")
    await rest.send()
    assert (await rest.fail()).sent
    first, second = service.requests
    assert (first.port, second.headers["Cookie"]) == (second.port, None)


async def test_a_refused_connection_is_not_sent(service):
    service.stop()
    failure = await Rest(service.url, "POST /x").fail()
    assert (failure.kind, failure.sent, "refused" in failure.message) == ("unavailable", False, True)


async def test_a_cancelled_attempt_knows_whether_it_left(service):
    service.on("POST /token", HANG).on("POST /x", HANG)
    auth = {"type": "oauth2", "token_endpoint": service.url + "/token", "client_id": "a", "client_secret": "b"}
    for rest, route in [
        (Rest(service.url, "POST /x", auth=auth), "POST /token"),
        (Rest(service.url, "POST /x"), "POST /x"),
    ]:
        task = asyncio.create_task(rest.send())
        while not service.seen(route):
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])
        assert rest.attempt.sent is (route == "POST /x")


async def test_a_private_authority_and_a_client_certificate():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path("me.pem")
    with Service(tls=context) as service:
        service.on("GET /x", "ok")
        failure = await Rest(service.url).fail()
        assert ("not trusted" in failure.message, failure.sent) == (True, False)
        assert (await Rest(service.url, tls={"ca": "ca.pem", "cert": "me.pem"}).send()).value == "ok"


async def test_proxy_variables(service, monkeypatch):
    with Service() as proxy:
        proxy.on("GET /x", "proxy")
        service.on("GET /x", "direct")
        monkeypatch.setenv("ALL_PROXY", f"me:pw@127.0.0.1:{proxy.port}")
        assert (await Rest(service.url).send()).value == "proxy"
        assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="
        failure = await Rest(service.url.replace("http", "https"), "POST /x").fail()
        assert ("No tunnel" in failure.message, failure.sent) == (True, False)
        monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.0/8")
        assert (await Rest(service.url).send()).value == "direct"


async def test_no_credential_follows_a_redirect_to_another_origin(service):
    with Service() as other:
        other.on("GET /y", "ok")
        service.on("GET /x", lambda r: Response(302, b"", {"Location": f"{other.url}/y?s=a%2Fb&k={r.query['k']}"}))
        rest = Rest(service.url, headers={"X-Shop": "1"}, auth={"type": "api_key", "query": "k", "value": "canary-7Q"})
        assert (await rest.send()).value == "ok"
        assert (other.requests[0].target, other.requests[0].headers["X-Shop"]) == ("/y?s=a%2Fb", None)


async def test_a_read_follows_five_redirects(service):
    service.on("GET /x", Response(302, b"", {"Location": "/x"}))
    assert "more than 5" in (await Rest(service.url).fail()).message
    assert len(service.requests) == 6


@pytest.mark.parametrize(
    ("status", "to", "count"), [(301, "/y", 1), (302, "/y", 1), (307, "http://127.0.0.1:1/y", 1), (308, "/y", 2)]
)
async def test_a_redirected_write_that_fails_stays_in_doubt(service, status, to, count):
    service.on("POST /x", Response(status, b"", {"Location": to})).on("GET /y", "ok")
    assert (await Rest(service.url, "POST /x").fail({"a": 1})).sent
    assert [request.json for request in service.requests] == [{"a": 1}] * count


@pytest.mark.parametrize("answer", [Response(500), DROP, HANG, Response(200, b"{", {"Content-Type": "text/json"})])
async def test_a_303_means_that_the_write_happened(service, answer):
    service.on("POST /x", Response(303, b"", {"Location": "/y"})).on("GET /y", answer, "ok")
    rest = Rest(service.url, "POST /x")
    assert "carried out" in (await rest.send(timeout=0.5)).warnings[0]
    service.on("GET /y", "ok")
    assert (await rest.send()).value == "ok"


async def test_https_goes_through_a_proxy_tunnel_that_sees_no_credential(monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    heads, closed = [], asyncio.Event()

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", service.port)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
        closed.set()

    with Service(tls=context) as service:
        async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            rest = Rest(
                service.on("GET /x", "ok").url, tls={"ca": "ca.pem"}, auth={"type": "bearer", "token": "canary"}
            )
            assert (await rest.send()).value == "ok"
            await rest.connector.aclose()
            await closed.wait()
    (head,), (request,) = heads, service.requests
    assert head.startswith(f"CONNECT 127.0.0.1:{service.port} ")
    assert ("Basic bWU6cHc=" in head, "canary" in head) == (True, False)
    assert (request.headers["Authorization"], request.headers["Proxy-Authorization"]) == ("Bearer canary", None)
