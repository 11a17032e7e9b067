"""Telling LangGraph's control flow from failures."""

import sys


def is_graph_signal(error: BaseException) -> bool:
    """Whether this is an interrupt, a jump to a parent graph or a bad resume, all of which LangGraph must see."""
    errors = sys.modules.get("langgraph.errors")  # if it was never imported, it raised nothing
    return errors is not None and (isinstance(error, errors.GraphBubbleUp) or errors.is_invalid_resume(error))
