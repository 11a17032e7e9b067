from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph import prebuilt
from langgraph.graph import START, MessagesState, StateGraph

from langchain_reach import Reach, tools_condition
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.ways import answers, ask, ways


def broken(arguments):
    return AIMessage("", invalid_tool_calls=[{"name": "pay", "args": arguments, "id": "c1", "error": None}])


@pytest.mark.parametrize("last", [HumanMessage("hi"), AIMessage("Done."), ask(("pay", {"cents": 1}))])
def test_it_agrees_with_langgraph_on_every_shape_of_state(last):
    messages = [ask(("pay", {"cents": 2})), last]
    for given in ([messages], [{"messages": messages}], [SimpleNamespace(messages=messages)], [{"m": messages}, "m"]):
        assert tools_condition(*given) == prebuilt.tools_condition(*given)


def test_a_state_without_messages_is_an_error_that_names_the_key():
    with pytest.raises(ValueError, match="no messages under 'messages'"):
        tools_condition({"chat": [AIMessage("Done.")]})


@pytest.mark.parametrize("way", ways(["node"]), ids=str)
@pytest.mark.parametrize(
    ("turns", "kinds"),
    [
        ([broken('{"cents": 12,}')], ["ok"]),
        ([broken('{"cents": twelve}'), tool_call("pay", cents=12)], ["invalid_arguments", "ok"]),
    ],
)
def test_a_turn_whose_only_call_is_broken_does_not_end_the_run(way, turns, kinds):
    paid, model = [], ScriptedModel([*turns, "Paid."])

    def pay(cents: int) -> None:
        paid.append(cents)

    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", Reach([pay], store="memory://").node())
    builder.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    state = way.run(builder.compile(), {"messages": [("user", "go")]})

    assert [answer.kind for answer in answers(state)] == kinds
    assert (paid, state["messages"][-1].text) == ([12], "Paid.")
