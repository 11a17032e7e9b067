"""A registered tool as an ordinary `BaseTool`."""

from contextvars import ContextVar
from functools import cache
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg
from pydantic import BaseModel, ConfigDict, Field, create_model

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.views import view_of
from langchain_reach.core.spec import ToolSpec
from langchain_reach.runtime import background
from langchain_reach.runtime.graph_config import runtime_of

_RUNTIME = "reach_tool_runtime"

#: The middleware's way to pass the `ToolRuntime`: a `ToolNode` injects by the first tool it knew under a name.
current_runtime: ContextVar[Any] = ContextVar("reach_tool_runtime", default=None)


class ReachTool(BaseTool):
    """Given a tool call it returns a `ToolMessage`; given plain arguments, that message's content."""

    access: Access = Field(exclude=True, repr=False)
    spec: ToolSpec = Field(exclude=True, repr=False)

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def of(cls, access: Access, spec: ToolSpec) -> "ReachTool":
        description, schema = view_of(spec)
        fields = {"name": spec.name, "description": description, "args_schema": schema, **spec.tool_fields}
        return cls.model_construct(access=access, spec=spec, **fields)

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """What a `ToolNode` reads to learn what to inject, and what to keep the model from setting."""
        return _injections(self.spec.injected)

    def get_input_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return view_of(self.spec)[1]

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return background.run(self.ainvoke(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if isinstance(input, dict) and input.get("type") == "tool_call" and "args" in input:
            return await self._answer(input["args"], input.get("id"), config)
        return await self._answer(input, None, config)

    def run(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return background.run(self.arun(tool_input, *args, **kwargs))

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        given: Any = {key: kwargs.get(key) for key in ("callbacks", "tags", "metadata", "run_name", "run_id")}
        config: Any = {**(kwargs.get("config") or {}), **{key: value for key, value in given.items() if value}}
        return await self._answer(tool_input, kwargs.get("tool_call_id"), config)

    def _run(self, /, **kwargs: Any) -> Any:
        return self.run(kwargs)

    async def _answer(self, args: Any, call_id: str | None, config: RunnableConfig | None) -> Any:
        config, runtime, injected = ensure_config(config), None, None
        if isinstance(args, dict):
            if _RUNTIME in args or self.spec.injected:
                runtime = args.get(_RUNTIME)
                injected = {name: args[name] for name in self.spec.injected if name in args}
                args = {name: value for name, value in args.items() if name != _RUNTIME}
        elif isinstance(args, str) and len(names := list(self.args)) == 1 and not args.lstrip().startswith("{"):
            args = {names[0]: args}
        if runtime_of(config) and not hasattr(runtime, "state"):
            runtime = current_runtime.get()
        if getattr(runtime, "tool_call_id", "") != call_id:
            runtime = None
        call = self.access.prepare(
            self.spec.declared_name, args, config, call_id=call_id, state=runtime and runtime.state
        )
        call.runtime, call.injected = runtime, injected
        return (await self.access.run(call, self))[1]


@cache
def _injections(names: frozenset[str]) -> type[BaseModel]:
    from langgraph.prebuilt import ToolRuntime

    # A ToolNode fills any parameter named `runtime` itself.
    fields: dict[str, Any] = {name: (Annotated[Any, InjectedToolArg], None) for name in names if name[0] != "_"}
    fields.pop("runtime", None)
    fields[_RUNTIME] = (Annotated[Any, InjectedToolArg, ToolRuntime], None)
    return create_model("Arguments", __config__=ConfigDict(extra="allow"), **fields)
