"""Each way in, as a function that makes some calls and returns how many succeeded."""

import asyncio

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph

from langchain_reach import create_team
from langchain_reach.testing import ScriptedModel


def _as_calls(name, arguments):
    return [{"type": "tool_call", "name": name, "args": args, "id": f"c{n}"} for n, args in enumerate(arguments)]


def _as_plan(name, arguments):
    if len(arguments) == 1:
        return {"steps": [{"id": "s", "tool": name, "args": arguments[0]}]}
    return {"steps": [{"id": "s", "tool": name, "for_each": arguments, "args": {"id": "{{item.id}}"}}]}


def _successes(messages):
    return sum(isinstance(each, ToolMessage) and each.status == "success" for each in messages)


def call(reach, name, arguments, history=()):
    async def work():
        return sum(result.ok for result in await asyncio.gather(*(reach.acall(name, args) for args in arguments)))

    return work


def tools(reach, name, arguments, history=()):
    tool = reach.get_tools(only=name)[0]

    async def work():
        return _successes(await asyncio.gather(*map(tool.ainvoke, _as_calls(name, arguments))))

    return work


def node(reach, name, arguments, history=()):
    graph = StateGraph(MessagesState).add_node("reach", reach.node()).add_edge(START, "reach").compile()

    async def work():
        state = await graph.ainvoke({"messages": [*history, AIMessage("", tool_calls=_as_calls(name, arguments))]})
        return _successes(state["messages"][len(history) :])

    return work


def _agent(name, arguments, history, **parts):
    def answer(request):
        asks = isinstance(request.messages[-1], HumanMessage)
        return AIMessage("", tool_calls=_as_calls(name, arguments)) if asks else "It is done."

    agent = create_agent(ScriptedModel(answer), **parts)

    async def work():
        state = await agent.ainvoke({"messages": [*history, ("user", "Go on.")]})
        return _successes(state["messages"][len(history) :])

    return work


def middleware(reach, name, arguments, history=()):
    return _agent(name, arguments, history, middleware=[reach.middleware()])


def stock_agent(reach, name, arguments, history=()):
    """`create_agent` with a bare tool that does nothing: the growth that is LangChain's own."""

    async def nothing(id: str) -> str:
        return id

    bare = StructuredTool.from_function(coroutine=nothing, name=name, description=name)
    return _agent(name, arguments, history, tools=[bare])


def run_plan(reach, plan):
    async def work():
        return (await reach.arun(plan)).ok

    return work


def team_plan(reach, plan, history=()):
    outputs = {"Plan": plan, "Verdict": {"verdict": "accept"}}
    graph = create_team(ScriptedModel(lambda request: outputs.get(request.output, "It is done.")), reach)

    async def work():
        state = await graph.ainvoke({"messages": [*history, ("user", "Go on.")]})
        return state["status"] == "done" and bool(state["results"])

    return work


def run(reach, name, arguments, history=()):
    return run_plan(reach, _as_plan(name, arguments))


def team(reach, name, arguments, history=()):
    return team_plan(reach, _as_plan(name, arguments), history)


WAYS = (call, tools, middleware, node, team, run)
