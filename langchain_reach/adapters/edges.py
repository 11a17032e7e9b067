"""The edge from a model to the reach node."""

from typing import Any, Literal

from langchain_reach.adapters.history import messages_of


def tools_condition(state: Any, messages_key: str = "messages") -> Literal["tools", "__end__"]:
    """LangGraph's function of this name, except that a call whose arguments are not JSON also goes to `tools`.

    LangGraph's own ends the run there, with no answer. `reach.node()` repairs the call, or has the model try again.
    """
    messages = messages_of(state, messages_key)
    if not messages:
        raise ValueError(f"tools_condition found no messages under {messages_key!r} in its input.")  # as LangGraph's
    has_calls = getattr(messages[-1], "tool_calls", None) or getattr(messages[-1], "invalid_tool_calls", None)
    return "tools" if has_calls else "__end__"
