"""Compiled graphs in this process as tools."""

import asyncio
import subprocess
import sys
import threading
import time

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from langchain_reach import Caller, ConfigError, Reach, create_team
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.agents import TASK, graph_of, outcome, task_id, until
from tests.support.plans import THREAD, plan, step
from tests.support.ways import answers, ask, build

GO = {"messages": [("user", "go")]}
APPROVE = {"type": "approve"}
ANN, ADMIN = Caller("ann", "read refund", "acme"), Caller("root", "read refund admin")


class Count(BaseModel):
    words: int


@pytest.fixture
def reach():
    with Reach(store="memory://") as made:
        yield made


@pytest.fixture
def done(reach):
    """Adds the agent `clerk`, which prints a label and then, once approved, pays. Gives what they did."""
    log = []
    reach.add(lambda who: log.append(f"label {who}"), name="label", effect="write")
    reach.add(lambda who: log.append(f"pay {who}"), name="pay", effect="write", approval=True)

    def script(request):
        who, steps = request.messages[0].text, sum(message.type == "tool" for message in request.messages)
        if steps == 2:
            return f"{who}: {request.messages[-1].text}"
        return tool_call(("label", "pay")[steps], {"who": who})

    reach.add(build("middleware", reach, ScriptedModel(script), only=["label", "pay"]), name="clerk")
    return log


def test_a_graph_answers_by_every_way_in_and_gets_an_agent_message(reach, way):
    seen = []
    reach.add(graph_of(lambda message: seen.append(message) or "Łódź"), name="clerk")
    assert way.call(reach, "clerk", {"task": "Sum up", "data": [1]}).text == "Łódź"
    assert seen[0].text == "Sum up\n\nData:\n[1]"
    message = seen[0].additional_kwargs["agent_message"]
    assert (message["recipient"], message["payload"]) == ("clerk", {"task": "Sum up", "data": [1]})


