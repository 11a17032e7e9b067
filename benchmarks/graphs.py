"""A turn of 16 function calls in a graph: the node beside `ToolNode`, and the middleware beside LangChain's own."""

import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from benchmarks.timing import race, report, with_records
from langchain_reach import Reach
from langchain_reach.testing import ScriptedModel

CALLS = [{"name": "price", "args": {"sku": f"K{n}"}, "id": f"call_{n}"} for n in range(16)]
TURNS = 10


class Counting(BaseCallbackHandler):
    run_inline = True
    ends = 0

    def on_tool_end(self, output, **kwargs):
        self.ends += output.status == "success"


class Passing(AgentMiddleware):
    """Stands for the application's other middleware, whose tool hooks must still run."""

    def wrap_tool_call(self, request, handler):
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        return await handler(request)


class EmptyHooks(Passing):
    """The two hooks that Reach needs, doing nothing. LangChain wraps each in a tracing function."""

    def wrap_model_call(self, request, handler):
        return handler(request)

    async def awrap_model_call(self, request, handler):
        return await handler(request)


async def awaited_price(sku: str) -> dict:
    """Look up a price."""
    return {"sku": sku, "cents": 1999}


def blocking_price(sku: str) -> dict:
    """Look up a price."""
    return {"sku": sku, "cents": 1999}


async def bare_node(state, config):
    """The least that a node can do, with no checks, no timeout and no record."""
    callbacks = AsyncCallbackManager.configure(config["callbacks"])

    async def answer(call):
        run = await callbacks.on_tool_start({"name": "price"}, str(call["args"]), inputs=call["args"])
        message = ToolMessage(str(await awaited_price(**call["args"])), name="price", tool_call_id=call["id"])
        await run.on_tool_end(message)
        return message

    return {"messages": await asyncio.gather(*map(answer, state["messages"][-1].tool_calls))}


def around(node):
    return StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()


def agent(tools, *middleware):
    model = ScriptedModel(lambda request: AIMessage("", tool_calls=CALLS) if len(request.messages) == 1 else "done")
    return create_agent(model, tools, middleware=[*middleware, Passing()])


def turns(graph, message, is_async):
    async def work():
        counting = Counting()
        for _ in range(TURNS):
            given = ({"messages": [message]}, {"callbacks": [counting]})
            await graph.ainvoke(*given) if is_async else graph.invoke(*given)
        assert counting.ends == TURNS * len(CALLS)

    return work


async def compare(reach, graphs, message, is_async):
    sides = {name: turns(graph, message, is_async) for name, graph in graphs.items()}
    return await race(sides | {"reach": with_records(reach, sides["reach"])})


async def main():
    for is_async, function in ((True, awaited_price), (False, blocking_price)):
        price = tool("price")(function)
        reach = Reach([price], defaults={"effect": "read"})
        how = "async" if is_async else "sync"
        graphs = {"reach": around(reach.node()), "ToolNode": around(ToolNode([price]))}
        if is_async:
            graphs["callbacks and messages alone"] = around(bare_node)
        seconds = await compare(reach, graphs, AIMessage("", tool_calls=CALLS), is_async)
        report(f"16 calls in a node, {how}", seconds, TURNS, {"ToolNode": 2})

        stock = (
            ToolRetryMiddleware(),
            ToolCallLimitMiddleware(run_limit=1000),
            HumanInTheLoopMiddleware({"refund": True}, interrupt_mode="per_call"),
        )
        graphs = {
            "reach": agent([], reach.middleware()),
            "stock middleware": agent([price], *stock),
            "empty hooks": agent([price], EmptyHooks()),
            "no protection": agent([price]),
        }
        seconds = await compare(reach, graphs, ("user", "go"), is_async)
        report(f"16 calls in create_agent, {how}", seconds, TURNS, {"stock middleware": 1.2})


if __name__ == "__main__":
    asyncio.run(main())
