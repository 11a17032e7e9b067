"""Parameters that the graph or the application supplies, never the model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId

from langchain_reach.connectors.base import Attempt
from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime.graph_config import runtime_of

Source = Callable[[Call], Any]

_ABSENT = object()


def source_of(annotation: Any) -> Source | None:
    """Where the value of a parameter with this annotation comes from. None for an ordinary parameter."""
    for part in _parts(annotation):
        kind = get_origin(part) or part
        kind = kind if isinstance(kind, type) else type(kind)
        # LangGraph's classes are known by name, so that a plain function does not have to import them.
        names = {base.__name__ for base in kind.__mro__ if base.__module__.startswith(("langgraph", "langchain"))}
        if kind is RunnableConfig:
            return lambda call: call.config
        if kind is Caller:
            return lambda call: call.caller
        if "ToolRuntime" in names:
            return _tool_runtime
        if "InjectedState" in names:
            return _state(getattr(part, "field", None))
        if "InjectedStore" in names:
            return lambda call: _or_absent(getattr(runtime_of(call.config), "store", None))
        if issubclass(kind, InjectedToolCallId):
            return lambda call: call.call_id or call.span_id
        if issubclass(kind, InjectedToolArg):
            return lambda call: _ABSENT
    return None


def injected_values(sources: Mapping[str, Source], required: frozenset[str], attempt: Attempt) -> dict[str, Any]:
    """A bound value comes first, then the graph's, then one that the application passed in with the arguments."""
    values = {}
    for name, source in sources.items():
        value = attempt.args[name] if name in attempt.args else source(attempt.call)
        if value is _ABSENT:
            value = (attempt.call.injected or {}).get(name, _ABSENT)
        if value is not _ABSENT:
            values[name] = value
        elif name in required:
            message = f"{attempt.spec.name} did not run: the application did not supply its injected argument {name!r}."
            raise ToolFailure(ErrorKind.TOOL_ERROR, message)
    return values


def _parts(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for part in reversed(get_args(annotation)):
            yield from _parts(part)
    else:
        yield annotation


def _or_absent(value: Any) -> Any:
    return _ABSENT if value is None else value


def _state(field: str | None) -> Source:
    def source(call: Call) -> Any:
        state = {"messages": call.state} if isinstance(call.state, list) else call.state
        if not field or state is None:
            return _or_absent(state)
        return state.get(field, _ABSENT) if isinstance(state, Mapping) else getattr(state, field, _ABSENT)

    return source


def _tool_runtime(call: Call) -> Any:
    if call.runtime is not None:
        return replace(call.runtime, config=call.config)
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import Runtime

    runtime = runtime_of(call.config) or Runtime()
    shared = ("context", "store", "stream_writer", "execution_info", "server_info")
    fields = {name: getattr(runtime, name) for name in shared}
    return ToolRuntime(state=call.state, config=call.config, tool_call_id=call.call_id, **fields)
