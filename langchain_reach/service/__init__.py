"""`reach serve`: an HTTP API, an MCP server and a dashboard in front of one `Reach`.

Nothing is imported here, since MCP over stdio needs no FastAPI, and the HTTP API no MCP SDK.
"""
