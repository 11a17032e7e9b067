"""REST: tools declared by a method, a path and templates, or imported from an OpenAPI document."""

from langchain_reach.connectors.rest.connector import RestConnector

__all__ = ["RestConnector"]
