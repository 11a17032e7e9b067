"""An operation's parameters in one form for every version, and which of them a call may set."""

import re
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.connectors.http.settings import HEADER_NAME
from langchain_reach.connectors.openapi.document import Document, Node, Unusable, mapping, sequence, text
from langchain_reach.connectors.openapi.routes import Route
from langchain_reach.connectors.openapi.styles import Style

PLACES = ("path", "query", "header", "cookie")

_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
# What the client sets itself, and what would send a request elsewhere or change its method.
_OUR_HEADERS = re.compile(
    r"accept(-encoding)?|content-(type|length)|(proxy-)?authorization|cookie|host|connection|transfer-encoding|te"
    r"|upgrade|expect|traceparent|forwarded|x-forwarded-(host|proto|port|prefix)|x-(original|rewrite)-ur[li]"
    r"|x-(http-)?method(-override)?"
)
_TOKEN_NAMES = frozenset({"token", "access_token", "oauth_token"})
_TOKEN_WORDS = re.compile(r"(an? |the |your )?(auth(entication|orization)?|oauth ?(2(\.0)?)?( access)?) token", re.I)
_STRING = {"type": "string"}


@dataclass(frozen=True)
class Supplied:
    """What the configuration gives to an operation, and a call therefore cannot.

    Attributes:
        names: The places and lower-case names of the parameters that it sets.
        token: Whether it sends a bearer token, which some documents also list as a parameter.
        bound: The arguments that are surely bound.
        maybe_bound: Those, and the ones that a wider policy may bind.
        content_type: The kind of body to send, where the document offers several.
    """

    names: frozenset[tuple[str, str]] = frozenset()
    token: bool = False
    bound: frozenset[str] = frozenset()
    maybe_bound: frozenset[str] = frozenset()
    content_type: str = ""

    def covers(self, place: str, name: str, description: str = "") -> bool:
        name = name.lower()
        if (place, name) in self.names or (place == "header" and _OUR_HEADERS.fullmatch(name)):
            return True
        is_token = self.token and name in _TOKEN_NAMES and place != "path"
        return is_token and (place == "header" or _TOKEN_WORDS.match(description) is not None)


@dataclass
class Parameter:
    place: str
    name: str
    required: bool
    description: str
    schema: Any  # as the document has it
    writing: Node = field(default_factory=dict)  # the keywords that say how it is written

    def style(self, argument: str) -> Style:
        return style_of(self.name, argument, self.writing, "simple" if self.place in {"path", "header"} else "form")


def style_of(name: str, argument: str, writing: Node, usual: str) -> Style:
    style = text(writing.get("style")) or ("form" if usual == "plain" and "explode" in writing else usual)
    explode = writing.get("explode", style in {"form", "plain"})
    return Style(name, argument, style, explode in (True, "true"), writing.get("allowReserved") is True)


def read_parameters(document: Document, route: Route, item: Node, operation: Node) -> list[Parameter]:
    """Those of the path and of the operation, which has the last word. The path's placeholders come first."""
    found = {("path", name): Parameter("path", name, True, "", _STRING) for name in route.names}
    for each in [*sequence(item.get("parameters")), *sequence(operation.get("parameters"))]:
        parameter = _read(document.resolved(each))
        key = (parameter.place, parameter.name.lower() if parameter.place == "header" else parameter.name)
        if parameter.place != "path" or key in found:
            found[key] = parameter
    return list(found.values())


def _read(node: Node) -> Parameter:
    place, name = text(node.get("in")).lower(), node.get("name")
    name = str(name) if isinstance(name, str | int) else ""
    if place not in {*PLACES, "body", "formdata"} or not (name or place == "body"):
        raise Unusable(f"the parameter {name[:80]!r} lacks a name, or a known place under `in`")
    if place == "header" and not HEADER_NAME.fullmatch(name):
        raise Unusable(f"{name[:80]!r} cannot be the name of a header")
    schema, writing = node.get("schema"), node
    if content := mapping(node.get("content")):
        media, described = next(iter(content.items()))
        schema, writing = mapping(described).get("schema"), {"style": "json"} if "json" in media else {}
    elif schema is None and place != "body":  # version 2.0 has the schema's keywords in the parameter itself
        collection = text(node.get("collectionFormat"))
        schema, writing = node, {"explode": collection == "multi", "style": _COLLECTIONS.get(collection)}
    required = place == "path" or node.get("required") in (True, "true")
    return Parameter(place, name, required, text(node.get("description")), schema, writing)
