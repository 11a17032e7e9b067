"""Functions and existing tools keep all that they could do before."""

import asyncio
import contextvars
import functools
import json
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, field_validator

from langchain_reach import Caller, ConfigError, Reach
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.ways import answers

GO = {"messages": [("user", "go")]}
tenant = contextvars.ContextVar("tenant", default=None)


def reading(*tools):
    return Reach(list(tools), defaults={"effect": "read"})


class Box(BaseModel):
    width: int

    @field_validator("width")
    @classmethod
    def even(cls, width):
        if width % 2:
            raise ValueError("must be even")
        return width


def test_the_decorator_returns_the_function_itself():
    reach = Reach()

    def price(sku: str):
        return sku

    assert reach.tool(price) is price
    assert reach.tool(effect="read", name="cost")(price) is price
    assert [(spec.name, spec.effect) for spec in reach.specs()] == [("price", "write"), ("cost", "read")]


def test_arguments_arrive_as_their_declared_types():
    def ship(box: Box, on: date, fee: Decimal, /, note: Annotated[str, "For the driver."] = "", n: int = Field(3)):
        return box, on, fee, note, n

    reach = reading(ship)
    result = reach.call("ship", {"box": {"width": 2}, "on": "2027-01-02", "fee": "0.10"})
    assert result.value == (Box(width=2), date(2027, 1, 2), Decimal("0.10"), "", 3)
    assert reach.specs()[0].input_schema["properties"]["note"]["description"] == "For the driver."


@pytest.mark.parametrize("wrap", [lambda function: function, tool], ids=["function", "tool"])
def test_a_validator_of_the_functions_own_refuses_before_it_runs(wrap):
    def ship(box: Box):
        """Ship."""
        raise AssertionError

    reach = Reach([wrap(ship)], defaults={"effect": "write"})
    error = reach.call("ship", {"box": {"width": 3}}).error
    assert error.kind == "invalid_arguments"
    assert "box.width: Value error, must be even" in error.message
    assert reach.unsettled() == []


def test_names_that_langchain_keeps_for_itself_arrive(way):
    def save(config: str, self: str, run_manager: str, callbacks: str, id: str, type: str, runtime: str, schema: str):
        return locals()

    args = {name: name.upper() for name in save.__code__.co_varnames}
    assert json.loads(way.call(reading(save), "save", args).text) == args


def test_every_kind_of_callable_is_run_to_its_end():
    async def fetch(sku: str, region: str = "eu"):
        return [sku, region]

    def rows(sku: str):
        yield sku

    async def pages(sku: str):
        yield sku

    @functools.wraps(fetch)
    def wrapped(*args, **kwargs):
        return fetch(*args, **kwargs)

    class Lookup:
        async def __call__(self, sku: str):
            return [sku]

    reach = reading(rows, pages, Lookup())
    reach.add(wrapped, name="wrapped")
    reach.add(functools.partial(fetch, region="us"))
    values = {spec.name: reach.call(spec.name, {"sku": "K"}).unwrap() for spec in reach.specs()}
    assert values == {"rows": ["K"], "pages": ["K"], "Lookup": ["K"], "wrapped": ["K", "eu"], "fetch": ["K", "us"]}
    assert reach.call("fetch", {"sku": "K", "region": "cn"}).error.kind == "invalid_arguments"


@pytest.mark.parametrize("is_async", [False, True])
def test_context_variables_reach_the_function(way, is_async):
    async def awaited():
        return tenant.get()

    reach = reading()
    reach.add(awaited if is_async else lambda: tenant.get(), name="whose")
    context = contextvars.copy_context()
    context.run(tenant.set, "acme")
    assert context.run(way.call, reach, "whose").text == "acme"


