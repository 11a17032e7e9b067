"""A handler sees the same of a call in the reach node as in a `ToolNode`."""

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from langchain_reach import Reach
from tests.support.ways import ask


@tool
def echo(text: str):
    """Echo."""
    return RunnableLambda(str, name=f"inside {text}").invoke(text)


def seen_through(node):
    seen = {}

    def note(name, tags, metadata):
        varying = ("langgraph_checkpoint_ns", "checkpoint_ns")
        seen[name] = (set(tags) & {"app"}, {key: value for key, value in metadata.items() if key not in varying})

    class Handler(BaseCallbackHandler):
        def on_tool_start(self, *args, inputs, tags, metadata, **kwargs):
            note(inputs["text"], tags, metadata)

        def on_chain_start(self, *args, tags, metadata, name="", **kwargs):
            if name.startswith("inside"):
                note(name, tags, metadata)

    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    turn = ask(("echo", {"text": "a"}), ("echo", {"text": "b"}))
    graph.invoke({"messages": [turn]}, {"callbacks": [Handler()], "tags": ["app"], "metadata": {"team": "shop"}})
    return seen


def test_tags_and_metadata_reach_each_call_and_the_runs_inside_it():
    ours = seen_through(Reach([echo], defaults={"effect": "read"}).node())
    assert ours == seen_through(ToolNode([echo]))
    assert ours["inside b"][1]["lc_tool_call_id"] == "call_1"
