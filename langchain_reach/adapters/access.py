"""The step that all ways in share: from a run's config to a traced call of the pipeline."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import set_config_context, var_child_runnable_config

from langchain_reach.adapters.callbacks import child_of, manager_for, without_run
from langchain_reach.adapters.history import CUT_OFF, is_cut_off, messages_of
from langchain_reach.adapters.messages import tool_output
from langchain_reach.connectors.function import TARGET as FUNCTIONS
from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ConfigError, ErrorKind, ToolFailure, did_you_mean, require
from langchain_reach.core.gateway import Gateway
from langchain_reach.core.result import Result
from langchain_reach.core.selection import Selection, is_glob
from langchain_reach.core.shared import Shared
from langchain_reach.core.spec import ToolSpec
from langchain_reach.runtime import delegation
from langchain_reach.runtime.graph_config import WITHIN, runtime_of

if TYPE_CHECKING:
    from langchain_reach.adapters.scene import GraphScene

CallerSource = Caller | Callable[[Any], Caller | None] | None
Only = str | Iterable[str] | None

# The calls of one run share a trace. LangGraph makes a stream writer for each run, and drops it afterwards.
_traces: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class Access(Shared):
    """A gateway as one adapter may use it: `only` these tools, for this `caller`."""

    def __init__(self, gateway: Gateway, only: Only = None, caller: CallerSource = None) -> None:
        if not (caller is None or isinstance(caller, Caller) or callable(caller)):
            raise ConfigError(f"caller= takes a Caller, or a function of the runtime, not a {type(caller).__name__}.")
        self.gateway = gateway
        self.only = None if only is None else Selection(only)
        self.fixed_caller = caller if isinstance(caller, Caller) else None
        self._caller = caller
        for name in self.only.patterns if self.only else ():
            if not (is_glob(name) or gateway.find(name) or name in gateway.targets()):
                near = did_you_mean(name, [*(spec.name for spec in gateway.specs()), *gateway.targets()])
                raise ConfigError(f"only: there is no tool or target named {name!r}.{near}")

    @classmethod
    def checked(cls, gateway: Gateway, only: Only = None, caller: CallerSource = None) -> Self:
        """For handing tools out, by when every name in the declarations must lead somewhere."""
        access = cls(gateway, only, caller)
        gateway.check_names()
        return access

    def caller(self, config: Mapping[str, Any]) -> Caller | None:
        """An agent that works on another's task has no more rights than the caller who gave it."""
        return delegation.current().narrow(self._named_caller(config))

    def _named_caller(self, config: Mapping[str, Any]) -> Caller | None:
        if self._caller is None:
            found = config.get("configurable", {}).get("reach_caller")
            return found if isinstance(found, Caller) else None  # a server's clients can put any JSON there
        if self.fixed_caller or not callable(self._caller):
            return self.fixed_caller
        runtime = runtime_of(config)
        found = self._caller(runtime) if runtime else None
        if not (found is None or isinstance(found, Caller)):
            raise ConfigError(f"The caller= function must return a Caller or None, not a {type(found).__name__}.")
        return found

    def specs(self) -> list[ToolSpec]:
        """The selected tools. Where the caller is already known, only those that it may use."""
        gateway, caller = self.gateway, self.fixed_caller
        return [spec for spec in gateway.specs(self.only) if caller is None or gateway.permits(spec, caller)]

    async def call(
        self, name: str, args: Any, config: RunnableConfig, *, thread: object, key: object, approved: bool
    ) -> Result:
        """A call by the application's own code, which may pass injected arguments too."""
        name = str(name)  # whatever is no name is an unknown tool
        if isinstance(key, bool | list | set):  # as text, it would be the same key for every call
            raise ConfigError(f"key= on a call takes one value, such as an order's id, not {type(key).__name__}.")
        call = self.prepare(name, args, config, thread=thread)
        call.key, call.approved = None if key is None else str(key), approved is True
        if (spec := self.gateway.find(name)) and spec.injected and isinstance(args, Mapping):
            call.injected = {each: args[each] for each in spec.injected if each in args}
        if key == "":
            return self.refuse(call, "key= is empty.")
        return (await self.run(call))[0]

    def prepare(
        self,
        name: str,
        args: Any,
        config: RunnableConfig,
        *,
        call_id: str | None = None,
        state: Any = None,
        messages: Sequence[Any] | None = None,
        asked_by: AIMessage | None = None,
        turn: str | None = None,
        thread: object = None,
    ) -> Call:
        """A call in the run that `config` belongs to.

        Args:
            state: The graph's state, for injected arguments and for its messages.
            messages: The conversation, if it is not under `messages` in the state.
            asked_by: The model's message with this call, if it is known. Else it is looked for.
            turn: For calls that no model message asked for, such as a plan's steps: an id that they share and
                that is the same when they are run again. With `call_id`, it is what identifies a replay.
        """
        thread = config.get("configurable", {}).get("thread_id") if thread is None else thread
        call = Call(name, args, self.caller(config), None if thread is None else str(thread), only=self.only)
        call.call_id, call.config, call.state = call_id, config, state
        runtime = runtime_of(config)
        if runtime and runtime.execution_info:
            messages = messages_of(state) if messages is None else messages
            call.trace_id = _traces.setdefault(runtime.stream_writer, call.trace_id)
            call.scene = _scene_type()(call, runtime, messages, asked_by, turn)
        return call

    def refuse(self, call: Call, reason: str) -> Result:
        """Record and answer a call that must not run as it was made."""
        return self.gateway.refuse(call, ToolFailure(ErrorKind.INVALID_ARGUMENTS, reason))

    async def run(self, call: Call, tool: Any = None, shared: AsyncCallbackManager | None = None) -> tuple[Result, Any]:
        """Run a call with the callbacks of a tool. Returns its result, and the same as a tool's output.

        Args:
            tool: The `BaseTool` that was invoked, if one was, for its own callbacks, tags and metadata.
            shared: The callback manager of the turn, which serves a tool that has none of those.
        """
        config, spec = call.config, self.gateway.find(call.name)
        callbacks = manager_for(config, vars(tool) if tool else spec.tool_fields if spec else {}, shared)
        name = tool.name if tool else call.name
        if not callbacks.handlers:
            result = await self._execute(call, spec, has_tracer=False)
            return result, tool_output(result, name, call.call_id)

        inputs = spec.without_injected(call.args) if spec else call.args
        run = await callbacks.on_tool_start(
            {"name": name, "description": spec.description if spec else ""},
            str(inputs),
            name=config.get("run_name"),
            run_id=config.get("run_id"),
            inputs=inputs if isinstance(inputs, dict) else None,
            tool_call_id=call.call_id,
        )
        call.config = without_run(config)
        call.config["callbacks"] = child_of(run)
        has_tracer = any(hasattr(handler, "run_map") for handler in run.inheritable_handlers)
        try:
            result = await self._execute(call, spec, has_tracer=has_tracer)
        except BaseException as error:
            await run.on_tool_error(error, tool_call_id=call.call_id)
            raise
        output = tool_output(result, name, call.call_id)
        await run.on_tool_end(output, name=name)
        return result, output

    async def _execute(self, call: Call, spec: ToolSpec | None, *, has_tracer: bool) -> Result:
        scene: GraphScene | None = call.scene  # type: ignore[assignment]
        overlay: dict[str, Any] = {"reach_caller": call.caller} if self._caller is not None else {}
        if scene:
            if scene.message and is_cut_off(scene.message):
                return self.refuse(call, CUT_OFF)
            if scene.resuming:
                await scene.questions.confirm(scene.who)
            if scene.can_pause and spec and spec.writes and spec.target == FUNCTIONS and scene.shares_task:
                from langchain_reach.adapters.own_interrupts import own_interrupts

                async with own_interrupts(scene, spec.declared_name) as isolated:
                    return await self._in_context(call, overlay | isolated, has_tracer=has_tracer)
        return await self._in_context(call, overlay, has_tracer=has_tracer)

    async def _in_context(self, call: Call, overlay: dict[str, Any], *, has_tracer: bool) -> Result:
        """Make the call's config the current one, which `interrupt()`, `get_runtime()` and nested runs read."""
        if call.scene and call.call_id:
            overlay[WITHIN] = call.call_id
        if overlay:
            call.config = {**call.config, "configurable": {**call.config.get("configurable", {}), **overlay}}
        if has_tracer:  # LangSmith's also keeps the parent run in context variables, which takes a task to undo
            with set_config_context(call.config) as context:
                return await asyncio.create_task(self.gateway.execute(call), context=context)
        token = var_child_runnable_config.set(call.config)
        try:
            return await self.gateway.execute(call)
        finally:
            var_child_runnable_config.reset(token)


def run_config(given: RunnableConfig | None) -> RunnableConfig:
    require("config=", given, Mapping | None, "a RunnableConfig")
    return ensure_config(given)


@cache
def _scene_type() -> "type[GraphScene]":
    """Imported on use, as it brings LangGraph with it."""
    from langchain_reach.adapters.scene import GraphScene

    return GraphScene
