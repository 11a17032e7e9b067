"""Options that several commands share."""

import inspect
import re
import time
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from langchain_reach.cli.sources import Source
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ReachError

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Config = Annotated[Path | None, Option("--config", "-c", help="The configuration file.  [default: reach.yaml]")]
Thread = Annotated[str | None, Option("--thread", help="The conversation or job that the calls belong to.")]

Since = Annotated[str | None, Option("--since", help="An age such as 15m, 2h or 7d, or an ISO date or time.")]
Tool = Annotated[str | None, Option("--tool", help="Only this tool's calls.")]
Target = Annotated[str | None, Option("--target", help="Only this target's calls.")]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _source(
    config: Config = None,
    env: Annotated[str | None, Option(help="An entry of its environments. Else REACH_ENV.")] = None,
    app: Annotated[str | None, Option(metavar="MODULE:NAME", help="A Reach in Python, in place of a file.")] = None,
) -> Source:
    if app and (config or env):
        raise ReachError("--app takes no --config or --env: the application chooses its own.")
    return Source(config, env, app)


def _caller(
    caller: Annotated[str | None, Option(help="The id of the user to act for.")] = None,
    scope: Annotated[list[str] | None, Option(help="A scope of that user. Repeatable.")] = None,
    tenant: Annotated[str | None, Option(help="That user's tenant.")] = None,
    value: Annotated[list[str] | None, Option(metavar="NAME=TEXT", help="For {{caller.values.NAME}}.")] = None,
) -> Caller | None:
    if not caller:
        if scope or tenant or value:
            raise ReachError("--scope, --tenant and --value describe a caller. Add --caller ID.")
        return None
    if not all("=" in pair for pair in value or ()):
        raise ReachError("--value takes NAME=TEXT.")
    return Caller(caller, " ".join(scope or ()), tenant, dict(pair.split("=", 1) for pair in value or ()))


_GROUPS: dict[Any, Callable[..., Any]] = {Source: _source, Caller | None: _caller}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options. So a parameter of a type in `_GROUPS` is shown to it as those of its maker."""
    own = inspect.signature(command).parameters
    makers = {name: _GROUPS[each.annotation] for name, each in own.items() if each.annotation in _GROUPS}
    members = {name: inspect.signature(make).parameters for name, make in makers.items()}

    @wraps(command)
    def run(**options: Any) -> None:
        made = {name: make(**{key: options.pop(key) for key in members[name]}) for name, make in makers.items()}
        command(**options, **made)

    flat = [each for name in own for each in (members[name].values() if name in members else [own[name]])]
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def moment_of(since: str | None) -> float | None:
    """Seconds since the epoch. A time with no zone is local, as are the times that are shown."""
    if since is None:
        return None
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])", since.strip()):
        return time.time() - float(age[1]) * _UNITS[age[2]]
    try:
        return datetime.fromisoformat(since.strip()).timestamp()
    except (ValueError, OverflowError):
        raise ReachError(
            f"--since takes an age such as 2h, or a time such as 2025-03-31T14:00, not {since!r}."
        ) from None
