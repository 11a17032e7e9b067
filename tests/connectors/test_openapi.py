import copy
import json
import re
import time
from pathlib import Path
from random import Random

import pytest
import yaml

from langchain_reach import ConfigError, Reach
from langchain_reach.schemas.validation import schema_problem
from tests.support import needs, openapi
from tests.support.openapi import INT, STR, body, document, fields, parameter, real_document, ref
from tests.support.prism import generated_calls, prism
from tests.support.service import Response, Service

api = openapi.api

KEY = {"type": "api_key", "value": "canary-7Q"}
NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(yaml.safe_dump(data))
    return path


def secured(*parameters, **schemes):
    return document("GET /x", *parameters, top={"components": {"securitySchemes": schemes}})


def assert_portable(node):
    assert not node.keys() & {"$ref", "$defs", "const", "additionalProperties", "oneOf", "allOf"}
    items = [node["items"]] if node.get("type") == "array" else []
    for inner in [*node.get("properties", {}).values(), *node.get("anyOf", ()), *items]:
        assert_portable(inner)


def assert_usable(reach):
    tools = [tool for tool in reach.get_tools() if tool.name != "reach_read"]
    for tool in tools:
        assert all(map(NAME.fullmatch, [tool.name, *tool.args]))
        assert 0 < len(tool.description) <= 1024
        assert tool.args_schema.keys() <= {"type", "properties", "required"}
        assert_portable(tool.args_schema)
        json.dumps(tool.args_schema, allow_nan=False)
        assert schema_problem(tool.spec.input_schema) is None
    return len({tool.name for tool in tools})


def test_every_operation_of_the_real_documents_is_a_usable_tool(api, caplog):
    index = json.loads(needs.data("openapi", "index.json").read_text())
    counts = {name: assert_usable(api(real_document(name)).reach) for name in index}
    assert counts == {name: facts["operations"] for name, facts in index.items()}
    assert not caplog.records


def test_prism_accepts_generated_calls(tmp_path):
    source = real_document("petstore3.yaml")
    with prism(needs.program("prism"), source, tmp_path) as url:
        results = [result for _, _, result in generated_calls(source, url, Random(7))]
        with Reach(store="memory://") as reach:  # the judge can also say no
            reach.add_target("raw", protocol="rest", endpoint=url, tools={"t": {"request": "GET /pet/seven"}})
            assert "422" in reach.call("t", {}).text
    assert (len(results), [result.text for result in results if not result.ok]) == (57, [])


def test_damage_anywhere_in_a_document_leaves_usable_tools(api):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    junk = [None, True, False, -1, 1.5, float("nan"), "", "x", [], [[]], [None], {}, {"$ref": "#/no"}, {"$ref": "#"}]
    random, sources = Random(1), [real_document(name) for name in ("petstore3.yaml", "oai-uber.yaml")]
    for _ in range(60):
        source = copy.deepcopy(random.choice(sources))
        spots = [spot for key in source if isinstance(source[key], dict) for spot in places(source[key])]
        for node, key in random.sample(spots, 25):
            node[key] = copy.deepcopy(random.choice(junk))
        tool = api(source)
        assert assert_usable(tool.reach) == len(tool.names)


def test_a_bad_operation_is_skipped_with_a_warning_and_costs_no_other(api, service, caplog):
    source = document(schemas={"A": fields(b=ref("B")), "B": fields(c=ref("Gone")), "C": fields(a=ref("A"))})
    source["paths"]["/x"]["get"]["responses"] = {"200": {"content": {"application/json": {"schema": ref("A")}}}}
    source["paths"] |= {
        "/deep": {"post": {"requestBody": body(ref("A"))}, "put": {"requestBody": body(ref("C"))}},
        "/remote": {"post": {"requestBody": body({"$ref": f"{service.url}/a.json"})}},
        "/place": {"get": {"parameters": [parameter("a", "nowhere")]}, "put": "text"},
        "/loop": {"$ref": "#/paths/~1loop"},
        "/{brace": {"get": {}},
    }
    assert (api(source).names, service.requests, len(caplog.records)) == (["t"], [], 7)
    assert "put_deep (PUT /deep): $ref '#/components/schemas/Gone' points to nothing" in caplog.text


