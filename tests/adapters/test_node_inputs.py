"""The node takes whatever a `Send` may bring to a `ToolNode`."""

from typing import Annotated

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, Send, interrupt

from langchain_reach import Reach
from tests.support.ways import answers, ask
from tests.support.writes import on_thread


def calls(state):
    return state["messages"][-1].tool_calls


SENDS = {
    "a call each": lambda state: [Send("tools", [call]) for call in calls(state)],
    "all calls": lambda state: [Send("tools", calls(state))],
    "a call with its state": lambda state: [
        Send("tools", {"__type": "tool_call_with_context", "tool_call": call, "state": state}) for call in calls(state)
    ],
    "the state": lambda state: [Send("tools", state)],
}
sends = pytest.mark.parametrize("send", SENDS)


def sending(send, node, saver=None):
    return StateGraph(MessagesState).add_node("tools", node).add_conditional_edges(START, SENDS[send]).compile(saver)


@sends
def test_it_answers_as_a_tool_node_does(send):
    @tool
    def count(name: str, messages: Annotated[list, InjectedState("messages")]) -> str:
        """Count the messages."""
        return f"{name} saw {len(messages)}"

    given = {"messages": [("user", "go"), ask(("count", {"name": "a"}), ("count", {"name": "b"}))]}
    with Reach([count], defaults={"effect": "read"}) as reach:
        ours, stock = (answers(sending(send, node).invoke(given)) for node in (reach.node(), ToolNode([count])))
    assert [answer.text for answer in ours] == [answer.text for answer in stock] == ["a saw 2", "b saw 2"]


@sends
def test_a_cut_off_call_does_not_run(send):
    paid, asked = [], ask(("pay", {"cents": 12}))
    asked.response_metadata = {"finish_reason": "length"}
    with Reach() as reach:
        reach.add(lambda cents: paid.append(cents), name="pay")
        (answer,) = answers(sending(send, reach.node()).invoke({"messages": [asked]}))
    assert (answer.kind, paid) == ("invalid_arguments", [])


@sends
@pytest.mark.parametrize("node", [Reach.node, lambda reach: ToolNode(reach.get_tools())], ids=["node", "tool node"])
def test_each_function_gets_the_answer_to_its_own_question(send, node):
    heard, thread = [], on_thread()

    def pay(to: str):
        heard.append((to, interrupt(to)))

    with Reach([pay], defaults={"effect": "write"}) as reach:
        graph = sending(send, node(reach), InMemorySaver())
        state = graph.invoke({"messages": [ask(*(("pay", {"to": to}) for to in "abc"))]}, thread)
        for _ in "abc":
            question = next(each for each in state["__interrupt__"] if each.value not in dict(heard))
            state = graph.invoke(Command(resume={question.id: f"for {question.value}"}), thread)
    assert sorted(heard) == [(to, f"for {to}") for to in "abc"]
