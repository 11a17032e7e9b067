"""The `endpoint` of a protocol that needs only a host and a port."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from langchain_reach.connectors.base import Target


class Scheme(NamedTuple):
    port: int
    secure: bool


class Address(NamedTuple):
    host: str
    port: int
    secure: bool

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address_of(target: Target[Any], text: str, schemes: Mapping[str, Scheme]) -> Address:
    """Read `scheme://host:port`. With no scheme, the target's `tls` says whether to encrypt. Raises `ConfigError`."""
    text, has_tls = text.strip(), target.settings.tls is not None
    expected = f"expected host:port, with or without {' or '.join(f'{name}://' for name in schemes)}"
    if "@" in text:
        raise target.error("endpoint", "holds credentials. Put them under auth.")
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port
    except ValueError:
        raise target.error("endpoint", expected) from None
    usual = next(scheme for scheme in schemes.values() if scheme.secure == has_tls)
    scheme = schemes.get(parts.scheme) if parts.scheme else usual
    if scheme is None or not parts.hostname or parts.path.strip("/") or parts.query or port == 0:
        raise target.error("endpoint", expected)
    if has_tls and not scheme.secure:
        raise target.error("tls", f"would not be used, as {parts.scheme}:// is not encrypted")
    return Address(parts.hostname, port or scheme.port, scheme.secure)
