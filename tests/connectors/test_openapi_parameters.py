from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach import Caller
from tests.support import openapi
from tests.support.openapi import INT, STR, body, document, fields, parameter

api = openapi.api

LIST, OBJECT = [4, 9], {"min": 2, "max": 5}


@pytest.mark.parametrize(
    ("place", "style", "explode", "written"),
    [
        ("path", None, None, ["a", "4,9", "min,2,max,5"]),
        ("path", "simple", True, ["a", "4,9", "min=2,max=5"]),
        ("path", "label", False, [".a", ".4,9", ".min,2,max,5"]),
        ("path", "label", True, [".a", ".4.9", ".min=2.max=5"]),
        ("path", "matrix", False, [";v=a", ";v=4,9", ";v=min,2,max,5"]),
        ("path", "matrix", True, [";v=a", ";v=4;v=9", ";min=2;max=5"]),
        ("query", None, None, ["v=a", "v=4&v=9", "min=2&max=5"]),
        ("query", "form", False, ["v=a", "v=4,9", "v=min,2,max,5"]),
        ("query", "spaceDelimited", None, ["v=a", "v=4%209", "v=min%202%20max%205"]),
        ("query", "pipeDelimited", None, ["v=a", "v=4%7C9", "v=min%7C2%7Cmax%7C5"]),
        ("query", "pipeDelimited", True, ["v=a", "v=4&v=9", "min=2&max=5"]),
        ("query", "deepObject", True, ["v=a", "v%5B0%5D=4&v%5B1%5D=9", "v%5Bmin%5D=2&v%5Bmax%5D=5"]),
        ("header", None, None, ["a", "4,9", "min,2,max,5"]),
        ("header", "simple", True, ["a", "4,9", "min=2,max=5"]),
        ("cookie", None, None, ["v=a", "v=4; v=9", "min=2; max=5"]),
        ("cookie", "form", False, ["v=a", "v=4,9", "v=min,2,max,5"]),
    ],
)
def test_every_style(api, place, style, explode, written):
    keys = {key: value for key, value in (("style", style), ("explode", explode)) if value is not None}
    tool = api(document("GET /x/{v}" if place == "path" else "GET /x", parameter("v", place, {}, **keys)))
    sent = [tool.sent({"v": value}) for value in ("a", LIST, OBJECT)]
    assert [each.target[3:] or each.headers["v"] or each.headers["Cookie"] for each in sent] == written


def test_an_unexploded_list_beside_a_deep_object(api):
    bins = parameter("bins", schema={"type": "array", "items": INT}, explode=False)
    tool = api(document("GET /x", bins, parameter("size", schema=fields(min=INT), style="deepObject")))
    assert unquote(tool.sent({"bins": LIST, "size": {"min": 2}}).target) == "/x?bins=4,9&size[min]=2"


@pytest.mark.parametrize(
    ("collection", "written"),
    [(None, "4,9"), ("csv", "4,9"), ("ssv", "4%209"), ("tsv", "4%099"), ("pipes", "4%7C9"), ("multi", "4&v=9")],
)
def test_the_collection_formats_of_version_2(api, collection, written):
    declared = {"name": "v", "in": "query", "type": "array", "items": INT, "collectionFormat": collection}
    assert api(document("GET /x", declared, version="2.0")).sent({"v": LIST}).target == f"/x?v={written}"


def test_json_content_reserved_characters_and_booleans(api):
    as_json = {"name": "f", "in": "query", "content": {"application/json": {"schema": fields(a=INT)}}}
    tool = api(document("GET /x", as_json, parameter("r", allowReserved=True), parameter("b", schema={})))
    sent = tool.sent({"f": {"a": 1}, "r": "a/b&c=d#e", "b": False})
    assert sent.target == "/x?f=%7B%22a%22%3A1%7D&r=a/b%26c%3Dd%23e&b=false"


