"""The layer between LangChain agents and the systems they act on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_reach.adapters.edges import tools_condition
    from langchain_reach.adapters.routing import AgentsState, inbox
    from langchain_reach.adapters.toolkit import ReachToolkit
    from langchain_reach.connectors.base import Connector
    from langchain_reach.core.caller import Caller
    from langchain_reach.core.errors import ConfigError, ErrorKind, PlanError, ReachError, StoreError, ToolFailure
    from langchain_reach.core.message import AgentMessage
    from langchain_reach.core.result import Result
    from langchain_reach.core.spec import ToolSpec
    from langchain_reach.plans.outcome import PlanResult
    from langchain_reach.plans.plan import Plan, Step
    from langchain_reach.reach import Reach
    from langchain_reach.team.graph import create_team

__all__ = [
    "AgentMessage",
    "AgentsState",
    "Caller",
    "ConfigError",
    "Connector",
    "ErrorKind",
    "Plan",
    "PlanError",
    "PlanResult",
    "Reach",
    "ReachError",
    "ReachToolkit",
    "Result",
    "Step",
    "StoreError",
    "ToolFailure",
    "ToolSpec",
    "create_team",
    "inbox",
    "tools_condition",
]

# Each name is imported on first use, so that the command line starts without LangChain. The rest are errors.
_HOMES = {
    "AgentMessage": "core.message",
    "AgentsState": "adapters.routing",
    "Caller": "core.caller",
    "Connector": "connectors.base",
    "Plan": "plans.plan",
    "PlanResult": "plans.outcome",
    "Reach": "reach",
    "ReachToolkit": "adapters.toolkit",
    "Result": "core.result",
    "Step": "plans.plan",
    "ToolSpec": "core.spec",
    "create_team": "team.graph",
    "inbox": "adapters.routing",
    "tools_condition": "adapters.edges",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'core.errors')}"), name)


def __dir__() -> list[str]:
    return __all__