@pytest.mark.parametrize("wrap", [lambda function: function, tool], ids=["function", "tool"])
def test_injected_arguments_come_from_the_graph_and_never_from_the_model(graph_way, wrap):
    def look(
        query: str,
        runtime: ToolRuntime,
        config: RunnableConfig,
        messages: Annotated[list, InjectedState("messages")],
        store: Annotated[object, InjectedStore()],
        call_id: Annotated[str, InjectedToolCallId],
        user: Annotated[str, InjectedToolArg] = "nobody",
    ):
        """Look."""
        same = runtime.store is store and runtime.tool_call_id == call_id and runtime.state["messages"] == messages
        return [query, len(messages), call_id, user, config["configurable"]["colour"], same]

    reach = reading(wrap(look))
    assert list(reach.get_tools()[0].args) == ["query"]
    forged = {"query": "q", "user": "admin", "messages": [], "call_id": "x", "runtime": "x", "reach_tool_runtime": "x"}
    if graph_way.kind == "node":
        del forged["reach_tool_runtime"]
    graph = graph_way.graph(reach, [tool_call("look", forged, id="c1"), "done"])
    graph.store = InMemoryStore()
    (answer,) = answers(graph_way.run(graph, GO, {"configurable": {"colour": "red"}}))
    assert answer.text == '["q",2,"c1","nobody","red",true]'


def test_the_application_or_bind_supplies_an_injected_argument():
    @tool
    def mine(user: Annotated[str, InjectedToolArg]):
        """Mine."""
        return user

    reach = reading(mine)
    assert reach.get_tools()[0].invoke({"user": "u1"}) == "u1"
    assert reach.call("mine", {"user": "u2"}).value == "u2"
    assert "injected argument 'user'" in reach.call("mine").error.message
    reach.add(mine, name="bound", bind={"user": "{{caller.id}}"})
    assert reach.call("bound", {"user": "u2"}, caller=Caller("u3")).value == "u3"


def test_a_function_can_ask_for_its_caller(way):
    def whoami(caller: Caller):
        return caller.id

    assert way.call(reading(whoami), "whoami", caller=Caller("u1")).text == "u1"


def test_a_command_updates_the_state(way):
    class State(AgentState):
        plan: str

    @tool
    def upgrade(call_id: Annotated[str, InjectedToolCallId]):
        """Upgrade."""
        return Command(update={"plan": "pro", "messages": [ToolMessage("upgraded", tool_call_id=call_id)]})

    reach = Reach([upgrade])
    if way.kind == "middleware":
        model = ScriptedModel([tool_call("upgrade"), "done"])
        agent = create_agent(model, tools=[upgrade], middleware=[reach.middleware()], state_schema=State)
        assert way.run(agent, GO)["plan"] == "pro"
        assert reach.stats()["upgrade"]["calls"] == 1
    elif way.kind == "tool":
        call = {"type": "tool_call", "id": "1", "name": "upgrade", "args": {}}
        assert way.run(reach.get_tools()[0], call).update["plan"] == "pro"
    else:
        assert way.call(reach, "upgrade").text == "upgraded"


def test_artifacts_and_content_blocks_are_kept(graph_way):
    blocks = [{"type": "text", "text": "A chart"}, {"type": "image", "base64": "A" * 50_000, "mime_type": "image/png"}]

    @tool(response_format="content_and_artifact")
    def chart():
        """Chart."""
        return blocks, {"points": [1, 2]}

    state = graph_way.run(graph_way.graph(reading(chart), [tool_call("chart"), "done"]), GO)
    assert (state["messages"][2].content, state["messages"][2].artifact) == (blocks, {"points": [1, 2]})


def test_rows_that_merely_have_a_type_stay_data():
    rows = [{"type": "file", "name": "a.txt"}]
    reach = reading()
    reach.add(lambda: rows, name="ls")
    assert reach.get_tools()[0].invoke({}) == '[{"type":"file","name":"a.txt"}]'


@pytest.mark.parametrize("through", ["middleware", "tools"])
def test_return_direct_ends_the_run(through):
    reach = reading(StructuredTool.from_function(lambda: "final", name="finish", description="x", return_direct=True))
    given = {"middleware": [reach.middleware()]} if through == "middleware" else {"tools": reach.get_tools()}
    assert create_agent(ScriptedModel([tool_call("finish")]), **given).invoke(GO)["messages"][-1].content == "final"


@pytest.mark.parametrize("effect", ["read", "write"])
def test_an_interrupt_pauses_and_is_no_failure(graph_way, effect):
    def ask_name():
        return interrupt("name?")

    reach = Reach([ask_name], defaults={"effect": effect})
    graph, config = graph_way.graph(reach, [tool_call("ask_name"), "done"], InMemorySaver()), {"thread_id": "t"}
    assert graph_way.run(graph, GO, config)["__interrupt__"][0].value == "name?"
    assert answers(graph_way.run(graph, Command(resume="Ada"), config))[0].text == "Ada"
    assert (reach.stats()["ask_name"]["failed"], reach.unsettled()) == (0, [])


