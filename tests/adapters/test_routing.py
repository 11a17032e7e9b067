"""A user's own agents around the reach node."""

import asyncio
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from langchain_reach import AgentMessage, AgentsState, ConfigError, ReachError, inbox
from langchain_reach.testing import tool_call
from tests.support.plans import THREAD, Desk, ask

ROUTES = {"lead": ["clerk", "buyer", END], "clerk": ["lead"], "buyer": ["lead"]}


class Job(BaseModel):
    sku: str


class Count(BaseModel):
    quantity: int


@pytest.fixture
def desk():
    with Desk(pay={"approval": True}) as made:
        yield made


def graph_of(desk, state=AgentsState, **scripts):
    """Each agent says the next entry of its script. Also returns what each found in its inbox."""
    builder, seen = StateGraph(state), {name: [] for name in scripts}
    builder.add_node("reach", desk.reach.node(routes=ROUTES, intents={"job": Job, "report": None}))
    for name, script in scripts.items():

        def agent(state, name=name, entries=iter(script)):  # noqa: B008
            seen[name].append(inbox(state, name))
            entry = next(entries, [])
            return {"messages": [entry]} if isinstance(entry, AIMessage) else {"transcript": entry}

        builder.add_node(name, agent).add_edge(name, "reach")
    return builder.add_edge(START, "lead").compile(InMemorySaver()), seen


def job(recipient, **more):
    return AgentMessage("lead", recipient, "job", Job(sku="K1"), **more)


def report(sender, payload=None):
    return AgentMessage(sender, "lead", "report", payload)


def calling(agent, tool, **args):
    return AIMessage("", name=agent, tool_calls=[tool_call(tool, args, id=f"{agent}-call")])


@pytest.mark.parametrize("sync", [True, False])
def test_messages_fan_out_and_tool_results_return_to_the_agent_that_asked(desk, sync):
    graph, seen = graph_of(
        desk,
        lead=[[job("clerk"), job("buyer")], AgentMessage("lead", END, "report")],
        clerk=[calling("clerk", "get_stock", sku="K1"), report("clerk", 1)],
        buyer=[calling("buyer", "get_order", order_id="7"), report("buyer", 2)],
    )
    state = graph.invoke(ask("Go"), THREAD) if sync else asyncio.run(graph.ainvoke(ask("Go"), THREAD))
    assert [[each["payload"] for each in box] for box in seen["clerk"]] == [[{"sku": "K1"}]] * 2
    assert sorted(each["payload"] for each in seen["lead"][1]) == [1, 2]
    assert [each.name for each in state["messages"][1:]] == ["buyer", "get_order", "clerk", "get_stock"]
    by_sender = {each["sender"]: each for each in seen["lead"][1]}
    assert by_sender["clerk"]["task_id"] == seen["clerk"][0][0]["task_id"]
    assert {each["status"] for each in state["transcript"]} == {"delivered"}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (AgentMessage("clerk", "buyer", "report"), "may send to: lead"),
        (AgentMessage("clerk", "lead", "gossip"), "intents are: job, report"),
        (AgentMessage("clerk", "lead", "job", {"sku": 7}), "sku"),
        (report("clerk", {"quantity": "lots"}), "not what lead expects"),
    ],
)
def test_a_bad_message_goes_back_with_the_reason(desk, bad, reason):
    graph, seen = graph_of(desk, lead=[job("clerk", expects=Count)], clerk=[bad, report("clerk", Count(quantity=4))])
    graph.invoke(ask("Go"), THREAD)
    task, refusal = seen["clerk"][1]
    assert (task["intent"], refusal["intent"]) == ("job", "refused")
    assert reason in refusal["payload"]["reason"]
    assert [each["payload"] for each in seen["lead"][1]] == [{"quantity": 4}]


def test_an_agent_that_never_learns_ends_the_run_and_its_good_messages_are_not_doubled(desk):
    graph, seen = graph_of(desk, lead=[[job("clerk"), job("nobody")] for _ in range(9)], clerk=[])
    state = graph.invoke(ask("Go"), THREAD)
    assert (len(seen["lead"]), seen["clerk"]) == (3, [])
    assert "may not send to 'nobody'" in state["messages"][-1].text


def test_an_approval_keeps_the_transcript_and_the_way_back(desk, caplog):
    clerk = [calling("clerk", "pay", account="A", cents=1), report("clerk")]
    graph, seen = graph_of(desk, lead=[job("clerk")], clerk=clerk)
    assert graph.invoke(ask("Go"), THREAD)["__interrupt__"]
    graph.invoke(Command(resume={"type": "approve"}), THREAD)
    assert (desk.names, len(seen["lead"]), caplog.records) == (["pay"], 2, [])


def test_a_new_turn_starts_with_an_empty_inbox(desk):
    graph, seen = graph_of(desk, lead=[job("clerk")], clerk=[report("clerk")])
    for text in "ab":
        graph.invoke(ask(text), THREAD)
    assert list(map(len, seen["lead"])) == [0, 1, 0]


@pytest.mark.parametrize(
    ("state", "entry", "cause"),
    [
        (AgentsState, calling(None, "get_stock", sku="K1"), "set reply.name"),
        (AgentsState, AgentMessage("leed", "clerk", "report"), "Did you mean 'lead'"),
        (MessagesState, AIMessage("Hello"), "AgentsState"),
    ],
)
def test_a_mistake_in_the_graph_is_named(desk, state, entry, cause):
    with pytest.raises(ReachError, match=cause):
        graph_of(desk, state, lead=[entry])[0].invoke(ask("Go"), THREAD)


@pytest.mark.parametrize(
    "options",
    [
        {"intents": {"job": Job}},
        {"routes": ["a"]},
        {"routes": {"a": None}},
        {"routes": ROUTES, "intents": ["a"]},
        {"routes": ROUTES, "intents": {"a": 1}},
    ],
)
def test_wrong_options_are_refused(desk, options):
    with pytest.raises(ConfigError):
        desk.reach.node(**options)


def test_the_example_in_the_docs_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/multi-agent.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "There are 42.\n"
