"""Python objects as systems. Each function is one of its own, so that it shares no limit with another."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, BaseToolkit

from langchain_reach.config.errors import validated
from langchain_reach.config.settings import TargetSettings, ToolSettings
from langchain_reach.connectors.base import Operation, Target
from langchain_reach.connectors.function import TARGET, FunctionConnector
from langchain_reach.connectors.function.plain import function_operation
from langchain_reach.connectors.function.tools import tool_operation
from langchain_reach.core.errors import ConfigError
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.services import Services


def function_systems(things: Any, name: str | None, keys: Mapping[str, Any], services: Services) -> list[System]:
    flat = list(_flatten(things))
    if name and len(flat) != 1:
        raise ConfigError("name= names one tool, but several were given.")
    systems = []
    for thing in flat:
        operation = _operation(thing, name)
        entry = validated(ToolSettings, keys, f"add(): {operation.name}")
        settings = TargetSettings.model_construct(protocol="function", tools={operation.name: entry})
        target = Target(TARGET, settings, Path(), f"add(): {TARGET}", services.limits, services.secrets)
        key = "/".join((TARGET, operation.name, *operation.detail.origin))
        systems.append(System(key, FunctionConnector(target, operation), services.clock))
    return systems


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
    hint = " To read a configuration, use Reach.from_config()." if isinstance(thing, str | Path | Mapping) else ""
    raise ConfigError(
        f"A {type(thing).__name__} cannot be a tool. Give a function, a BaseTool or a list of them.{hint}"
    )
