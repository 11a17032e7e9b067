import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.connectors.http.escaping import encode_pairs, path_value
from langchain_reach.connectors.http.urls import read_pairs
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ConfigError
from tests.support.rest import Rest
from tests.support.service import Response

KEY_IN_QUERY = {"type": "api_key", "query": "key", "value": "canary-7Q"}


async def test_arguments_stay_values_in_the_path_and_query(service):
    service.on("GET /*", {"a": 1})
    rest = Rest(service.url + "/v1/?v=2", "GET /o/{id}?kind=a", {"args": {"id": "string"}})
    reply = await rest.send({"id": "a/b?c#", "on": True, "q": "x&y=1", "n": [1, 2], "no": None, "kind": "b", "v": 3})
    assert reply.value == {"a": 1}
    assert service.requests[0].target == "/v1/o/a%2Fb%3Fc%23?v=2&on=true&q=x%26y%3D1&n=1&n=2&kind=a"
    assert re.fullmatch(
        f"00-{rest.attempt.call.trace_id}-[0-9a-f]{{16}}-01", service.requests[0].headers["traceparent"]
    )


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_survives_escaping(name, value):
    assert read_pairs(encode_pairs({name: value})) == {name: value}
    escaped = path_value("id", f"x{value.replace('.', '')}")
    assert unquote(escaped) == f"x{value.replace('.', '')}"
    assert not set(escaped) & set("/?#;\\")


@pytest.mark.parametrize(
    "args", [*({"id": bad} for bad in ["", ".", "..", "a/../b", None, "\ud800"]), {"h": "a\r\nB: c"}]
)
async def test_a_value_that_would_change_the_request_is_refused(service, args):
    rest = Rest(service.url, "GET /o/{id}", {"args": {"id": "string", "h?": "string"}, "headers": {"H": "{{args.h}}"}})
    failure = await rest.fail({"id": "1", **args})
    assert (failure.kind, failure.sent, service.requests) == ("invalid_arguments", False, [])


async def test_templates_leave_out_what_is_absent_and_need_their_caller(service):
    service.on("POST /x", Response(204))
    tool = {
        "args": {"a": "integer", "b?": "string", "c": "boolean"},
        "json": {"f": {"a": "{{args.a}}", "b": "is {{args.b}}"}, "by": "{{caller.tenant}}"},
        "idempotency_header": "Idempotency-Key",
    }
    rest = Rest(service.url, "POST /x", tool)
    reply = await rest.send({"a": 1, "c": False}, caller=Caller("u", tenant="t"), idempotency_key="k1")
    assert reply.value is None
    assert service.requests[0].json == {"f": {"a": 1}, "by": "t", "c": False}
    assert service.requests[0].headers["Idempotency-Key"] == "k1"
    assert (await rest.fail({"a": 1})).kind == (await rest.fail({"a": 1}, caller=Caller("u"))).kind == "denied"


async def test_a_form_takes_the_other_arguments(service):
    service.on("POST /x", "ok")
    await Rest(service.url, "POST /x", {"form": {"v": 1}}).send({"a": "b c"})
    assert service.requests[0].body == b"a=b%20c&v=1"


@pytest.mark.parametrize(
    ("line", "tool", "said"),
    [
        ("/x", {}, "a method and a path"),
        ("GET /{ordr}", {"args": {"order": "string"}}, "Did you mean 'order'"),
        ("GET /{a", {}, "brace"),
        ("GET /x", {"query": {"a": "{{args.b}}"}}, "neither args nor bind"),
        ("GET /x", {"headers": {"a": "{{caller.name}}"}}, "caller.values"),
        ("POST /x", {"paginate": {}}, "effect: read"),
    ],
)
def test_a_wrong_declaration_is_named(line, tool, said):
    with pytest.raises(ConfigError, match=said):
        Rest("http://127.0.0.1:1", line, tool)


