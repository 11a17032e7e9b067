"""Other agents as tools: a compiled graph in this process, or a remote agent over A2A."""

from typing import Any

from langchain_reach.connectors.agent.envelope import delegated

__all__ = ["delegated"]


def __getattr__(name: str) -> Any:
    """Only the remote side needs the `a2a` extra."""
    if name != "AgentConnector":
        raise AttributeError(name)
    from langchain_reach.connectors.agent.connector import AgentConnector

    return AgentConnector
