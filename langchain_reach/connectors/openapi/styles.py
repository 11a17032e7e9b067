"""A value in each of OpenAPI's parameter styles. Whatever it holds, it stays inside its own parameter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from langchain_reach.connectors.http.escaping import escape, header_value, path_value, refusal, spell
from langchain_reach.schemas.encoding import dumps

#: A name, and the texts that its delimiter joins.
Pair = tuple[str, list[str]]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# The reserved characters that cannot end a value in a query, or change how it is read.
_RESERVED = ":/?@!$'()*,[]"


@dataclass(frozen=True, slots=True)
class Style:
    """How one parameter or form field is written.

    Attributes:
        name: On the wire.
        argument: The name that a call gives it.
        style: One of OpenAPI's; `tabDelimited`; `json`; or `plain`, which repeats a list and writes an object as JSON.
    """

    name: str
    argument: str
    style: str
    explode: bool = False
    reserved: bool = False

    @property
    def delimiter(self) -> str:
        return _DELIMITERS.get(self.style, ",")

    def in_path(self, value: Any) -> str:
        pieces = [[path_value(self.argument, part) for part in piece] for piece in self._pieces(value)]
        texts = ["=".join(piece) for piece in pieces] or [path_value(self.argument, None)]
        if self.style == "label":
            return "." + ("." if self.explode else ",").join(texts)
        if self.style != "matrix":
            return quote(self.delimiter, safe=",").join(texts)
        start = f";{escape(self.argument, self.name)}="
        if not self.explode:
            return start + ",".join(texts)
        return "".join((";" if isinstance(value, dict) else start) + text for text in texts)

    def in_header(self, value: Any) -> str:
        return header_value(self.argument, self.delimiter.join("=".join(piece) for piece in self._pieces(value)))

    def pairs(self, value: Any) -> list[Pair]:
        """For a query, a cookie or a form. Null, and a list or object with nothing in it, are left out."""
        if self.style == "deepObject":
            return list(self._deep(self.name, value))
        pieces = self._pieces(value)
        if not self.explode:
            return [(self.name, [piece[0] for piece in pieces])] if pieces else []
        if isinstance(value, dict) and self.style not in {"plain", "json"}:
            return [(key, [spell(each)]) for key, member in value.items() for each in _items(member)]
        return [(self.name, piece) for piece in pieces]

    def encode(self, pair: Pair) -> str:
        name, texts = pair
        values = (quote(text, _RESERVED) if self.reserved else escape(self.argument, text) for text in texts)
        return f"{escape(self.argument, name)}={quote(self.delimiter, safe=',').join(values)}"

    def _pieces(self, value: Any) -> list[list[str]]:
        """Each item alone, and each member of an exploded object as its key and value."""
        # No style joins objects, and the APIs that declare such a list read it as JSON.
        nested = not self.explode and isinstance(value, list) and any(isinstance(item, dict) for item in value)
        if self.style == "json" or nested:
            return [] if value is None else [[dumps(value)]]
        if isinstance(value, dict) and self.style != "plain":
            members = [[key, spell(member)] for key, member in value.items() if member is not None]
            pieces = members if self.explode else [[text] for member in members for text in member]
        else:
            pieces = [[spell(item)] for item in _items(value)]
        # These are escaped just as the same character inside an item is, so the server would see two items.
        joined = self.style in _DELIMITERS and not self.explode and isinstance(value, dict | list)
        if joined and any(self.delimiter in piece[0] for piece in pieces):
            raise refusal(self.argument, f"its items are joined by {self.delimiter!r}, so none can hold that")
        return pieces

    def _deep(self, name: str, value: Any) -> Iterator[Pair]:
        if isinstance(value, dict | list):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if key == "" or "[" in str(key) or "]" in str(key):
                    raise refusal(self.argument, "its keys go between brackets, so none can be empty or hold one")
                yield from self._deep(f"{name}[{key}]", member)
        elif value is not None:
            yield name, [spell(value)]


def _items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def own_pairs(style: Style, value: Any, taken: frozenset[str], writes: bool) -> list[Pair]:
    """The pairs of a value. The keys of an exploded object become names, so none may be another parameter's."""
    if writes and value == [] and style.style != "json":  # to delete `ids=[]` must not become to delete all
        raise refusal(style.argument, "an empty list cannot be told from none here. Give items, or leave it out")
    pairs = style.pairs(value)
    if isinstance(value, dict) and style.style != "deepObject":
        for name, _ in pairs:
            if name != style.name and not taken.isdisjoint((name.lower(), name.lower().partition("[")[0])):
                raise refusal(style.argument, f"cannot have the key {name!r}, which names another parameter")
    return pairs
