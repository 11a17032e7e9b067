"""Agents of your own around the reach node: a front desk hands each request to one of two specialists."""

from langchain_core.messages import SystemMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel

from graphs.shop import clerk, model, reach
from langchain_reach import AgentMessage, AgentsState, inbox

TOOLS = {"orders": ["get_order", "list_orders", "track_parcel"], "refunds": ["get_order", "list_refunds", "refund"]}


class Request(BaseModel):
    text: str


class Outcome(BaseModel):
    answer: str


def desk(state: AgentsState):
    if reports := inbox(state, "desk"):
        return {"transcript": [AgentMessage("desk", END, "outcome", reports[0]["payload"])]}
    text = state["messages"][-1].text
    specialist = "refunds" if "refund" in text.lower() else "orders"
    return {"transcript": [AgentMessage("desk", specialist, "request", Request(text=text), expects=Outcome)]}


def specialist(name):
    with_tools = model.bind_tools(reach.get_tools(only=TOOLS[name], caller=clerk))

    def work(state: AgentsState):
        job = inbox(state, name)[0]["payload"]["text"]
        reply = with_tools.invoke([SystemMessage(f"You handle a shop's {name}. Your job: {job}"), *state["messages"]])
        reply.name = name  # the results of its calls come back to the node of this name
        report = [] if reply.tool_calls else [AgentMessage(name, "desk", "outcome", Outcome(answer=reply.text))]
        return {"messages": [reply], "transcript": report}

    return work


node = reach.node(
    only={tool for tools in TOOLS.values() for tool in tools},
    caller=clerk,
    routes={"desk": ["orders", "refunds", END], "orders": ["desk"], "refunds": ["desk"]},
    intents={"request": Request, "outcome": Outcome},
)

# With this input schema, a client cannot write to the transcript.
builder = StateGraph(AgentsState, input_schema=MessagesState)
builder.add_node("reach", node, destinations=("desk", *TOOLS, END))
for name, agent in {"desk": desk, **{name: specialist(name) for name in TOOLS}}.items():
    builder.add_node(name, agent).add_edge(name, "reach")
graph = builder.add_edge(START, "desk").compile()