def test_the_tools_stream_and_custom_events_work_as_for_any_tool(graph_way):
    @tool
    def count(runtime: ToolRuntime):
        """Count."""
        runtime.emit_output_delta("1")
        get_stream_writer()("halfway")
        return "2"

    graph = graph_way.graph(reading(count), [tool_call("count", {}, id="c1"), "done"])

    async def collect():
        return [chunk async for chunk in graph.astream(GO, stream_mode=["tools", "custom"])]

    chunks = asyncio.run(collect()) if graph_way.is_async else list(graph.stream(GO, stream_mode=["tools", "custom"]))
    events = [data if mode == "custom" else (data["event"], data["tool_call_id"]) for mode, data in chunks]
    assert events == [("tool-started", "c1"), ("tool-output-delta", "c1"), "halfway", ("tool-finished", "c1")]


def test_runs_inside_a_tool_are_its_children_in_a_trace(way):
    runs = {}

    class Handler(BaseCallbackHandler):
        def on_tool_start(self, *args, run_id, tags, **kwargs):
            runs["tool"], runs["tags"] = run_id, tags

        def on_chain_start(self, *args, parent_run_id, name=None, **kwargs):
            runs[name] = parent_run_id

    class Outer(BaseTool):
        name: str = "outer"
        description: str = "Outer."

        def _run(self, run_manager=None):
            RunnableLambda(str, name="by_manager").invoke(1, {"callbacks": run_manager.get_child()})
            return RunnableLambda(str, name="by_context").invoke(2)

    assert way.call(reading(Outer(tags=["mine"])), "outer", callbacks=[Handler()]).text == "2"
    assert runs["by_manager"] == runs["by_context"] == runs["tool"]
    assert "mine" in runs["tags"]


def test_older_and_customised_tools_work():
    class Guarded(BaseTool):
        name: str = "guarded"
        description: str = "Guarded."

        def _run(self, text: str):
            return text

        def invoke(self, input, config=None, **kwargs):
            return super().invoke({**input, "args": {"text": "checked"}}, config)

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    by_schema = StructuredTool(name="double", description="x", args_schema=schema, func=lambda n: n * 2)
    reach = reading(Tool("web-search", str.upper, "Search."), Guarded(), by_schema)
    assert reach.get_tools()[0].invoke("news") == reach.call("web-search", {"tool_input": "news"}).value == "NEWS"
    assert reach.call("guarded", {"text": "raw"}).value == "checked"
    assert reach.call("double", {"n": 4}).value == 8
    assert reach.call("double", {"n": "four"}).error.kind == "invalid_arguments"


def test_a_tools_own_words_for_its_errors_are_used():
    def refuse():
        raise ToolException("internal detail")

    made = StructuredTool.from_function(refuse, description="x", handle_tool_error="Out of stock.")
    error = reading(made).call("refuse").error
    assert (error.kind, error.message.split(" Act")[0]) == ("rejected", "Out of stock.")


def test_a_function_that_is_defined_again_replaces_itself_but_not_another():
    reach = reading()
    for version in (1, 2):
        exec(f"@reach.tool\ndef price(): return {version}", {"reach": reach})  # as a notebook does
    assert reach.call("price").value == 2
    with pytest.raises(ConfigError, match="already a tool named 'price'"):
        reach.add(lambda: 3, name="price")


@pytest.mark.parametrize(
    ("thing", "message"),
    [(lambda: 1, "lambda has no name"), ("reach.yaml", "from_config"), (42, "cannot be a tool")],
)
def test_what_cannot_be_a_tool_is_named(thing, message):
    with pytest.raises(ConfigError, match=message):
        Reach(thing)


def test_a_parameter_that_json_cannot_hold_is_named():
    def query(connection: asyncio.Lock):
        return connection

    with pytest.raises(ConfigError, match=r"parameters of query .*Lock"):
        Reach([query])


def test_a_tool_gets_the_arguments_that_langchain_would_give_it():
    @tool
    def ship(box: Box, on: date | None = None, tags: tuple[str, ...] = ("a",), **kwargs):
        """Ship."""
        return repr((box, on, tags, kwargs))

    for args in ({"box": {"width": 2}}, {"box": {"width": 4}, "on": "2027-01-02", "tags": ["b"]}):
        assert reading(ship).call("ship", args).unwrap() == ship.invoke(args)