@pytest.mark.parametrize(
    ("query", "line", "auth"),
    [("?key=1", "GET /x", None), ("", "GET /x", KEY_IN_QUERY), ("", "POST /x?key={key}", KEY_IN_QUERY)],
)
def test_an_argument_that_the_targets_own_query_would_replace_is_refused(query, line, auth):
    with pytest.raises(ConfigError, match="'key' would never be sent"):
        Rest(f"http://127.0.0.1:1{query}", line, {"args": {"key": "string"}}, auth=auth)


async def test_an_argument_in_the_body_may_share_its_name_with_the_key_in_the_query(service):
    service.on("POST /x", "ok")
    await Rest(service.url, "POST /x", {"args": {"key": "string"}}, auth=KEY_IN_QUERY).send({"key": "A"})
    assert (service.requests[0].query, service.requests[0].json) == ({"key": "canary-7Q"}, {"key": "A"})


async def test_a_cursor_goes_in_the_body_and_a_repeat_ends_the_list(service):
    service.on("POST /x", {"data": [1], "c": "a"}, {"data": [2], "c": "a"})
    tool = {"effect": "read", "paginate": {"items": "data", "next": "c", "param": "after"}}
    reply = await Rest(service.url, "POST /x", tool).send({"q": 1})
    assert [request.json for request in service.requests] == [{"q": 1}, {"q": 1, "after": "a"}]
    assert reply.value == [1, 2]
    assert "repeated a cursor" in reply.warnings[0]


@pytest.mark.parametrize(("way", "sent"), [("page", ["1", "2", "3"]), ("offset", ["0", "2", "3"])])
async def test_numbered_pages_end_at_an_empty_one(service, way, sent):
    service.on("GET /x", [1, 2], [3], [])
    reply = await Rest(service.url, tool={"paginate": {way: "n"}}).send()
    assert (reply.value, reply.warnings) == ([1, 2, 3], ())
    assert [request.query["n"] for request in service.requests] == sent


async def test_links_are_followed_on_the_same_origin_only(service):
    links = ['</x?p=0>; rel="prev", </x?p=2>; rel="next"', "<http://127.0.0.1:1/x>; rel=next"]
    service.on("GET /x", *(Response(200, [n], {"Link": link}) for n, link in enumerate(links)))
    reply = await Rest(service.url, tool={"paginate": {}}).send()
    assert (reply.value, service.requests[1].target) == ([0, 1], "/x?p=2")
    assert "same origin" in reply.warnings[0]


async def test_limits_cover_all_pages(service):
    service.on("GET /x", lambda request: [request.query["n"] * 40])
    tool = {"paginate": {"page": "n", "max_pages": 3}}
    assert "limit of 3 pages" in (await Rest(service.url, tool=tool).send()).warnings[0]
    assert (await Rest(service.url, tool=tool, limit=100).fail()).kind == "invalid_result"


@pytest.mark.parametrize(
    ("path", "status", "well"), [(None, 404, 1), (None, 501, 1), (None, 503, 0), ("h", 404, 0), ("h", 200, 1)]
)
async def test_probes(service, path, status, well):
    service.on(f"GET /{path or ''}", Response(status))
    probe = Rest(service.url, health={"path": path}).connector.probe(service.url)
    if well:
        await probe
    else:
        with pytest.raises(Exception, match=f"HTTP {status}"):
            await probe
    assert len(service.requests) == 1


async def test_a_next_url_in_the_body_is_followed_on_the_same_origin_only(service):
    links = ["/x?p=2", f"{service.url}/x?p=3&s=a%2Fb", "http://127.0.0.1:1/x"]
    service.on("GET /x", *({"data": [n], "links": {"next": link}} for n, link in enumerate(links)))
    reply = await Rest(service.url, tool={"paginate": {"items": "data", "next": "links.next"}}).send()
    assert [request.target for request in service.requests] == ["/x", "/x?p=2", "/x?p=3&s=a%2Fb"]
    assert (reply.value, "same origin" in reply.warnings[0]) == ([0, 1, 2], True)