def test_missing_repeated_and_long_ids_give_names_in_any_order(api):
    ids = {"/a/{id}": None, "/a/id": None, "/b": "same", "/c": "same", "/d": "x" * 70 + "1", "/e": "x" * 70 + "2"}
    paths = [(path, {"get": {"operationId": name}}) for path, name in (ids | {"/pets/{id}": None}).items()]
    names, backwards = (api({"openapi": "3.1.0", "paths": dict(each)}).names for each in (paths, paths[::-1]))
    assert (names, len(set(names))) == (backwards[::-1], 7)
    assert {"same_get_b", "get_pets_id"} < set(names)
    assert all(map(NAME.fullmatch, names))


def test_references_to_neighbouring_files(api):
    write("common/types.yaml", {"Pet": fields(age={"$ref": "#/Age"}, home={"$ref": "../api/a.yaml#/Home"}), "Age": INT})
    operation = {"operationId": "t", "requestBody": body({"$ref": "../../common/types.yaml#/Pet"})}
    write("api/paths/my pets.yaml", {"post": operation})
    home = fields(pet={"$ref": "../common/types.yaml#/Pet"})
    tool = api(
        write("api/a.yaml", {"openapi": "3.0.0", "paths": {"/x": {"$ref": "paths/my%20pets.yaml"}}, "Home": home})
    )
    assert tool.sent({"home": {"pet": {"age": 3}}}).json == {"home": {"pet": {"age": 3}}}
    tool.refused({"home": {"pet": {"age": "old"}}})


@pytest.mark.parametrize("name", ["../outside.yaml", "link.yaml", ".hidden/a.yaml", "a.txt", "missing.yaml"])
def test_other_files_are_not_read(api, caplog, monkeypatch, name):
    for path in ("outside.yaml", "project/.hidden/a.yaml", "project/a.txt"):
        write(path, STR)
    monkeypatch.chdir("project")
    Path("link.yaml").symlink_to("../outside.yaml")
    assert api(write("a.yaml", document("GET /x", parameter("a", schema={"$ref": name})))).names == []
    assert name in caplog.text


def test_credentials_go_with_the_document_request_only_to_the_endpoint(api, service):
    keys = {"auth": {"type": "bearer", "token": "canary-7Q"}, "headers": {"X-Team": "a"}}
    service.on("GET /api.json", document())
    assert api(f"{service.url}/api.json", **keys).names == ["t"]
    assert service.requests[0].headers["Authorization"] == "Bearer canary-7Q"
    with Service() as other:
        other.on("GET /old", Response(302, headers={"Location": "/a"})).on("GET /a", yaml.safe_dump(document()))
        assert api(f"{other.url}/old", **keys).names == ["t"]
    assert [(each.headers["Authorization"], each.headers["X-Team"]) for each in other.requests] == [(None, None)] * 2


def test_a_document_that_wants_the_credentials_says_why_it_got_none(api, service, caplog):
    service.on("GET /api.json", Response(401))
    api(f"{service.url}/api.json", endpoint=None, auth={"type": "bearer", "token": "canary-7Q"})
    assert "only to the origin of the target's endpoint" in caplog.text


def test_a_document_that_cannot_be_fetched_is_reported_and_tried_again(api, service, caplog):
    service.on("GET /api.json", Response(503), document(top={"servers": [{"url": "/v2"}]}))
    tool = api(f"{service.url}/api.json", endpoint=None)
    assert (tool.names, "HTTP 503" in caplog.text) == ([], True)
    give_up = time.monotonic() + 20
    while not tool.names and time.monotonic() < give_up:
        time.sleep(0.05)
    assert tool.sent().path == "/v2/x"


def test_a_document_over_the_limit_is_refused(service):
    service.on("GET /a", document(description="a" * 2000))
    target = {"protocol": "rest", "endpoint": service.url, "openapi": f"{service.url}/a"}
    with pytest.raises(ConfigError, match=r"limits\.document_bytes"):
        Reach.from_config({"store": "memory://", "limits": {"document_bytes": 1000}, "targets": {"a": target}})


