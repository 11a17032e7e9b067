"""Python objects as systems. Each function is one of its own, so that it shares no limit with another."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, BaseToolkit

from langchain_reach.config.errors import validated
from langchain_reach.config.settings import TargetSettings, ToolSettings
from langchain_reach.connectors.base import Operation, Target
from langchain_reach.connectors.function import TARGET, FunctionConnector
from langchain_reach.connectors.function.plain import function_operation
from langchain_reach.connectors.function.tools import tool_operation
from langchain_reach.connectors.knowledge import is_retriever, retriever_operation
from langchain_reach.core.errors import ConfigError, require
from langchain_reach.pipeline.builtins import READ
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.services import Services


def function_systems(things: Any, name: str | None, keys: Mapping[str, Any], services: Services) -> list[System]:
    require("name=", name, str | None, "text")
    # The list that another Reach gives ends with a tool that this one has too.
    flat = [thing for thing in _flatten(things) if getattr(thing, "spec", None) is not READ]
    if name and len(flat) != 1:
        raise ConfigError("name= names one tool, but several were given.")
    return [(_agent if _is_graph(thing) else _function)(thing, name, keys, services) for thing in flat]


def refuse_twins(new: Iterable[System], known: Mapping[str, System]) -> None:
    """To let one replace the other would send its calls to another account or database, and nobody would be told."""
    for system in new:
        old = known.get(system.key)
        if old and isinstance(system.connector, FunctionConnector):
            operation = system.connector.operations()[0]
            if operation.detail.is_twin(old.operations[0].detail):
                raise ConfigError(
                    f"add(): there is already a tool named {operation.name!r}, with the same code on another object "
                    "or other values. Give each a name= of its own."
                )


def _function(thing: Any, name: str | None, keys: Mapping[str, Any], services: Services) -> System:
    operation = _operation(thing, name)
    target = _target(operation.name, validated(ToolSettings, keys, f"add(): {operation.name}"), services)
    key = "/".join((TARGET, operation.name, *operation.detail.origin))
    return System(key, FunctionConnector(target, operation), services.clock)


def _is_graph(thing: Any) -> bool:
    module = sys.modules.get("langgraph.pregel")  # if it was never imported, nothing is one
    return module is not None and isinstance(thing, module.Pregel)


def _agent(graph: Any, name: str | None, keys: Mapping[str, Any], services: Services) -> System:
    from langchain_reach.connectors.agent.graph import GraphConnector, graph_name
    from langchain_reach.connectors.agent.settings import AgentTool

    name, origin = graph_name(graph, name)
    entry = validated(AgentTool, keys, f"add(): {name}")
    connector = GraphConnector(_target(name, entry, services), graph, name, entry)
    return System("/".join((TARGET, name, *origin)), connector, services.clock)


def _target(name: str, entry: ToolSettings, services: Services) -> Target[TargetSettings]:
    settings = TargetSettings.model_construct(protocol="function", tools={name: entry})
    return Target(TARGET, settings, Path(), f"add(): {TARGET}", services.limits, services.secrets)


def _flatten(things: Any) -> Iterator[Any]:
    if isinstance(things, BaseToolkit):
        things = things.get_tools()
    if isinstance(things, list | tuple | set | Iterator | type({}.values())):
        for thing in things:
            yield from _flatten(thing)
    else:
        yield things


def _operation(thing: Any, name: str | None) -> Operation:
    if isinstance(thing, BaseTool):
        return tool_operation(thing, name)
    if callable(thing) and not isinstance(thing, type):
        return function_operation(thing, name)
    if is_retriever(thing):
        return retriever_operation(thing, name)
    hint = " To read a configuration, use Reach.from_config()." if isinstance(thing, str | Path | Mapping) else ""
    if isinstance(thing, str) and thing.isidentifier():
        hint = f" To name a tool, pass name={thing!r}."
    raise ConfigError(
        f"A {type(thing).__name__} cannot be a tool. "
        f"Give a function, a BaseTool, a retriever, a compiled graph or a list of them.{hint}"
    )
