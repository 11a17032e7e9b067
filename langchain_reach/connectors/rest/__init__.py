"""REST: tools declared by a method, a path and templates."""

from langchain_reach.connectors.rest.connector import RestConnector

__all__ = ["RestConnector"]
