"""`reach init`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.options import AsJson, Config
from langchain_reach.cli.sources import DEFAULT
from langchain_reach.core.errors import ConfigError

if TYPE_CHECKING:
    from langchain_reach.cli.starters.draft import Draft

_STARTER = """\
# Try: reach check, reach tools, reach call get_order order_id=7
targets:
  shop:
    protocol: rest
    endpoint: https://shop.example
    # auth: {type: bearer, token: "${SHOP_TOKEN}"}
    tools:
      get_order:
        description: Look up one order's status and amount.
        request: GET /orders/{order_id}
        args: {order_id: string}
        mock: {order_id: "{{args.order_id}}", status: shipped}   # remove this line to call the real system
"""


class Kind(StrEnum):
    OPENAPI = "openapi"
    WSDL = "wsdl"


def init(
    source: Annotated[
        str | None, typer.Argument(help="An OpenAPI or WSDL file or URL, or an MCP client's configuration file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The target's name.")] = None,
    endpoint: Annotated[str | None, typer.Option(help="The system's URL, in place of the document's.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="What the document is, where its name misleads.")] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Write a first reach.yaml. It never overwrites one."""
    from langchain_reach.cli.starters.draft import Draft

    output, draft, count = config or DEFAULT, Draft(), None
    if output.exists() or output.is_symlink():
        raise ConfigError(f"{output} exists, and was left as it is. Name a new file with --config.")
    if source:
        with terminal.progress("Reading the document"):
            count = _fill(draft, source, kind, output, name, endpoint)
    elif name or endpoint or kind:
        raise ConfigError("--name, --endpoint and --kind describe a document. Give its file or URL too.")
    content = (draft.text() if source else _STARTER).encode()
    with output.open("xb") as file:
        file.write(content)
    targets = list(draft.targets) or ["shop"]
    if as_json:
        found = {"targets": targets, "tools": count, "variables": draft.variables, "notes": draft.notes}
        terminal.print_json({"ok": True, "path": str(output), **found})
        return
    terminal.say(f"Wrote {output}, with {', '.join(targets)}{'' if count is None else f' (tools: {count})'}.")
    for line in [*(f"Set {variable}: {meaning}." for variable, meaning in draft.variables.items()), *draft.notes]:
        terminal.say(terminal.brief(line, 500))
    terminal.say("Next: reach check")


def _fill(
    draft: "Draft", source: str, kind: Kind | None, output: Path, name: str | None, endpoint: str | None
) -> int | None:
    from langchain_reach.cli.starters.documents import add_document
    from langchain_reach.cli.starters.mcp import add_servers, servers_in
    from langchain_reach.config.documents import read_document
    from langchain_reach.core.limits import Limits

    if kind is None and source.lower().endswith(("wsdl", ".xml")):
        kind = Kind.WSDL
    data = None if kind is Kind.WSDL or "://" in source else read_document(Path(source), Limits().document_bytes)
    if kind is None and (servers := servers_in(data)) is not None:
        if name or endpoint:
            raise ConfigError("--name and --endpoint are for a document. MCP servers bring their own.")
        add_servers(draft, servers, Path(source))
        return None
    return add_document(draft, (kind or Kind.OPENAPI).value, source, data, output, name, endpoint)
