"""Matching a target's `auth` to a document's security schemes."""

from typing import Any

from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.urls import resolve, same_origin, web_url
from langchain_reach.connectors.openapi.document import Document, Node, Unusable, mapping, text

Place = tuple[str, str]  # `header`, `query` or `cookie`, and a name


class Security:
    def __init__(self, document: Document) -> None:
        root = document.root
        declared = mapping(root.get("securityDefinitions") or mapping(root.get("components")).get("securitySchemes"))
        self._schemes: list[Node] = []
        for scheme in declared.values():
            try:
                self._schemes.append(document.resolved(scheme))
            except Unusable:
                continue  # it costs only the help that it would have given
        keys = [scheme for scheme in self._schemes if scheme.get("type") == "apiKey" and text(scheme.get("name"))]
        #: Where the document takes an API key.
        self.keys: list[Place] = list(dict.fromkeys((text(key.get("in")), text(key["name"])) for key in keys))

    def completed(self, auth: AuthSettings, endpoint: str, chosen: bool) -> dict[str, Any]:
        """The keys of `auth`, with what it leaves to the document. Raises `Unusable`.

        Args:
            chosen: Whether the user set the endpoint. The document then names no other host for a secret.
        """
        keys = auth.model_dump(exclude_unset=True)
        if auth.type == "api_key":
            if len(self.keys) != 1:
                offered = " and ".join(f"{place} {name}" for place, name in self.keys) or "no API key"
                raise Unusable(f"api_key needs either header or query, since the document names {offered}")
            place, name = self.keys[0]
            if place == "cookie":
                return keys | {"header": "Cookie", "value": f"{name}={auth.value.strip()}"}
            return keys | {"query" if place == "query" else "header": name}
        base = web_url(endpoint)
        links = {
            text(mapping(flow).get("tokenUrl"))
            for scheme in self._schemes
            for name, flow in (mapping(scheme.get("flows")) or {text(scheme.get("flow")): scheme}).items()
            if auth.refreshes or name in {"clientCredentials", "application"}
        }
        urls = {url for link in links if link and (url := resolve(base, link))}
        if len(urls) != 1 or (chosen and not all(same_origin(url, base) for url in urls)):
            offered = " and ".join(sorted(map(str, urls))) or "none for this grant"
            raise Unusable(f"oauth2 needs token_endpoint. The document names {offered}")
        return keys | {"token_endpoint": str(urls.pop())}

    def mismatch(self, auth: AuthSettings) -> str | None:
        """What the document asks for instead, if it has schemes and none is of this kind."""
        offered = {_label(scheme) for scheme in self._schemes}
        place, name = place_of(auth)
        fitting = {f"{place} {name}", "basic" if auth.type == "basic" else "bearer"}
        if place != "header" or name != "authorization":
            fitting = {f"{place} {name}"}
        elif auth.type == "api_key":
            return None  # it may spell out any scheme
        return " or ".join(sorted(offered)) if offered and offered.isdisjoint(fitting) else None


def place_of(auth: AuthSettings) -> Place:
    """Where `auth` puts its credential, in lower case."""
    if (auth.header or "").lower() == "cookie":
        return "cookie", auth.value.partition("=")[0].strip().lower()
    return ("query", auth.query.lower()) if auth.query else ("header", (auth.header or "authorization").lower())


def _label(scheme: Node) -> str:
    kind = text(scheme.get("type"))
    if kind == "apiKey":
        return f"{text(scheme.get('in'))} {text(scheme.get('name'))}".lower()
    return "bearer" if kind in {"oauth2", "openIdConnect"} else text(scheme.get("scheme")).lower() or kind
