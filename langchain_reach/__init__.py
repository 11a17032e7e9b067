"""The layer between LangChain agents and the systems they act on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_reach.adapters.toolkit import ReachToolkit
    from langchain_reach.connectors.base import Connector
    from langchain_reach.core.caller import Caller
    from langchain_reach.core.errors import ConfigError, ErrorKind, PlanError, ReachError, StoreError, ToolFailure
    from langchain_reach.core.result import Result
    from langchain_reach.core.spec import ToolSpec
    from langchain_reach.reach import Reach

__all__ = [
    "Caller",
    "ConfigError",
    "Connector",
    "ErrorKind",
    "PlanError",
    "Reach",
    "ReachError",
    "ReachToolkit",
    "Result",
    "StoreError",
    "ToolFailure",
    "ToolSpec",
]

# Each name is imported on first use, so that the command line starts without LangChain. The rest are errors.
_HOMES = {
    "Caller": "core.caller",
    "Connector": "connectors.base",
    "Reach": "reach",
    "ReachToolkit": "adapters.toolkit",
    "Result": "core.result",
    "ToolSpec": "core.spec",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'core.errors')}"), name)


def __dir__() -> list[str]:
    return __all__
