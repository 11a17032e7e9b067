"""Two `Reach` objects, or two views of one, in the same agent."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage

from langchain_reach import Caller, ConfigError, Reach
from langchain_reach.testing import ScriptedModel, tool_call


def stock():
    return "12 left"


def whoami(caller: Caller):
    return caller.id


def rows():
    return [{"n": n} for n in range(5000)]


def reading(*tools, **keys):
    return Reach(tools, defaults={"effect": "read", **keys}, store="memory://")


def crowded(*tools, prefix="filler"):
    reach = reading(*tools)
    for n in range(41):
        reach.add(stock, name=f"{prefix}_{n}")
    return reach


def run(script, middleware=(), tools=()):
    model = ScriptedModel([*script, "done"])
    state = create_agent(model, list(tools), middleware=list(middleware)).invoke({"messages": [("user", "go")]})
    answers = [message.text for message in state["messages"] if isinstance(message, ToolMessage)]
    return answers, sorted(model.requests[0].tool_names)


def read_on(request):
    return tool_call("reach_read", handle=request.messages[-1].response_metadata["reach"]["handle"], select="[-1].n")


@pytest.fixture(params=[1, -1], ids=["in order", "reversed"])
def order(request):
    return request.param


@pytest.mark.parametrize("one_reach", [True, False])
def test_each_middleware_serves_its_own_tools_as_its_own_caller(one_reach, order):
    first = reading(stock, whoami)
    second = first if one_reach else reading(whoami)
    both = [first.middleware(only="stock", caller=Caller("a")), second.middleware(only="whoami", caller=Caller("b"))]
    assert run([tool_call("stock"), tool_call("whoami")], both[::order]) == (["12 left", "b"], ["stock", "whoami"])


def test_what_both_leave_out_cannot_be_called(order):
    reach = reading(stock, whoami, rows)
    answers, _ = run([tool_call("rows")], [reach.middleware(only="stock"), reach.middleware(only="whoami")][::order])
    assert answers[0].startswith("Error (unknown_tool)")


def test_a_handle_is_read_whichever_gave_it(order):
    both = [reading(rows), reading(stock)][::order]
    script = [tool_call("rows"), read_on]
    assert "4999" in run(script, [reach.middleware() for reach in both])[0][1]
    assert "4999" in run(script, tools=[tool for reach in both for tool in reach.get_tools()])[0][1]


def test_a_handle_still_belongs_to_its_caller():
    first, second = reading(rows), reading(stock)
    handle = first.call("rows", caller=Caller("a")).handle
    assert second.call("reach_read", {"handle": handle}, caller=Caller("b")).error.kind == "rejected"


def test_a_search_goes_to_the_one_that_needs_it(order):
    both = [crowded(whoami).middleware(caller=Caller("a")), reading(stock).middleware()][::order]
    answers, shown = run([tool_call("reach_search", query="whoami"), tool_call("whoami")], both)
    assert (shown, '"whoami"' in answers[0], answers[1]) == (["reach_search", "stock"], True, "a")


def test_a_name_that_could_mean_either_is_refused(order):
    with pytest.raises(ConfigError, match="both have a tool named 'stock'"):
        run([], [reading(stock).middleware(), reading(stock, rows).middleware()][::order])
    with pytest.raises(ConfigError, match="both need reach_search"):
        run([], [crowded().middleware(), crowded(prefix="other").middleware()])
