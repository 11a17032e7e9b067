"""A shop on the official SDK. Run with `stdio`, or with `http PORT`; each write adds a line to the file $EFFECTS."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

server = MCPServer("shop", log_level="CRITICAL")
read = server.tool(annotations=ToolAnnotations(read_only_hint=True))
cart = []


def note(what):
    with Path(os.environ["EFFECTS"]).open("a") as effects:
        effects.write(f"{what}\n")


@read
async def echo(text: str) -> str:
    return text


@read
async def rows(count: int) -> dict[str, Any]:
    return {"rows": [{"id": number, "name": f"item {number}", "price": number / 4} for number in range(count)]}


@read
async def missing() -> str:
    raise ToolError("no such thing")


@read
async def slow() -> str:
    try:
        await asyncio.sleep(30)
    except asyncio.CancelledError:
        note("cancelled")
        raise
    return "late"


@read
async def picture():
    return ["A dot.", Image(data=b"dot", format="png")]


@read
async def region(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return name


@read
async def cart_list() -> list[str]:
    return cart


@server.tool()
async def cart_add(item: str) -> None:
    cart.append(item)


@server.tool()
async def add() -> None:
    note("write")


@server.tool()
async def slow_add() -> None:
    note("write")
    await asyncio.sleep(30)


@server.tool()
async def pay(how: str) -> None:
    if how == "refuse":
        raise ToolError("not enough money")
    note("write")
    if how == "die":
        os._exit(3)
    raise KeyError("receipt")


@server.tool()
async def grow(name: str, context: Context) -> None:
    server.add_tool(echo, name=name)
    await context.notify_tools_changed()


def guarded(app):
    async def check(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] != "http" or given.decode() == os.environ.get("AUTHORIZATION", ""):
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body", "body": b"not " + given})

    return check


if __name__ == "__main__":
    if sys.argv[1] == "stdio":
        server.run()
    else:
        import uvicorn

        uvicorn.run(guarded(server.streamable_http_app()), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
