"""The tools of a `reach serve` in another process."""

from langchain_reach.connectors.remote.connector import RemoteConnector

__all__ = ["RemoteConnector"]
