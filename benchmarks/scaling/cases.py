"""For each thing that can grow, the features that feel it. Each yields a name and the work to time, for one size."""

import json
from functools import partial
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from benchmarks.scaling import ways
from langchain_reach import Reach

ONE = [{"id": "7"}]
ROW_BYTES = 107
_VERBS = ["get", "list", "create", "cancel", "update", "find", "archive", "approve", "export", "merge"]
_THINGS = ["order", "invoice", "parcel", "customer", "ticket", "contract", "depot", "payment", "refund", "account"]


def _tool(request, description="Do one thing.", **keys):
    return {"request": request, "description": description, "args": {"id": "string"}, **keys}


def _shop(url, tools, **keys):
    return {"targets": {"shop": {"protocol": "rest", "endpoint": url, "tools": tools, **keys}}}


def _function(name):
    def function(id: str) -> str:
        """Do one thing."""
        return id

    function.__name__ = name
    return function


def _through(feature, some_ways, *given):
    return ((f"{feature}: {way.__name__}", way(*given)) for way in some_ways)


def tools(url, count, opened):
    names = [f"{_VERBS[n % 10]}_{_THINGS[n // 10 % 10]}_{n}" for n in range(count)]
    declared = {name: _tool("GET /things/{id}", f"{name.replace('_', ' ')} in the shop") for name in names}
    functions, file = [*map(_function, names)], Path(f"{count}.json")
    file.write_text(json.dumps(_shop(url, declared)))

    def one_by_one(times=1):
        reach = Reach()
        for function in functions * times:
            reach.add(function)
        return reach

    def as_targets():
        reach = Reach()
        for name, keys in declared.items():
            reach.add_target(name, protocol="rest", endpoint=url, tools={name: keys})
        return reach

    async def unknown():
        return "Did you mean" in (await reach.acall("get_ordr_0")).text

    yield "declare functions at once", lambda: Reach(functions)
    yield "declare functions one by one", one_by_one
    yield "declare each function twice", partial(one_by_one, 2)
    yield "declare targets one by one", as_targets
    yield "declare from a file", lambda: Reach.from_config(file)
    reach = opened(file)
    yield "reload", lambda: reach.reload() is None
    yield "reload and search", lambda: reach.reload() or reach.search("get an order")
    yield "get_tools", reach.get_tools
    yield "describe", reach.describe
    yield "search", lambda: reach.search("get an order")
    yield "an unknown name", unknown
    yield from _through("one read", ways.WAYS, reach, names[0], ONE)


def reply_bytes(url, size, opened):
    path = f"/rows/{size // ROW_BYTES}"
    declared = {
        "read": _tool(f"GET {path}", max_chars=2 * size),
        "preview": _tool(f"GET {path}", max_chars=800),
        "write": _tool(f"GET {path}", effect="write"),
        "cached": _tool(f"GET {path}", cache=600, max_chars=2 * size),
    }
    reach = opened(_shop(url, declared))
    reach.call("cached", ONE[0]).unwrap()  # so that only hits are timed
    for name in declared:
        yield from _through(name, ways.WAYS, reach, name, ONE)


def calls_at_once(url, count, opened):
    reach = opened(_shop(url, {"reads": _tool("GET /things/{id}"), "writes": _tool("POST /things")}))
    arguments = [{"id": str(n)} for n in range(count)]
    yield from _through("no protection", [ways.stock_agent], reach, "reads", arguments)
    yield from _through("reads", ways.WAYS, reach, "reads", arguments)
    yield from _through("writes", ways.WAYS, reach, "writes", arguments)
    yield from _through("identical writes", [ways.call, ways.node, ways.run], reach, "writes", ONE * count)


def plan_steps(url, count, opened):
    reach = opened(_shop(url, {"read": _tool("GET /things/{id}"), "write": _tool("POST /things")}))
    for tool in ("read", "write"):
        for shape in ("side by side", "in a chain"):
            given = [f"{{{{s{n - 1}.sku}}}}" if n and shape == "in a chain" else "" for n in range(count)]
            plan = {"steps": [{"id": f"s{n}", "tool": tool, "args": {"id": f"{n}{given[n]}"}} for n in range(count)]}
            yield from _through(f"{tool}s {shape}", [ways.run_plan, ways.team_plan], reach, plan)


def history(url, count, opened):
    reach = opened(_shop(url, {"read": _tool("GET /things/{id}"), "write": _tool("POST /things")}))
    messages = []
    for n in range(count // 5):
        calls = [{"name": "read", "args": {"id": str(n)}, "id": f"old{n}{side}"} for side in "ab"]
        answers = [ToolMessage(f'{{"id":"A{n}","cents":{n}}}', tool_call_id=call["id"]) for call in calls]
        messages += [HumanMessage(f"And A{n}?"), AIMessage("", tool_calls=calls), *answers, AIMessage(f"It is {n}.")]
    yield from _through("no protection", [ways.stock_agent], reach, "read", ONE, messages)
    for name in ("read", "write"):
        yield from _through(name, [ways.middleware, ways.node, ways.team], reach, name, ONE, messages)


SIZES = {
    tools: (10, 1_000, 10_000),
    reply_bytes: (1_000, 1_000_000, 10_000_000),
    calls_at_once: (1, 100, 1_000),
    plan_steps: (2, 20, 100),
    history: (10, 100, 1_000),
}
