"""`{{caller.…}}` references in requests and credentials."""

from typing import Any

from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.templates import Path, Unresolved, lookup

FORMS = "{{caller.id}}, {{caller.tenant}} or {{caller.values.NAME}}"


def is_caller_reference(path: Path) -> bool:
    return path in {("caller", "id"), ("caller", "tenant")} or (path[:2] == ("caller", "values") and len(path) > 2)


def caller_scope(caller: Caller | None, needed: tuple[Path, ...]) -> dict[str, Any]:
    """What templates read. The call is `denied` unless each needed reference has a value."""
    if caller is None:
        raise ToolFailure(ErrorKind.DENIED, "This tool acts for a caller, and the call has none.")
    scope = {"caller": {"id": caller.id, "tenant": caller.tenant, "values": caller.values}}
    for path in needed:
        try:
            found = lookup(path, scope)
        except Unresolved:
            found = None
        if found is None or found == "":
            raise ToolFailure(ErrorKind.DENIED, f"This tool needs {'.'.join(path)}, which this caller does not have.")
    return scope