def test_a_graph_needs_no_extra():
    code = (
        "import sys; sys.modules['a2a'] = None\n"
        "from langchain.agents import create_agent\n"
        "from langchain_reach import ConfigError, Reach\n"
        "from langchain_reach.testing import ScriptedModel\n"
        "reach = Reach(create_agent(ScriptedModel(['hello'])), store='memory://')\n"
        "print(reach.call('agent', {'task': 'go'}).text)\n"
        "try: reach.add_target('far', protocol='agent', endpoint='http://127.0.0.1')\n"
        "except ConfigError as error: print(error)"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said.startswith("hello\n")
    assert "langchain-reach[a2a]" in said


def test_a_graph_with_only_async_nodes_answers_sync_code(reach):
    async def work(state):
        return {"messages": [AIMessage("hello")]}

    reach.add(StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile())
    assert reach.call("agent", TASK).value == "hello"


def test_a_graphs_own_checkpointer_carries_nothing_from_one_task_to_the_next(reach):
    model = ScriptedModel(["one", "two"])
    reach.add(create_agent(model, checkpointer=InMemorySaver(), name="clerk"))
    assert [reach.call("clerk", {"task": task}, thread="t").value for task in "ab"] == ["one", "two"]
    assert [message.text for message in model.requests[1].messages] == ["b"]


def test_what_cannot_be_an_agent_is_named(reach):
    bare = StateGraph(TypedDict("State", {"n": int})).add_node("work", lambda _: {}).add_edge(START, "work")
    with pytest.raises(ConfigError, match="no `messages`"):
        reach.add(bare.compile())
    with pytest.raises(ConfigError, match="compiled graph"):
        reach.add(bare)
    with pytest.raises(ConfigError, match="expects"):
        reach.add(graph_of(str), expects={"type": "text"})
    with pytest.raises(ConfigError, match="agent"):
        reach.add([graph_of(str), graph_of(repr)])


@pytest.mark.parametrize("text", ['{"words": 2}', '```json\n{"words": 2}\n```\n'])
def test_a_reply_becomes_the_data_that_is_expected(reach, text):
    reach.add(graph_of(lambda _: text), name="fixed", expects=Count)
    reach.add(graph_of(lambda _: text), name="free")
    assert reach.call("fixed", TASK).value == {"words": 2}
    assert reach.call("free", {**TASK, "expects": Count.model_json_schema()}).value == {"words": 2}
    assert reach.call("fixed", {**TASK, "expects": {}}).error.kind == "invalid_arguments"


def test_a_structured_response_is_the_reply(reach):
    reach.add(create_agent(ScriptedModel([tool_call("Count", {"words": 2})]), response_format=Count), expects=Count)
    assert reach.call("agent", TASK).value == {"words": 2}


def test_an_unexpected_reply_fails_a_read_and_is_a_warning_on_a_write(reach):
    for effect in ("read", "write"):
        reach.add(graph_of(lambda _: "Two."), name=effect, effect=effect, expects=Count)
    assert reach.call("read", TASK).error.kind == "invalid_result"
    written = reach.call("write", TASK)
    assert (written.value, "does not fit `expects`" in written.text) == ("Two.", True)


def test_a_bad_expects_sends_nothing_and_fetches_nothing(reach, service):
    seen = []
    reach.add(graph_of(lambda message: seen.append(message) or "1"))
    assert reach.call("agent", {**TASK, "expects": {"type": "text"}}).error.kind == "invalid_arguments"
    assert seen == []
    reach.call("agent", {**TASK, "expects": {"$ref": f"{service.url}/schema.json"}})
    assert service.requests == []


def test_an_agent_that_crashes_midway_is_not_run_again(reach):
    runs = []

    def crash(message):
        runs.append(message)
        raise ConnectionRefusedError("no model")

    reach.add(graph_of(crash))
    assert [reach.call("agent", TASK).error.kind for _ in range(2)] == ["outcome_unknown"] * 2
    assert len(runs) == 1


def test_a_team_asks_for_input_and_is_answered(reach):
    model = ScriptedModel([{"question": "Which order?"}, {"answer": "It is on its way."}])
    reach.add(create_team(model, Reach(store="memory://"), reviewer=False))
    question = reach.call("team", {"task": "Where is my order?"}, caller=ANN)
    assert "Which order?" in question.text
    answer = {"task": "The last one", "task_id": task_id(question)}
    assert reach.call("team", answer, caller=ADMIN).error.kind == "invalid_arguments"
    assert reach.call("team", answer, caller=ANN).value == "It is on its way."
    assert "Where is my order?" in str(model.requests[1].messages)


@pytest.mark.parametrize(
    ("outer", "passed", "own", "expected"),
    [
        (ANN, None, None, ANN),
        (ANN, ["read", "admin"], None, Caller("ann", "read", "acme")),
        (ANN, None, ADMIN, ANN),
        (ANN, None, lambda runtime: Caller("bot", "read admin"), Caller("ann", "read", "acme")),
        (None, None, ADMIN, None),
    ],
)
@pytest.mark.parametrize("run", ["call", "acall"])
async def test_an_inner_agent_acts_as_the_same_caller_with_no_more_scopes(reach, run, outer, passed, own, expected):
    seen = []
    reach.add(lambda: seen.append(get_config()["configurable"]["reach_caller"]), name="who")
    reach.add(lambda: seen.append("wiped"), name="wipe", scopes="admin")
    inner = build("node", reach, ScriptedModel([ask(("who", {}), ("wipe", {})), "ok"]), caller=own)
    reach.add(inner, name="clerk", pass_scopes=passed)
    result = (
        await reach.acall("clerk", TASK, caller=outer) if run == "acall" else reach.call("clerk", TASK, caller=outer)
    )
    assert (result.value, seen) == ("ok", [expected])
    assert reach.call("wipe", caller=ADMIN).ok


@pytest.mark.parametrize(("more", "runs", "cause"), [("!", 5, "delegation_depth is 5"), ("", 2, "in a circle")])
def test_agents_that_hand_a_task_back_and_forth_are_stopped(reach, more, runs, cause):
    seen = []

    def hand_to(other):
        return graph_of(lambda m: seen.append(other) or reach.call(other, {"task": m.text + more}).text)

    reach.add(hand_to("b"), name="a")
    reach.add(hand_to("a"), name="b")
    assert cause in reach.call("a", TASK).text
    assert len(seen) == runs


@pytest.mark.parametrize("addressed", [True, False])
def test_an_approval_inside_pauses_the_outer_run_and_no_write_is_repeated(reach, done, graph_way, addressed):
    graph = graph_way.graph(reach, [tool_call("clerk", {"task": "ann"}), "end"], InMemorySaver())
    (question,) = graph_way.run(graph, GO, THREAD)["__interrupt__"]
    assert (question.value["name"], done) == ("pay", ["label ann"])
    state = graph_way.run(graph, Command(resume={question.id: APPROVE} if addressed else APPROVE), THREAD)
    assert done == ["label ann", "pay ann"]
    assert [each.text for each in answers(state)] == ['ann: {"ok":true}']
    assert reach.unsettled() == []


@pytest.mark.parametrize("addressed", [True, False])
def test_two_tasks_in_one_turn_each_get_their_own_decision(reach, done, graph_way, addressed):
    calls = ask(("clerk", {"task": "ann"}), ("clerk", {"task": "bob"}))
    graph = graph_way.graph(reach, [calls, "end"], InMemorySaver())
    # One loop throughout: a ToolNode pauses without waiting for the other call, which a closing loop would cancel.
    with asyncio.Runner() as loop:

        def run(given):
            return loop.run(graph.ainvoke(given, THREAD)) if graph_way.is_async else graph.invoke(given, THREAD)

        state = run(GO)
        for _ in range(2):
            if questions := state.get("__interrupt__"):
                decision = APPROVE if questions[0].value["args"] == {"who": "bob"} else {"type": "reject"}
                state = run(Command(resume={questions[0].id: decision} if addressed or questions[1:] else decision))
    assert sorted(done) == ["label ann", "label bob", "pay bob"]
    assert [each.text[:10] for each in answers(state)] == ["ann: Error", 'bob: {"ok"']


def test_a_node_that_gives_one_task_twice_is_asked_twice(reach, done):
    graph = graph_of(lambda _: str([reach.call("clerk", TASK).ok for _ in range(2)]), checkpointer=InMemorySaver())
    graph.invoke(GO, THREAD)
    assert "__interrupt__" in graph.invoke(Command(resume=APPROVE), THREAD)
    assert graph.invoke(Command(resume=APPROVE), THREAD)["messages"][-1].text == "[True, True]"
    assert done == ["label go", "pay go"] * 2


def test_an_approval_inside_an_agent_pauses_a_team(reach, done):
    model = ScriptedModel([plan(step("s1", "clerk", task="ann")), "Paid."])
    team = create_team(model, reach, reviewer=False, checkpointer=InMemorySaver())
    assert team.invoke(GO, THREAD)["__interrupt__"][0].value["name"] == "pay"
    assert team.invoke(Command(resume=APPROVE), THREAD)["status"] == "done"
    assert done == ["label ann", "pay ann"]


async def test_an_approval_resumes_on_checkpointers_that_have_one_side_only(reach, done):
    def outer(saver):
        return build("middleware", reach, ScriptedModel([tool_call("clerk", TASK), "end"]), saver)

    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph = outer(saver)
        for given in (GO, Command(resume=APPROVE)):
            graph.invoke(given, THREAD)
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        graph = outer(saver)
        for given in (GO, Command(resume=APPROVE)):
            await graph.ainvoke(given, {"configurable": {"thread_id": "other"}})
    assert done == ["label go", "pay go"] * 2


def test_a_graphs_own_interrupt_reaches_the_outer_run(reach, graph_way):
    reach.add(graph_of(lambda _: f"booked {interrupt('Which day?')}"), name="clerk")
    graph = graph_way.graph(reach, [tool_call("clerk", TASK), "end"], InMemorySaver())
    assert graph_way.run(graph, GO, THREAD)["__interrupt__"][0].value == "Which day?"
    assert answers(graph_way.run(graph, Command(resume="Monday"), THREAD))[0].text == "booked Monday"


def test_where_no_run_can_pause_nothing_is_approved(reach, done):
    assert "needs_approval" in reach.call("clerk", TASK, approved=True).value
    assert done == ["label go"]
    reach.add(graph_of(lambda _: interrupt("May I?")), name="asker", effect="read")
    assert reach.call("asker", TASK).error.kind == "needs_approval"


def test_an_inner_run_is_traced_as_a_child_of_the_tool_call(reach, way):
    reach.add(graph_of(lambda _: "hello", name="inner"), name="clerk")
    collector = RunCollectorCallbackHandler()
    way.call(reach, "clerk", TASK, callbacks=[collector])

    def walk(runs):
        return [each for run in runs for each in (run, *walk(run.child_runs))]

    (tool,) = [run for run in walk(collector.traced_runs) if run.run_type == "tool"]
    assert [run.name for run in walk([tool])] == ["clerk", "inner", "work"]


def test_a_long_task_is_pending_and_runs_once(reach):
    gate, runs = threading.Event(), []
    reach.add(graph_of(lambda m: runs.append(m) or (gate.wait(10) and "report")), timeout=0.2)
    results = [reach.call("agent", TASK) for _ in range(2)]
    gate.set()
    assert all("report" in outcome(reach, each).unwrap() for each in results)
    until(lambda: not reach.unsettled())
    assert len(runs) == 1


def test_an_approval_that_comes_up_after_pending_is_not_taken_as_given(reach, done):
    gate = threading.Event()
    reach.add(graph_of(lambda _: gate.wait(10) and reach.call("pay", {"who": "ann"}).text), name="slow", timeout=0.2)
    results = []
    outer = graph_of(lambda _: results.append(reach.call("slow", TASK)) or "later", checkpointer=InMemorySaver())
    outer.invoke(GO, THREAD)
    gate.set()
    assert "longer timeout" in outcome(reach, results[0], thread="t").text
    assert done == []


def test_a_task_that_never_ends_is_stopped_and_gives_up_its_slot(reach):
    steps = []
    builder = StateGraph(MessagesState).add_node("work", lambda _: steps.append(time.sleep(0.02)) or {"messages": []})
    endless = builder.add_edge(START, "work").add_edge("work", "work").compile()
    reach.add(endless, effect="read", timeout=0.1, task_timeout=0.3, concurrency=1)
    for task in "ab":
        assert outcome(reach, reach.call("agent", {"task": task})).error.kind == "timeout"
    taken = len(steps)
    time.sleep(0.2)
    assert len(steps) <= taken + 1
