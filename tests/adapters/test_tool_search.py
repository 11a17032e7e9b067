"""Search shows a model more tools, and never lets it call more."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_reach import Caller, Reach
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.ways import answers, build

GO = {"messages": [("user", "go")]}


def depot(count, ran, **policies):
    reach = Reach(store="memory://", policies=policies)

    def opener(n):
        return lambda: ran.append(n) or n

    for n in range(count):
        reach.add(opener(n), name=f"bin_{n}", description=f"Open bin {n}.")
    return reach


def test_all_of_300_tools_are_found_and_called_by_a_model_that_takes_128():
    ran, script = [], []
    for start in range(0, 300, 30):
        names = [f"bin_{n}" for n in range(start, start + 30)]
        script.append([tool_call("reach_search", query=name, limit=1) for name in names])
        script.append(lambda asked, names=names: [tool_call(name) for name in names if name in asked.tool_names])
    model = ScriptedModel([*script, "done"], max_tools=128)
    with depot(300, ran) as reach:
        build("middleware", reach, model).invoke(GO)
    assert model.requests[0].tool_names == ["reach_search"]
    assert sorted(ran) == list(range(300))


@pytest.mark.parametrize(("count", "shown"), [(40, 40), (41, 1)])
def test_search_takes_over_past_40_tools(count, shown):
    model = ScriptedModel(["done"])
    with depot(count, []) as reach:
        build("middleware", reach, model).invoke(GO)
    assert len(model.requests[0].tool_names) == shown


def test_a_tool_on_request_is_shown_once_found():
    model = ScriptedModel([tool_call("reach_search", query="bin_1", limit=1), "done"])
    with depot(2, [], bin_1={"visibility": "on_request"}) as reach:
        build("middleware", reach, model).invoke(GO)
        assert [tool.name for tool in reach.get_tools()] == ["bin_0", "reach_read"]
        assert [tool.name for tool in reach.get_tools(only="bin_1")] == ["bin_1", "reach_read"]
    assert [asked.tool_names for asked in model.requests] == [
        ["bin_0", "reach_search"],
        ["bin_0", "bin_1", "reach_search"],
    ]


def searching(way, reach, script, saver=None, **options):
    return way.graph(reach, [*script, "done"], saver, **options, **({"gateway": True} if "tool" in way.kind else {}))


@pytest.mark.parametrize("count", [4, 50])
def test_search_and_reach_call_get_round_no_scope_or_selection(graph_way, count):
    ran = []
    script = [
        tool_call("reach_search", query="bin_1 bin_2 bin_3", limit=20),
        *(tool_call("reach_call", {"name": f"bin_{n}"}) for n in (1, 2)),
        tool_call("reach_call", {"name": "reach_call", "args": {"name": "bin_2"}}),
        tool_call("reach_call", {"name": "bin_3"}),
    ]
    with depot(count, ran, bin_1={"scopes": ["admin"], "visibility": "on_request"}) as reach:
        only = [f"bin_{n}" for n in range(count) if n != 2]
        found, *called = answers(graph_way.run(searching(graph_way, reach, script, only=only, caller=Caller("u")), GO))
    assert {tool["name"] for tool in json.loads(found.text)} & {"bin_1", "bin_2", "bin_3"} == {"bin_3"}
    assert [answer.kind for answer in called] == ["denied", "unknown_tool", "unknown_tool", "ok"]
    assert "bin_1 " not in called[1].text
    assert ran == [3]


@pytest.mark.parametrize(("decision", "expected"), [("approve", [0]), ("reject", [])])
def test_reach_call_waits_for_approval(graph_way, decision, expected):
    ran, config = [], {"configurable": {"thread_id": "t"}}
    with depot(1, ran, bin_0={"approval": True, "visibility": "on_request"}) as reach:
        assert reach.call("reach_call", {"name": "bin_0"}).error.kind == "needs_approval"
        graph = searching(graph_way, reach, [tool_call("reach_call", {"name": "bin_0"})], InMemorySaver())
        (question,) = graph_way.run(graph, GO, config)["__interrupt__"]
        assert ("bin_0" in str(question.value), ran) == (True, [])
        graph_way.run(graph, Command(resume={"type": decision}), config)
    assert ran == expected


def test_what_one_caller_found_is_not_shown_to_the_next():
    model = ScriptedModel([tool_call("reach_search", query="bin_1"), "done", tool_call("bin_1"), "done"])
    with depot(50, [], bin_1={"scopes": ["admin"]}) as reach:
        graph = build("middleware", reach, model, InMemorySaver())
        for caller in (Caller("a", ["admin"]), Caller("b")):
            state = graph.invoke(GO, {"configurable": {"thread_id": "t", "reach_caller": caller}})
    assert ["bin_1" in asked.tool_names for asked in model.requests] == [False, True, False, False]
    assert answers(state)[-1].kind == "denied"


def test_a_search_with_long_schemas_stays_a_whole_list():
    with Reach(store="memory://") as reach:
        args = {f"field_{n}": {"type": "string", "description": "word " * 30} for n in range(80)}
        tools = {f"wide_{n}": {"request": "GET /x", "description": "wide " * 80, "args": args} for n in range(20)}
        reach.add_target("s", protocol="rest", endpoint="http://127.0.0.1", tools=tools)
        result = reach.call("reach_search", {"query": "wide", "limit": 20})
    assert len(result.text) <= 30_000
    assert len(json.loads(result.text)) == 20
