"""Endpoints, origins, and changes to a query that leave the rest of it as it was."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_plus

from yarl import URL

from langchain_reach.connectors.http.escaping import encode_pairs


def web_url(text: str) -> URL:
    """Parse an address that a user typed. The `ValueError` does not quote it, as it may hold a password."""
    try:
        url = URL(text.strip())
        if url.scheme in {"http", "https"} and url.raw_host and url.port and " " not in url.raw_host:
            return url
    except ValueError:
        pass
    raise ValueError("expected a URL such as https://api.example.com/v1")


def basic(username: str, password: str) -> str:
    """The token of HTTP basic authentication."""
    return b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()  # as the environment has it


@dataclass(frozen=True, slots=True)
class Base:
    """An endpoint, taken apart once. `login` is the basic token for a user and password in it."""

    url: URL
    prefix: str
    query: str
    names: frozenset[str]
    login: str | None

    @classmethod
    def parse(cls, endpoint: str) -> "Base":
        given = web_url(endpoint)
        url = given.with_user(None).with_fragment(None)
        login = basic(given.user or "", given.password or "") if given.user or given.password else None
        return cls(url, str(url.with_query(None)).rstrip("/"), url.raw_query_string, frozenset(url.query), login)

    def at(self, path: str, query: str = "") -> URL:
        """The URL for a path and a query that are already escaped. An empty path is the endpoint itself."""
        if self.query:
            query = f"{self.query}&{query}" if query else self.query
        start = self.prefix + path if path else str(self.url.with_query(None))
        return URL(f"{start}?{query}" if query else start, encoded=True)


def same_origin(one: URL, other: URL) -> bool:
    return _origin(one) == _origin(other)


def _origin(url: URL) -> tuple[str, str, int | None]:
    return url.scheme, (url.raw_host or "").lower(), url.port


def resolve(base: URL, link: str) -> URL | None:
    """Where a server's link leads, or None if not to a web address. Its escapes are kept, as they may be signed."""
    try:
        escaped = quote(link.strip(), safe="%/:?#[]@!$&'()*+,;=", errors="surrogateescape")
        url = base.join(URL(escaped, encoded=True))
        web_url(str(url))
        return url.with_user(None).with_fragment(None)
    except ValueError:
        return None


def drop_pairs(encoded: str, unwanted: Callable[[str, str], bool]) -> str:
    """A query or form without the pairs whose name and value pass a test."""
    split = ((pair, *map(unquote_plus, pair.partition("="))) for pair in encoded.split("&") if pair)
    return "&".join(pair for pair, name, _, value in split if not unwanted(name, value))


def set_pairs(encoded: str, values: Mapping[str, Any]) -> str:
    """A query or form with these values in place of any that have their names."""
    return "&".join(filter(None, (drop_pairs(encoded, lambda name, _: name in values), encode_pairs(values))))


def read_pairs(encoded: str) -> dict[str, Any]:
    """A query or form as data, with a list where a name is repeated."""
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(encoded, keep_blank_values=True):
        found.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def with_query(url: URL, encoded: str) -> URL:
    return URL.build(
        scheme=url.scheme, authority=url.raw_authority, path=url.raw_path, query_string=encoded, encoded=True
    )
