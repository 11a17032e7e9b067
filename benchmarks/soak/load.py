"""The tools, and the mix of work that callers do with them."""

import asyncio
import itertools
import random
import re
import time

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from langchain_reach import Caller, Reach, Result, create_team
from langchain_reach.testing import ScriptedModel, tool_call

CALLERS = 5_000
CANCELLED_SHARE = 0.03
PLAN = {
    "steps": [
        {"id": "order", "tool": "get_order", "args": {"id": "7"}},
        {"id": "prices", "tool": "price", "for_each": "{{order.parcels}}", "args": {"id": "{{item.id}}"}},
        {"id": "note", "tool": "note", "args": {"id": "{{order.sku}}"}},
    ]
}
#: How often each tool is called alone. `no_such_tool` gets a new name each time.
TOOLS = {"get_order": 20, "cached_order": 15, "refund": 2, "keyed_refund": 1, "price": 40, "stock": 10, "note": 2}
TOOLS |= {"flaky": 4, "no_such_tool": 1}


async def price(id: str) -> dict:
    """Look up a price."""
    await asyncio.sleep(0)
    return {"sku": id, "cents": 1999}


def stock(id: str) -> dict:
    """Look up the stock. Now and then this raises, or outlasts its timeout."""
    luck = random.random()
    if luck < 0.01:
        raise KeyError(id)
    if luck > 0.999:
        time.sleep(0.7)
    return {"sku": id, "left": 3}


def note(id: str) -> str:
    """Leave a note."""
    return "noted"


def build(url):
    """With the default store and audit log, in the working directory."""
    tools = {
        "get_order": {"request": "GET /orders/{id}"},
        "cached_order": {"request": "GET /orders/{id}", "cache": 5},
        "all_orders": {"request": "GET /rows/300"},
    }
    payments = {"refund": {"request": "POST /refunds"}, "keyed_refund": {"request": "POST /refunds", "key": "id"}}
    reach = Reach(defaults={"timeout": 0.5, "deadline": 5})
    for name, declared in {"shop": tools, "payments": payments}.items():
        described = {name: {"description": name, "args": {"id": "string"}, **keys} for name, keys in declared.items()}
        auth = {"type": "bearer", "token": "a-token-for-the-soak"}
        reach.add_target(name, protocol="rest", endpoint=url, auth=auth, rate_limit="100000/second", tools=described)
    reach.add([price, stock], effect="read")
    reach.add(note, effect="write")
    reach.add(price, name="flaky", effect="read", retries=0, faults=0.4, fallback="price")
    return reach


def answer(request):
    if request.output:
        return PLAN if request.output == "Plan" else {"verdict": "accept"}
    if request.tool_names and len(request.messages) == 1:
        return [tool_call(name, id="7") for name in ("get_order", "price", "stock", "cached_order", "note")]
    return "It is done."


class Load:
    """Each piece of work is a pair of functions, one for a sync caller and one for an async one."""

    def __init__(self, reach):
        self.reach = reach
        self.model = ScriptedModel(answer)
        self.cancelled = 0
        self._numbers = itertools.count()
        self._tools = {tool.name: tool for tool in reach.get_tools()}
        self._node = StateGraph(MessagesState).add_node("reach", reach.node()).add_edge(START, "reach").compile()
        self._agent = create_agent(self.model, middleware=[reach.middleware()])
        self._team = create_team(self.model, reach)

    def calls(self):
        return sum(tool["calls"] for tool in self.reach.stats().values())

    def work(self, count):
        for _ in range(count):
            function, _, args, options = self._pick()
            result = function(*args, **options)
            if isinstance(result, Result) and (handle := re.search(r"h_[0-9a-f]{12}", result.text)):
                self.reach.call("reach_read", {"handle": handle[0], "offset": 200}, **options)

    async def awork(self, count):
        for _ in range(count):
            _, function, args, options = self._pick()
            patience = random.uniform(0, 0.01) if random.random() < CANCELLED_SHARE else None
            try:
                await asyncio.wait_for(function(*args, **options), patience)
            except TimeoutError:
                self.cancelled += 1

    def _pick(self):
        number, reach = next(self._numbers), self.reach
        caller, thread = Caller(f"user{random.randrange(CALLERS)}", tenant=f"t{number % 50}"), f"thread{number // 3}"
        place = {"caller": caller, "thread": thread}
        config = {"config": {"configurable": {"reach_caller": caller, "thread_id": thread}}}
        way = random.choices(
            ["call", "tool", "large", "invalid", "plan", "node", "agent", "team"], [800, 160, 3, 20, 6, 8, 2, 1]
        )[0]
        name = random.choices(list(TOOLS), list(TOOLS.values()))[0]
        args = {"id": str(number % 7)}
        if way == "tool" and name in self._tools:
            return self._tools[name].invoke, self._tools[name].ainvoke, [args], config
        if way == "plan":
            return reach.run, reach.arun, [PLAN], place
        if way == "node":
            calls = [{"name": each, "args": args, "id": f"{each}{number}"} for each in TOOLS]
            return self._node.invoke, self._node.ainvoke, [{"messages": [AIMessage("", tool_calls=calls)]}], config
        if way in ("agent", "team"):
            graph = self._agent if way == "agent" else self._team
            return graph.invoke, graph.ainvoke, [{"messages": [("user", "Look after order 7.")]}], config
        if name == "cached_order" and number % 2:
            place["caller"] = Caller("regular")  # so that the cache has hits too
        name = "all_orders" if way == "large" else f"{name}{number}" if name == "no_such_tool" else name
        return reach.call, reach.acall, [name, {"di": [number]} if way == "invalid" else args], place
