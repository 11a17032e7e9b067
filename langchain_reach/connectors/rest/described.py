"""A target's `openapi` key: reading the document, and fitting the target's other keys to it."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from yarl import URL

from langchain_reach.config.documents import parse_document, read_document
from langchain_reach.config.errors import validated
from langchain_reach.connectors.base import Target
from langchain_reach.connectors.entries import entry_for
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.urls import web_url
from langchain_reach.connectors.openapi.document import Document, Unusable
from langchain_reach.connectors.openapi.importer import Importer
from langchain_reach.connectors.openapi.parameters import Supplied
from langchain_reach.connectors.openapi.security import Place, Security, place_of
from langchain_reach.connectors.openapi.servers import first_server, main_server
from langchain_reach.connectors.paths import path_of
from langchain_reach.connectors.rest.imported import Imported
from langchain_reach.connectors.rest.settings import RestSettings, RestTool
from langchain_reach.core.errors import ConfigError
from langchain_reach.runtime import background

logger = logging.getLogger(__name__)


class Described:
    """Making one opens nothing. Raises `ConfigError`.

    Attributes:
        endpoints: The target's or, once the document is read, its server.
        url: Where the document is fetched from, if it is.
    """

    def __init__(self, target: Target[RestSettings], client: HttpClient) -> None:
        self._target, self._client = target, client
        self._auth: Any = target.settings.auth
        self.endpoints = target.settings.endpoint
        self.url: URL | None = None
        if isinstance(source := target.settings.openapi, str) and "://" in source:
            target.secrets.add_url(source)
            try:
                self.url = web_url(source)
            except ValueError as error:
                raise target.error("openapi", f"{error}, or the path of a file") from None

    def tools(self) -> list[Imported]:
        """Read the document. Blocks, and raises `ConfigError` or `ToolFailure`."""
        target, document = self._target, self._read()
        chosen = target.settings.endpoint
        endpoints = chosen or tuple(filter(None, [main_server(document, self.url)]))
        if not endpoints:
            raise target.error("endpoint", "is required, since the document names no server by its full URL")
        shared = self._supplied(Security(document), endpoints)
        importer, tools = Importer(document), []
        for found in importer.operations(lambda name: self._supplied_to(name, shared)):
            entry = self._entry(found.name)
            if entry is None or entry[1].request is None:  # a declared tool takes the place of an imported one
                server = None if chosen else first_server(found.detail.servers, self.url or URL(endpoints[0]))
                tools.append(Imported(target, found, entry, self._client.base(server) if server else None))
        for reason in importer.skipped:
            logger.warning("Target %s: skipped %s.", target.name, target.secrets.clean_error(reason))
        if not tools and not importer.skipped:
            logger.warning("Target %s: its document has no operation to import.", target.name)
        self.endpoints = endpoints
        return tools

    def _read(self) -> Document:
        target, source = self._target, self._target.settings.openapi
        most = target.limits.document_bytes
        try:
            if self.url:
                body = background.run(self._client.download(self.url))
                name = str(self.url.with_user(None).with_query(None))
                return Document(parse_document(body, name, most), most)
            if isinstance(source, str | Path):
                path = path_of(target, source)
                return Document(read_document(path, most), most, path, target.folder)
            return Document(source, most)
        except (ConfigError, Unusable) as error:
            raise target.error("openapi", str(error)) from None

    def _supplied(self, security: Security, endpoints: tuple[str, ...]) -> Supplied:
        target, settings = self._target, self._target.settings
        if isinstance(self._auth, AuthSettings) and self._auth.is_partial:
            try:
                keys = security.completed(self._auth, endpoints[0], chosen=bool(settings.endpoint))
            except Unusable as error:
                raise target.error("auth", str(error)) from None
            self._auth = validated(AuthSettings, keys, f"{target.origin}.auth")
            self._client.authenticate(self._auth)
        auth, query = self._auth, (name for endpoint in endpoints for name in self._client.base(endpoint).names)
        names = _places(settings.headers, query)
        if isinstance(auth, AuthSettings):
            names.add(place_of(auth))
            if asked := security.mismatch(auth):
                logger.warning("Target %s: auth is %s, but its document asks for %s.", target.name, auth.type, asked)
        elif auth is not None:  # code may put its credential in any of them
            names.update((place, name.lower()) for place, name in security.keys)
        token = auth is not None and getattr(auth, "type", "bearer") in {"bearer", "oauth2"}
        return Supplied(frozenset(names), token, frozenset(settings.bind), target.bound.union(settings.bind))

    def _supplied_to(self, name: str, shared: Supplied) -> Supplied:
        if (entry := self._entry(name)) is None:
            return shared
        tool = entry[1]
        return replace(
            shared,
            names=shared.names | _places(tool.headers, tool.query),
            bound=shared.bound.union(tool.bind),
            maybe_bound=shared.maybe_bound.union(tool.bind),
            content_type=next((str(value) for key, value in tool.headers.items() if key.lower() == "content-type"), ""),
        )

    def _entry(self, name: str) -> tuple[str, RestTool] | None:
        return entry_for(name, self._target.settings.tools, self._target.settings.prefix)


def _places(headers: Mapping[str, Any], query: Iterable[str]) -> set[Place]:
    places = {("header", name.lower()) for name in headers} | {("query", name.lower()) for name in query}
    cookies = (pair for name, value in headers.items() if name.lower() == "cookie" for pair in str(value).split(";"))
    return places | {("cookie", pair.partition("=")[0].strip().lower()) for pair in cookies}
