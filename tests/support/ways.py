"""The ways into the pipeline, sync and async, behind one interface, so that one test covers them all."""

import asyncio
import re
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langchain_reach.testing import ScriptedModel, tool_call

GRAPHS = ("middleware", "agent_tools", "tool_node", "node")
WAYS = ("call", "tool", *GRAPHS)


@dataclass
class Outcome:
    """`kind` is `ok`, or the kind of the failure."""

    kind: str
    text: str

    @classmethod
    def of(cls, message):
        if message.status == "success":
            return cls("ok", message.text)
        found = re.match(r"Error \((\w+)\)", message.text)
        return cls(found[1] if found else "unknown_tool", message.text)


def build(kind, reach, model, checkpointer=None, **options):
    """A graph in which a model calls the tools of a Reach until it answers."""
    if kind == "middleware":
        return create_agent(model, middleware=[reach.middleware(**options)], checkpointer=checkpointer)
    if kind == "agent_tools":
        return create_agent(model, tools=reach.get_tools(**options), checkpointer=checkpointer)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", reach.node(**options) if kind == "node" else ToolNode(reach.get_tools(**options)))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile(checkpointer=checkpointer)


def answers(state):
    return [Outcome.of(message) for message in state["messages"] if isinstance(message, ToolMessage)]


def ask(*calls):
    """A model's message that makes these calls, each a name and its arguments."""
    made = [{"name": name, "args": args, "id": f"call_{n}"} for n, (name, args) in enumerate(calls)]
    return AIMessage("", tool_calls=made)


@dataclass
class Way:
    kind: str
    is_async: bool

    def __str__(self):
        return f"{self.kind}-{'async' if self.is_async else 'sync'}"

    def run(self, runnable, value, config=None, **options):
        if self.is_async:
            return asyncio.run(runnable.ainvoke(value, config, **options))
        return runnable.invoke(value, config, **options)

    def graph(self, reach, script, checkpointer=None, **options):
        return build(self.kind, reach, ScriptedModel(script), checkpointer, **options)

    def call(self, reach, name, args=None, *, caller=None, thread=None, callbacks=None):
        """Make one call this way, and give what a model would read."""
        config = {"configurable": {"reach_caller": caller}, "callbacks": callbacks}
        if thread:
            config["configurable"]["thread_id"] = thread
        if self.kind == "call":
            options = {"caller": caller, "thread": thread, "config": {"callbacks": callbacks}}
            if self.is_async:
                result = asyncio.run(reach.acall(name, args, **options))
            else:
                result = reach.call(name, args, **options)
            return Outcome(result.error.kind if result.error else "ok", result.text)
        if self.kind == "tool":
            tool = next(tool for tool in reach.get_tools() if tool.name == name)
            return Outcome.of(
                self.run(tool, {"type": "tool_call", "id": "1", "name": name, "args": args or {}}, config)
            )
        graph = self.graph(reach, [tool_call(name, args or {}), "done"])
        return answers(self.run(graph, {"messages": [("user", "go")]}, config))[0]


def ways(kinds):
    return [Way(kind, is_async) for kind in kinds for is_async in (False, True)]
