"""Small agents, and waiting for a pending task."""

import re
import time

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

TASK = {"task": "go"}


def graph_of(answer, state=MessagesState, **options):
    """A graph of one node. `answer` takes the last message, and gives a text or an update."""

    def node(values):
        said = answer(values["messages"][-1])
        return {"messages": [AIMessage(said)]} if isinstance(said, str) else said

    return StateGraph(state).add_node("work", node, input_schema=state).add_edge(START, "work").compile(**options)


def until(test):
    give_up = time.monotonic() + 15
    while not (found := test()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return found


def outcome(reach, pending, **options):
    """What `reach_read` gives for a pending result, once the task has ended."""
    assert pending.error.kind == "pending", pending.text
    assert pending.handle in pending.text

    def ended():
        result = reach.call("reach_read", {"handle": pending.handle}, **options)
        return (result.ok or result.error.kind != "pending") and result

    return until(ended)


def task_id(question):
    return re.search(r'task_id "([^"]+)"', question.text)[1]
