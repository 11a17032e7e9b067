"""Options that several commands share."""

import re
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ReachError

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Config = Annotated[Path | None, Option("--config", "-c", help="The configuration file.  [default: reach.yaml]")]
Env = Annotated[str | None, Option("--env", help="An entry of its environments. Else REACH_ENV.")]
App = Annotated[str | None, Option("--app", metavar="MODULE:NAME", help="A Reach in Python, in place of a file.")]

CallerId = Annotated[str | None, Option("--caller", help="The id of the user to act for.")]
Scopes = Annotated[list[str] | None, Option("--scope", help="A scope of that user. Repeatable.")]
Tenant = Annotated[str | None, Option("--tenant", help="That user's tenant.")]
Values = Annotated[list[str] | None, Option("--value", metavar="NAME=TEXT", help="For {{caller.values.NAME}}.")]
Thread = Annotated[str | None, Option("--thread", help="The conversation or job that the calls belong to.")]

Since = Annotated[str | None, Option("--since", help="An age such as 15m, 2h or 7d, or an ISO date or time.")]
Tool = Annotated[str | None, Option("--tool", help="Only this tool's calls.")]
Target = Annotated[str | None, Option("--target", help="Only this target's calls.")]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def caller_of(id: str | None, scopes: list[str] | None, tenant: str | None, values: list[str] | None) -> Caller | None:
    if not id:
        if scopes or tenant or values:
            raise ReachError("--scope, --tenant and --value describe a caller. Add --caller ID.")
        return None
    if not all("=" in pair for pair in values or ()):
        raise ReachError("--value takes NAME=TEXT.")
    return Caller(id, " ".join(scopes or ()), tenant, dict(pair.split("=", 1) for pair in values or ()))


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
