"""Who a token stands for."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any

from langchain_reach.adapters.access import Access
from langchain_reach.config.settings import Token
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.gateway import Gateway
from langchain_reach.core.spec import ToolSpec


class Client:
    """What one token may do. Nothing that comes in a request changes it."""

    def __init__(self, gateway: Gateway, entry: Token) -> None:
        self.caller = Caller(entry.caller, " ".join(entry.scopes), entry.tenant, entry.values)
        self.operator = entry.operator
        try:
            self.access = Access(gateway, None if entry.only == ("*",) else entry.only, self.caller)
        except ConfigError as error:
            raise ConfigError(f"serve.tokens, for the caller {entry.caller!r}: {error}") from None

    def specs(self) -> list[ToolSpec]:
        """Clients keep a list for long, so a tool whose breaker is open just now stays in it."""
        return [spec for spec in self.access.specs() if self.access.gateway.enabled(spec)]


class Clients:
    """Tokens are looked up by a hash under a random key, so that timing tells nothing of any token."""

    def __init__(self, gateway: Gateway, entries: Iterable[Token]) -> None:
        self._key = secrets.token_bytes(32)
        self._by_hash = {self._hash(entry.token.encode()): Client(gateway, entry) for entry in entries}

    def find(self, authorization: bytes) -> Client | None:
        scheme, _, token = authorization.partition(b" ")
        return self._by_hash.get(self._hash(token.strip())) if scheme.lower() == b"bearer" else None

    def _hash(self, token: bytes) -> bytes:
        return hashlib.blake2b(token, key=self._key).digest()


def new_token(caller: Caller) -> Token:
    """An operator's token, for a service that has none configured."""
    who: dict[str, Any] = {"scopes": tuple(caller.scopes), "tenant": caller.tenant, "values": caller.values}
    return Token(token=secrets.token_hex(24), caller=caller.id, operator=True, **who)
