import operator
from functools import reduce

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from langchain_reach.testing import ScriptedModel, ScriptError, tool_call

ASK = {"messages": [("user", "Where is order 7?")]}


class Answer(BaseModel):
    status: str


def get_order(order_id: str) -> str:
    """Look up an order."""
    return f"{order_id} shipped"


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream"])
async def test_it_drives_an_agent(way):
    model = ScriptedModel([tool_call("get_order", order_id="7"), lambda request: request.messages[-1].text])
    agent = create_agent(model, [get_order])
    if way == "stream":
        state = [
            part async for mode, part in agent.astream(ASK, stream_mode=["messages", "values"]) if mode == "values"
        ][-1]
    else:
        state = agent.invoke(ASK) if way == "invoke" else await agent.ainvoke(ASK)
    assert state["messages"][-1].text == "7 shipped"
    assert [request.tool_names for request in model.requests] == [["get_order"]] * 2


@pytest.mark.parametrize("entry", [Answer(status="ok"), {"status": "ok"}])
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_an_agents_response_format(entry, strategy):
    agent = create_agent(ScriptedModel([entry]), [get_order], response_format=strategy(Answer))
    assert agent.invoke(ASK)["structured_response"] == Answer(status="ok")


@pytest.mark.parametrize("entry", [Answer(status="ok"), {"status": "ok"}, '{"status": "ok"}'])
def test_structured_output(entry):
    model = ScriptedModel(lambda request: entry)
    assert model.with_structured_output(Answer, method="json_schema").invoke("?") == Answer(status="ok")
    untitled = {"type": "object", "properties": {"status": {"type": "string"}}}
    assert list(model.with_structured_output(untitled).stream("?")) == [{"status": "ok"}]


def test_an_answer_that_breaks_the_schema():
    model = ScriptedModel([{"other": 1}, "prose"])
    result = model.with_structured_output(Answer, include_raw=True).invoke("?")
    assert result["parsed"] is None
    assert "status" in str(result["parsing_error"])
    with pytest.raises(OutputParserException):
        model.with_structured_output(Answer).invoke("?")


def test_a_stream_adds_up_to_the_message():
    calls = [tool_call("a", {"city": "Łódź" * 9}, id="c1"), tool_call("b", id="7", name="n")]
    chunks = list(ScriptedModel([AIMessage("Let me look that up.", tool_calls=calls)]).stream("?"))
    whole = reduce(operator.add, chunks)
    assert sum(bool(chunk.text) for chunk in chunks) > 1
    assert (whole.text, whole.response_metadata["finish_reason"]) == ("Let me look that up.", "tool_calls")
    assert whole.tool_calls[0] == calls[0]
    assert whole.tool_calls[1]["args"] == {"id": "7", "name": "n"}


def test_threads_get_each_entry_once_with_new_ids():
    messages = ScriptedModel([tool_call("a")] * 40 + [str(n) for n in range(40)]).batch(["?"] * 80)
    assert len({message.id for message in messages}) == 80
    assert len({call["id"] for message in messages for call in message.tool_calls}) == 40
    assert sorted(int(message.text) for message in messages if message.text) == list(range(40))


def test_usage_counts_tool_definitions():
    model = ScriptedModel(script=["a", "a"])
    bare, bound = model.invoke("?"), model.bind_tools([get_order]).invoke("?")
    assert bound.usage_metadata["input_tokens"] > bare.usage_metadata["input_tokens"] + 20


def test_failures():
    model = ScriptedModel([TimeoutError("slow")], max_tools=1)
    with pytest.raises(ScriptError, match="2 tools"):
        model.bind_tools([get_order, Answer]).invoke("?")
    with pytest.raises(TimeoutError):
        model.invoke("?")
    with pytest.raises(ScriptError, match=r"ran out.*'again'"):
        model.invoke("again")