def test_any_text_stays_inside_its_parameter(api):
    places = [parameter(place[0], place) for place in ("path", "query", "header", "cookie")]
    tool = api(document("GET /x/{p}/y", *places))
    usual = set(tool.sent(dict.fromkeys("pqhc", "a")).headers)

    @settings(max_examples=150)
    @given(st.text("a./\\?#&=;,%{} \r\n:é", max_size=6))
    def check(text):
        result = tool.reach.call("t", dict.fromkeys("pqhc", text))
        if not result.ok:
            assert result.error.kind == "invalid_arguments"
            return
        sent = tool.service.requests[-1]
        assert list(map(unquote, sent.path.split("/"))) == ["", "x", text, "y"]
        assert text not in {"", ".", ".."}
        assert (sent.query, set(sent.headers)) == ({"q": text}, usual)
        assert parse_qsl(sent.headers["Cookie"], separator=";") == [("c", text)]

    check()


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({}, {"user": "other"}),
        ({}, {"USER[]": "other"}),
        ({}, {"_method": "DELETE"}),
        ({}, {"key": "mine"}),
        ({"style": "deepObject"}, {"a][b": 1}),
        ({"style": "pipeDelimited"}, ["a|b"]),
    ],
)
def test_a_value_cannot_pose_as_another(api, keys, value):
    source = document("GET /x", parameter("v", schema={}, **keys), parameter("user"))
    api(source, auth={"type": "api_key", "query": "key", "value": "canary-7Q"}).refused({"v": value})


def test_an_id_cannot_name_another_operation(api):
    source = document("DELETE /orders/{id}")
    source["paths"] |= {"/orders/all": {"delete": {"operationId": "wipe"}}, "/orders/new": {"get": {}}}
    tool = api(source, exclude="wipe")
    assert "DELETE /orders/all" in tool.refused({"id": "all"})
    assert tool.sent({"id": "new"}).path == "/orders/new"


def test_one_name_in_several_places(api):
    places = [parameter("id", place) for place in ("query", "path", "header")]
    tool = api(document("PUT /x/{id}", *places, requestBody=body(fields(id=STR))))
    sent = tool.sent({"id": "p", "query_id": "q", "header_id": "h", "body_id": "b"})
    assert (sent.target, sent.headers["id"], sent.json) == ("/x/p?id=q", "h", {"id": "b"})


@pytest.mark.parametrize("where", ["target", "defaults"])
def test_a_bound_name_is_bound_in_every_place(api, where):
    source, bind = document("PUT /x/{user}", requestBody=body(fields(user=STR))), {"bind": {"user": "{{caller.id}}"}}
    tool = api(source, **(bind if where == "target" else {"defaults": bind}))
    sent = tool.sent(dict.fromkeys(tool.shown, "other"), caller=Caller("me"))
    assert (sent.path, sent.json) == ("/x/me", {"user": "me"})


def test_what_the_configuration_sends_is_not_shown(api):
    names = ("X-Key", "Idempotency-Key", "X-Version", "Host", "X-HTTP-Method-Override", "Content-Type", "X-Note")
    source = document("POST /x", *(parameter(name, "header", required=True) for name in names))
    auth = {"type": "api_key", "header": "x-key", "value": "canary-7Q"}
    tool = api(source, auth=auth, headers={"X-Version": "2"}, defaults={"idempotency_header": "idempotency-key"})
    assert list(tool.shown) == ["X_Note"]
    headers = tool.sent({"X_Note": "hi"}).headers
    assert [headers[name] for name in ("X-Key", "X-Version", "X-Note")] == ["canary-7Q", "2", "hi"]
    assert headers["Idempotency-Key"]


def test_a_token_parameter_is_hidden_only_if_it_is_the_credential(api):
    auth = {"type": "bearer", "token": "canary-7Q"}
    assert not api(document("GET /x", parameter("token", description="Authentication token.")), auth=auth).shown
    assert api(document("GET /x", parameter("token", description="The next page.")), auth=auth).shown


def test_an_operation_overrides_the_parameters_of_its_path(api):
    source = document("GET /x/{undeclared}?kind=a#part", parameter("n", schema=INT), parameter("gone", "path"))
    next(iter(source["paths"].values()))["parameters"] = [parameter("n", required=True), parameter("m")]
    tool = api(source)
    assert tool.shown == {"undeclared": STR, "n": INT, "m": STR}
    assert tool.sent({"undeclared": "7", "m": "b"}).target == "/x/7?kind=a&m=b"


def test_an_empty_list_does_not_widen_a_write(api):
    ids = parameter("ids", schema={"type": "array", "items": INT})
    assert "empty list" in api(document("DELETE /x", ids)).refused({"ids": []})
    assert api(document("GET /x", ids)).sent({"ids": []}).target == "/x"


def test_an_unexploded_list_of_objects_is_json(api):
    tool = api(document("GET /x", parameter("v", schema={}, explode=False)))
    assert tool.sent({"v": [{"a": 1}, {"a": 2}]}).query == {"v": '[{"a":1},{"a":2}]'}
