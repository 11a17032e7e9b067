"""`reach serve`."""

import contextlib
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from langchain_reach.cli import terminal
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.sources import Source
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ReachError

if TYPE_CHECKING:
    from langchain_reach import Reach


def serve(
    host: Annotated[str | None, Option(help="The address to listen on.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="0 takes a free one.  [default: 8700]")] = None,
    stdio: Annotated[bool, Option("--stdio", help="Serve MCP on standard input and output, and no HTTP.")] = False,
    *,
    caller: Caller | None,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Serve the tools over HTTP and MCP, with a dashboard.

    --caller says who acts over --stdio, or under the token that is made when serve.tokens has none.
    """
    if stdio:
        if host or port is not None or as_json:
            raise ReachError("--stdio takes no --host, --port or --json.")
        _need("mcp", "mcp")
        _over_stdio(source, caller)
    else:
        _need("server", "fastapi", "uvicorn")
        with source.reach() as reach:
            place = {key: value for key, value in {"host": host, "port": port}.items() if value is not None}
            _over_http(reach, place, caller, as_json)


def _need(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise ReachError(f"reach serve needs {missing[0]}: pip install 'langchain-reach[{extra}]'")


def _over_stdio(source: Source, who: Caller | None) -> None:
    import asyncio

    from langchain_reach.service.mcp_stdio import claim_stdio, serve_stdio

    incoming, outgoing = claim_stdio()
    with outgoing, source.reach() as reach:  # not `incoming`, whose closing would wait for a blocked reader
        asyncio.run(serve_stdio(reach, who, incoming, outgoing))


def _over_http(reach: "Reach", keys: dict[str, Any], who: Caller | None, as_json: bool) -> None:
    from langchain_reach.service.app import create_app
    from langchain_reach.service.clients import new_token
    from langchain_reach.service.listening import listen, server_for, url_of
    from langchain_reach.service.settings import settings_of

    made = None
    if not settings_of(reach).tokens:
        keys["tokens"] = made = new_token(who or Caller("operator"))
    elif who:
        raise ReachError("--caller does nothing here: serve.tokens says who each client is.")
    settings, application = settings_of(reach, **keys), create_app(reach, **keys)
    with listen(settings) as listener:
        reach.warm()
        _announce(url_of(listener), made.token if made else None, as_json)
        with contextlib.suppress(KeyboardInterrupt):  # raised again once the server has drained
            server_for(application, settings).run([listener])


def _announce(url: str, token: str | None, as_json: bool) -> None:
    mcp = f"{url}/mcp" if find_spec("mcp") else None
    if as_json:
        terminal.print_json({"url": url, "mcp": mcp, "token": token})
    else:
        terminal.say(f"API        {url}")
        terminal.say(f"MCP        {mcp or 'off: it needs the extra langchain-reach[mcp]'}")
        terminal.say(f"Dashboard  {url}/" + (f"#token={token}" if token else ""))
        if token:
            terminal.say(f"Token      {token}  (made for this run; serve.tokens sets lasting ones)")