def test_servers_are_used_only_without_an_endpoint(api, service):
    server = {"url": service.url + "/{v}", "variables": {"v": {"default": "v1"}}}
    top = {"servers": [server, {"url": f"{service.url}/sandbox"}]}
    assert api(document(top=top), endpoint=None).sent().path == "/v1/x"
    own = document(top=top, servers=[{"url": f"{service.url}/files"}])
    assert [api(own, endpoint=None).sent().path, api(own).sent().path] == ["/files/x", "/x"]
    old = {"host": f"127.0.0.1:{service.port}", "basePath": "/v0", "schemes": ["http"]}
    assert api(document(version="2.0", top=old), endpoint=None).sent().path == "/v0/x"


@pytest.mark.parametrize(
    ("place", "seen"),
    [
        ("header", ("/x", "canary-7Q", "c=1")),
        ("query", ("/x?k=canary-7Q", None, "c=1")),
        ("cookie", ("/x", None, "c=1; k=canary-7Q")),
    ],
)
def test_an_api_key_goes_where_the_document_says(api, place, seen):
    source = secured(parameter("k", place), parameter("c", "cookie"), key={"type": "apiKey", "in": place, "name": "k"})
    tool = api(source, auth=KEY)
    sent = tool.sent({"c": "1"})
    assert ((sent.target, sent.headers["k"], sent.headers["Cookie"]), list(tool.shown)) == (seen, ["c"])


def test_a_token_endpoint_comes_from_the_document_but_not_from_another_origin(api, service):
    def source(url):
        return secured(o={"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": url}}})

    service.on("POST /token", {"access_token": "canary-T"})
    auth = {"type": "oauth2", "client_id": "me", "client_secret": "canary-7Q"}
    assert api(source("/token"), auth=auth).sent().headers["Authorization"] == "Bearer canary-T"
    with pytest.raises(ConfigError, match=r"needs token_endpoint. The document names http://127.0.0.1:1/t"):
        api(source("http://127.0.0.1:1/t"), auth=auth)


def test_auth_that_fits_no_scheme_gets_a_warning(api, caplog):
    api(secured(key={"type": "apiKey", "in": "header", "name": "X-Key"}), auth={"type": "bearer", "token": "canary-7Q"})
    assert "asks for header x-key" in caplog.text


def test_entries_adjust_imported_tools_beside_declared_ones(api, service):
    service.on("GET /x", {"data": [1], "c": "a"}, {"data": [2]})
    adjusted = {
        "paginate": {"items": "data", "next": "c", "param": "after"},
        "query": {"size": 1},
        "headers": {"A": "b"},
    }
    tools = {"t": adjusted, "own": {"request": "GET /own"}}
    tool = api(document("GET /x", parameter("size", required=True)), prefix="s_", tools=tools)
    assert tool.reach.call("s_t", {}).unwrap() == [1, 2]
    assert (service.requests[1].target, service.requests[1].headers["A"]) == ("/x?size=1&after=a", "b")
    assert tool.sent(tool="s_own").path == "/own"
    assert api(document(), tools={"t": {"request": "GET /mine"}}).sent().path == "/mine"


@pytest.mark.parametrize(
    ("source", "keys", "said"),
    [
        ("missing.yaml", {}, "openapi: .*missing.yaml: cannot be read"),
        ("ftp://127.0.0.1/a", {}, "expected a URL"),
        ({"paths": {}}, {}, "not an OpenAPI document"),
        ({"swagger": "1.2"}, {}, "1.2 is not supported"),
        (document(), {"endpoint": None}, "endpoint: is required"),
        (document(), {"auth": KEY}, "needs either header or query"),
        (None, {"auth": KEY}, "needs either header or query"),
        (document(), {"tools": {"tt": {}}}, "no such tool"),
        (document(), {"tools": {"t": {"json": {}}}}, "describes this body"),
        (document(), {"tools": {"t": {"args": {"a": "string"}}}}, "no argument 'a'"),
        (document("POST /x"), {"tools": {"t": {"paginate": {}}}}, "only a read is paged"),
    ],
)
def test_a_wrong_declaration_is_named(api, source, keys, said):
    with pytest.raises(ConfigError, match=said):
        api(source, **keys)
