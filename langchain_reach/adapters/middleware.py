"""The way in for `create_agent`."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool

from langchain_reach.adapters import loops
from langchain_reach.adapters.access import Access
from langchain_reach.adapters.history import note_of
from langchain_reach.adapters.tool import ReachTool, current_runtime
from langchain_reach.adapters.turns import close_unanswered, mend_turn, refusals
from langchain_reach.adapters.views import MOST_SHOWN, to_show
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.registry import RESERVED
from langchain_reach.runtime import background
from langchain_reach.schemas.digests import digest

_MOST_BOUND = 128


class _BroughtTool(ReachTool):
    """A tool that a middleware brings. Another reach middleware in the agent leaves it to that one."""


class ReachMiddleware(AgentMiddleware[Any, Any]):
    """Shows the model the tools that its caller may use now, and sends every registered name through the pipeline."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._tools: WeakKeyDictionary[ToolSpec, ReachTool] = WeakKeyDictionary()
        specs = access.gateway.specs(access.only)
        # The agent must know of `return_direct` when it is built. Other middleware can look at the rest.
        known = specs if len(specs) <= MOST_SHOWN else [spec for spec in specs if spec.tool_fields.get("return_direct")]
        self.tools = [self._tool(spec) for spec in known]
        self._name = f"{type(self).__name__}_{digest([spec.name for spec in specs])[:6]}"

    @property
    def name(self) -> str:
        """An agent takes each name once, and may have several of these with different tools."""
        return self._name

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse[Any]]) -> Any:
        prepared = self._before_model(request)
        return prepared if isinstance(prepared, AIMessage) else self._after_model(handler(prepared))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[ModelResponse[Any]]]
    ) -> Any:
        prepared = self._before_model(request)
        return prepared if isinstance(prepared, AIMessage) else self._after_model(await handler(prepared))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        with self._routed(request) as routed:
            output = handler(routed)
        return background.run(self._unknown(request)) if _is_stock_refusal(routed, output) else output

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        with self._routed(request) as routed:
            output = await handler(routed)
        return await self._unknown(request) if _is_stock_refusal(routed, output) else output

    def _before_model(self, request: ModelRequest[Any]) -> ModelRequest[Any] | AIMessage:
        messages = close_unanswered(request.messages)
        if messages and isinstance(messages[-1], ToolMessage):
            warn, last_message = loops.judge(messages)
            if last_message:
                return last_message
            if warn:
                messages[-1] = loops.with_warning(messages[-1], self._access.gateway)
        return request.override(messages=messages, tools=self._shown(request.tools, messages))

    def _shown(self, given: Sequence[Any], messages: Sequence[Any]) -> list[Any]:
        access, gateway = self._access, self._access.gateway
        theirs = {tool.name: tool for tool in given if self._is_anothers(tool)}
        others = [
            tool
            for tool in given
            if not (isinstance(tool, BaseTool) and gateway.find(tool.name)) or tool.name in theirs
        ]
        # What an outer middleware took off the list stays off.
        present = {spec.name for tool in given if isinstance(tool, BaseTool) and (spec := gateway.find(tool.name))}
        removed = {tool.name for tool in self.tools} - present
        offered = gateway.offered(access.caller(ensure_config()), access.only)
        notes = [note for message in reversed(messages) if (note := note_of(message))]
        found = (name for note in notes for name in note.get("found", ()))
        shown, search = to_show([spec for spec in offered if spec.name not in removed], access.only, found)
        built_in = ["reach_search"] * search + ["reach_read"] * any("handle" in note for note in notes)
        room = max(_MOST_BOUND - len(others) - len(built_in), 0)
        specs = [*shown[max(len(shown) - room, 0) :], *map(gateway.find, built_in)]
        for spec in specs:
            if spec and spec.name in theirs:
                self._check_shared(theirs[spec.name])
        return [*(self._tool(spec) for spec in specs if spec and spec.name not in theirs), *others]

    def _is_anothers(self, tool: object) -> bool:
        return isinstance(tool, _BroughtTool) and tool.access is not self._access

    def _check_shared(self, theirs: ReachTool) -> None:
        if theirs.name == "reach_search":
            raise ConfigError("Two reach middlewares in one agent both need reach_search. Give their tools to one.")
        if theirs.name not in RESERVED and theirs.access.gateway is not self._access.gateway:
            raise ConfigError(f"Two Reach objects in one agent both have a tool named {theirs.name!r}. Rename one.")

    def _takes(self, spec: ToolSpec, request: ToolCallRequest) -> bool:
        """Whether a call is ours. An outer reach middleware has claimed every name that it knows."""
        if not self._is_anothers(request.tool):
            return True
        access, tool = self._access, cast(ReachTool, request.tool)
        if spec.name == "reach_search":
            offered = access.gateway.offered(access.caller(request.runtime.config), access.only)
            return to_show(offered, access.only, ())[1]
        return spec.name not in RESERVED and tool.access.only is not None and tool.spec not in tool.access.only

    def _after_model(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        message, rest = next(iter(response.result), None), response.result[1:]
        if not isinstance(message, AIMessage):
            return response
        mended, broken = mend_turn(message, self._access.gateway.limits.calls_per_turn)
        if mended is message:
            return response
        answered = {each.tool_call_id for each in rest if isinstance(each, ToolMessage)}
        return replace(response, result=[mended, *rest, *refusals(self._access, broken, answered)])

    @contextmanager
    def _routed(self, request: ToolCallRequest) -> Iterator[ToolCallRequest]:
        spec = self._access.gateway.find(request.tool_call["name"])
        tool = self._tool(spec) if spec and self._takes(spec, request) else request.tool
        token = current_runtime.set(request.runtime)
        try:
            yield request if tool is None or tool is request.tool else request.override(tool=tool)
        finally:
            current_runtime.reset(token)

    async def _unknown(self, request: ToolCallRequest) -> Any:
        asked = request.tool_call
        call = self._access.prepare(asked["name"], asked["args"], request.runtime.config, call_id=asked["id"])
        return (await self._access.run(call))[1]

    def _tool(self, spec: ToolSpec) -> ReachTool:
        if spec not in self._tools:
            # Under a copy of the spec, so that the tool does not keep its own key alive.
            self._tools[spec] = _BroughtTool.of(self._access, replace(spec))
        return self._tools[spec]


def _is_stock_refusal(request: ToolCallRequest, output: Any) -> bool:
    """LangChain's answer to an unknown name lists every tool, also those that this caller may not use."""
    refusal = f"Error: {request.tool_call['name']} is not a valid tool"
    return request.tool is None and isinstance(output, ToolMessage) and output.text.startswith(refusal)
