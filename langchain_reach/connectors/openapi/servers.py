"""Where a document says that its API is."""

import re
from typing import Any

from yarl import URL

from langchain_reach.connectors.http.urls import resolve
from langchain_reach.connectors.openapi.document import Document, mapping, sequence, text


def main_server(document: Document, source: URL | None) -> str | None:
    """`source` is where the document was fetched from, which a relative address starts at."""
    root = document.root
    if not document.is_swagger:
        return first_server(root.get("servers") or [{"url": "/"}], source)
    host = text(root.get("host")).rpartition("://")[2].rstrip("/")
    path = "/" + text(root.get("basePath")).lstrip("/")
    schemes = sequence(root.get("schemes")) or [source.scheme if source else "https"]
    return _address(f"{'http' if schemes == ['http'] else 'https'}://{host}{path}" if host else path, source)


def first_server(servers: Any, source: URL | None) -> str | None:
    """The others are not for failover: they are as often a sandbox, or production, as a replica."""
    server = mapping(next(iter(sequence(servers)), None))
    variables = mapping(server.get("variables"))

    def default(found: re.Match[str]) -> str:
        return str(mapping(variables.get(found[1])).get("default", found[0]))

    return _address(re.sub(r"\{([^{}]+)\}", default, text(server.get("url"))), source) if server else None


def _address(link: str, source: URL | None) -> str | None:
    url = None if "{" in link else resolve(source.with_query(None) if source else URL("https:"), link)
    return None if url is None else str(url)
