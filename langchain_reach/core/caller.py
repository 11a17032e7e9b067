"""Who is acting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_reach.core.errors import require


@dataclass(frozen=True, init=False)
class Caller:
    """The user or service on whose behalf a call is made.

    Args:
        id: Stable for this user within the tenant.
        scopes: What the caller may do. One string is read as scopes separated by spaces, as in OAuth.
        tenant: The organisation the caller belongs to.
        values: Anything else that `bind` or an `auth` function needs. Never printed, as it may hold tokens.
    """

    id: str
    scopes: frozenset[str]
    tenant: str | None

    def __init__(
        self,
        id: str,
        scopes: Iterable[str] = (),
        tenant: str | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        if id is None or id == "":
            raise ValueError("A Caller needs an id. For an anonymous call, pass no caller.")
        # Callers are told apart by the text of these. That of a user object may be the same for all, or never the same.
        require("Caller(id=)", id, str | int | UUID, "text, a whole number or a UUID")
        require("Caller(tenant=)", tenant, str | int | UUID | None, "text, a whole number or a UUID")
        require("Caller(scopes=)", scopes, Iterable | None, "a list of scopes")
        require("Caller(values=)", values, Mapping | None, "a mapping")
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "scopes", frozenset(scopes.split() if isinstance(scopes, str) else scopes or ()))
        object.__setattr__(self, "tenant", tenant)
        object.__setattr__(self, "_values", dict(values or {}))

    @property
    def values(self) -> Mapping[str, Any]:
        """Not a field: LangGraph streams a run's config, and whatever serialises that would send the tokens on."""
        values: Mapping[str, Any] = vars(self)["_values"]
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Caller) and vars(self) == vars(other)


def identity(caller: Caller | None) -> list[str | None]:
    """What tells one caller from another: the same id under another tenant is someone else."""
    if caller is None:
        return [None, None]
    return [None if caller.tenant is None else str(caller.tenant), str(caller.id)]


def template_scope(caller: Caller | None) -> dict[str, Any]:
    """What `{{caller.…}}` can name. Whatever is unset is left out, so that it is never sent as null or as blank."""
    if caller is None:
        return {}
    values = {name: value for name, value in caller.values.items() if value not in (None, "")}
    return {"id": caller.id, "values": values} | ({} if caller.tenant in (None, "") else {"tenant": caller.tenant})
