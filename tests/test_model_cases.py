"""What a model writes and reads, through every way in, against a real server."""

import json
import re

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from langchain_reach import Reach
from tests.support.service import Response
from tests.support.ways import GRAPHS, ways


@pytest.fixture
def reach():
    with Reach(store="memory://") as made:
        yield made


@pytest.fixture
def declare(reach, service):
    """Declares the tool `t`, and gives what a model sees of it."""

    def declare(request="POST /x", **keys):
        service.on(request, {"done": 1})
        reach.add_target("s", protocol="rest", endpoint=service.url, tools={"t": {"request": request, **keys}})
        return convert_to_openai_tool(reach.get_tools()[0])["function"]

    return declare


def test_an_object_in_a_string_is_decoded_and_recorded(way, reach, declare, service):
    declare(args={"box": {"type": "object", "properties": {"w": {"type": "integer"}}}})
    results = []
    reach.on("call", lambda event: results.append(event.data["result"]))
    assert way.call(reach, "t", {"box": '{"w":3}'}).kind == "ok"
    assert way.call(reach, "t", {"box": '{"w":"wide"}'}).kind == "invalid_arguments"
    assert [request.json for request in service.requests] == [{"box": {"w": 3}}]
    assert "box" in str(results[0].repairs)


def test_arguments_with_names_that_langchain_uses_all_arrive(way, reach, declare, service):
    args = {name: name.upper() for name in ("config", "self", "run_manager", "callbacks", "id", "type", "runtime")}
    assert set(declare(args=dict.fromkeys(args, "string"))["parameters"]["properties"]) == set(args)

    @reach.tool
    def echo(config: str, self: str, run_manager: str, callbacks: str, id: str, type: str, runtime: str) -> list:
        """Echo."""
        return [config, self, run_manager, callbacks, id, type, runtime]

    assert way.call(reach, "t", args).kind == "ok"
    assert service.requests[0].json == args
    assert json.loads(way.call(reach, "echo", args).text) == list(args.values())


def test_odd_parameter_names_have_aliases_and_their_real_names_on_the_wire(way, reach, service, tmp_path):
    places = {"$top": "query", "page[size]": "query", "class": "query", "X-Shop-Id": "header"}
    parameters = [{"name": name, "in": place, "schema": {"type": "string"}} for name, place in places.items()]
    operation = {"operationId": "t", "parameters": parameters, "responses": {"200": {"description": "ok"}}}
    document = {"openapi": "3.0.0", "info": {"title": "s", "version": "1"}, "paths": {"/bins": {"get": operation}}}
    (tmp_path / "api.json").write_text(json.dumps(document))
    reach.add_target("s", protocol="rest", endpoint=service.on("GET /bins", [1]).url, openapi="api.json")
    tool = reach.get_tools()[0]
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.A) for name in tool.args)
    assert way.call(reach, "t", dict(zip(tool.args, "abcd", strict=True))).kind == "ok"
    assert service.requests[0].query == {"$top": "a", "page[size]": "b", "class": "c"}
    assert service.requests[0].headers["X-Shop-Id"] == "d"


def test_odd_tool_names_become_legal_distinct_and_stable(way):
    declared = ["depot:list", "depot.list", "3d scan", "查询订单", "a" * 89 + "1", "a" * 89 + "2"]

    def saying(text):
        return lambda: text

    def answered_by(names):
        with Reach(store="memory://") as reach:
            for name in names:
                reach.add(saying(name), name=name, effect="read", description="A tool.")
            return {tool.name: way.call(reach, tool.name).text for tool in reach.get_tools()[:-1]}

    found = answered_by(declared)
    assert sorted(found.values()) == sorted(declared)
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.A) for name in found)
    assert found == answered_by(declared[::-1])


def test_a_root_one_of_is_shown_as_a_plain_object_and_still_checked(way, reach, declare, service):
    options = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("sku", "barcode")]
    shown = declare(input_schema={"oneOf": options})["parameters"]
    assert (shown["type"], set(shown["properties"]), "oneOf" in shown) == ("object", {"sku", "barcode"}, False)
    kinds = [way.call(reach, "t", args).kind for args in ({}, {"sku": "a", "barcode": "b"}, {"sku": "a"})]
    assert kinds == ["invalid_arguments", "invalid_arguments", "ok"]
    assert len(service.requests) == 1


def test_an_integer_enum_and_a_property_named_title_survive(way, reach, declare, service):
    shown = declare(args={"tier": {"enum": [10, 20]}, "title": {"const": "x"}})
    assert set(shown["parameters"]["properties"]) == {"tier", "title"}
    assert way.call(reach, "t", {"tier": "10", "title": "x"}).kind == "ok"
    assert service.requests[0].json == {"tier": 10, "title": "x"}


def test_a_missing_description_is_made_from_the_method_and_path(declare):
    assert "GET /bins" in declare("GET /bins")["description"]


def test_a_structured_only_mcp_result_is_not_empty(way, reach, service):
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "s", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "t", "description": "Count.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [], "structuredContent": {"count": 3}},
    }

    def answer(request):
        asked = request.json
        known = asked["method"] in results
        reply = {"result": results[asked["method"]]} if known else {"error": {"code": -32601, "message": "No method."}}
        return {"jsonrpc": "2.0", "id": asked["id"], **reply} if "id" in asked else Response(202)

    service.on("POST /mcp", answer).on("GET /mcp", Response(405))
    reach.add_target("s", protocol="mcp", endpoint=f"{service.url}/mcp")
    assert way.call(reach, "t").text == '{"count":3}'


@pytest.mark.parametrize("way", ways(("call", *GRAPHS)), ids=str)  # a tool object has one name
def test_a_near_name_is_offered_and_not_run(way, reach):
    ran = []
    reach.add(lambda: ran.append(1), name="lookup_stock", description="Stock.")
    outcome = way.call(reach, "stock_lookup")
    assert (outcome.kind, "lookup_stock" in outcome.text, ran) == ("unknown_tool", True, [])


@pytest.mark.parametrize(
    ("request_", "answer", "text"),
    [
        ("POST /x", Response(204), '{"ok":true}'),
        ("GET /x", Response(204), "null"),
        ("GET /x", [], "[]"),
        ("GET /x", {"city": "Łódź", "item": "緑茶"}, '{"city":"Łódź","item":"緑茶"}'),
    ],
)
def test_a_result_is_never_empty_or_escaped(way, reach, declare, service, request_, answer, text):
    declare(request_)
    service.on(request_, answer)
    assert way.call(reach, "t").text == text
