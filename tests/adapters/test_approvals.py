"""A decision reaches the call that it was made for, and no other."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from langchain_reach import Caller, Reach, ReachError
from tests.support.ways import answers, ask

GO = {"messages": [("user", "go")]}
APPROVE = {"type": "approve"}


def config(caller=None):
    return {"configurable": {"thread_id": "t", "reach_caller": caller}}


@pytest.fixture
def done():
    return []


@pytest.fixture
def reach(done):
    def print_label(order: str):
        done.append(("label", order))
        return "printed"

    def void_invoice(invoice: str):
        done.append(("void", invoice))
        return "voided"

    def confirm_and_pay(payee: str):
        done.append((payee, interrupt(payee)))
        return "paid"

    tools = [print_label, void_invoice, confirm_and_pay]
    with Reach(tools, policies={"void_invoice": {"approval": True}}) as made:
        yield made


def test_a_siblings_approval_does_not_repeat_a_write(graph_way, reach, done):
    turn = ask(("print_label", {"order": "7"}), ("void_invoice", {"invoice": "i1"}))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    (question,) = graph_way.run(graph, GO, config())["__interrupt__"]
    assert {key: question.value[key] for key in ("type", "tool_call_id", "name", "args")} == {
        "type": "tool_approval",
        "tool_call_id": "call_1",
        "name": "void_invoice",
        "args": {"invoice": "i1"},
    }
    state = graph_way.run(graph, Command(resume={question.id: APPROVE}), config())
    assert sorted(done) == [("label", "7"), ("void", "i1")]
    assert [answer.text for answer in answers(state)] == ["printed", "voided"]


def test_each_of_many_approvals_gets_its_own_decision(graph_way, reach, done):
    turn = ask(*(("void_invoice", {"invoice": f"i{n}"}) for n in range(8)))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    state = graph_way.run(graph, GO, config())
    while questions := state.get("__interrupt__"):
        question = questions[-1]
        wanted = question.value["args"]["invoice"] in ("i2", "i5")
        resume = Command(resume={question.id: APPROVE if wanted else {"type": "reject"}})
        state = graph_way.run(graph, resume, config())
    assert sorted(done) == [("void", "i2"), ("void", "i5")]
    assert [answer.kind for answer in answers(state)].count("declined") == 6


def test_an_answer_that_names_no_question_is_used_once(graph_way, reach, done):
    edit = {"type": "edit", "edited_action": {"name": "void_order", "args": {"order": "7"}}}
    reach.add(lambda order: done.append(("order", order)), name="void_order", approval=True)
    graph = graph_way.graph(reach, [ask(("void_invoice", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    (question,) = graph_way.run(graph, Command(resume=edit), config())["__interrupt__"]
    assert question.value["name"] == "void_order"
    assert graph_way.run(graph, None, config())["__interrupt__"][0].id == question.id
    assert done == []
    graph_way.run(graph, Command(resume=APPROVE), config())
    assert done == [("order", "7")]


@pytest.mark.parametrize("other", [None, Caller("u2"), Caller("u1", tenant="elsewhere")])
def test_resuming_as_another_caller_sends_nothing_and_stays_paused(graph_way, reach, done, other):
    turn = ask(("print_label", {"order": "7"}), ("void_invoice", {"invoice": "i1"}))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    (question,) = graph_way.run(graph, GO, config(Caller("u1")))["__interrupt__"]
    with pytest.raises(ReachError, match="resumed for another"):
        graph_way.run(graph, Command(resume={question.id: APPROVE}), config(other))
    assert ("void", "i1") not in done
    graph_way.run(graph, Command(resume={question.id: APPROVE}), config(Caller("u1")))
    assert sorted(done) == [("label", "7"), ("void", "i1")]


def test_an_answer_that_is_no_decision_leaves_the_run_paused(graph_way, reach, done):
    graph = graph_way.graph(reach, [ask(("void_invoice", {"invoice": "i1"})), "done"], InMemorySaver())
    graph_way.run(graph, GO, config())
    with pytest.raises(ReachError, match="not a decision"):
        graph_way.run(graph, Command(resume="no"), config())
    graph_way.run(graph, Command(resume=APPROVE), config())
    assert done == [("void", "i1")]


def test_functions_that_interrupt_get_their_own_answers(graph_way, reach, done):
    turn = ask(*(("confirm_and_pay", {"payee": payee}) for payee in "abc"))
    graph = graph_way.graph(reach, [turn, "done"], InMemorySaver())
    state = graph_way.run(graph, GO, config())
    while questions := state.get("__interrupt__"):
        state = graph_way.run(graph, Command(resume={questions[0].id: f"yes to {questions[0].value}"}), config())
    assert sorted(done) == [(payee, f"yes to {payee}") for payee in "abc"]
    assert reach.unsettled() == []
