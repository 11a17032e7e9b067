"""MCP servers, over stdio and streamable HTTP.

The few messages that tools need are exchanged here and not through the SDK's client, which cannot say whether a
failed request had left, puts no bound on a reply, and ties a child process to one task of one event loop.
"""

from langchain_reach.connectors.mcp.connector import McpConnector

__all__ = ["McpConnector"]
