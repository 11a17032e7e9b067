"""Graphs in which the middleware or the node sees every turn of the model, broken ones too."""

from langgraph.graph import END, START, MessagesState, StateGraph

from tests.support import ways


def build(kind, reach, model, checkpointer=None):
    """The node stands first, to close what a stopped run left open, and has a static edge to the model."""
    if kind != "node":
        return ways.build(kind, reach, model, checkpointer)

    def has_calls(state):
        last = state["messages"][-1]
        return "reach" if last.tool_calls or last.invalid_tool_calls else END

    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("reach", reach.node())
    builder.add_edge(START, "reach")
    builder.add_edge("reach", "model")
    builder.add_conditional_edges("model", has_calls)
    return builder.compile(checkpointer=checkpointer)
