"""`GET /orders/{order_id}`, taken apart."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from langchain_reach.connectors.http.escaping import path_value
from langchain_reach.connectors.http.messages import EFFECTS
from langchain_reach.connectors.http.urls import read_pairs
from langchain_reach.core.templates import Path, Unresolved, lookup, whole_reference

_PLACEHOLDER = re.compile(r"(\{\{[^{}]+\}\}|\{[^{}]+\})")


class RequestLine:
    """Raises `ValueError` for a line that is not a method and a path.

    Attributes:
        path: As declared, with its placeholders.
        query: What followed a `?`, as a template.
        paths: The references in the path.
    """

    def __init__(self, line: str) -> None:
        words = line.split(None, 1)
        if len(words) != 2 or words[0].upper() not in EFFECTS:
            raise ValueError(
                f"expected a method and a path, such as 'GET /orders/{{id}}'. Methods: {', '.join(EFFECTS)}"
            )
        self.method = words[0].upper()
        self.path, _, query = words[1].strip().partition("?")
        if "://" in self.path:
            raise ValueError("expected a path such as /orders; the host belongs in the target's endpoint")
        if "#" in words[1]:
            raise ValueError("a '#' is never sent to a server; write %23 for the character")
        pieces = _PLACEHOLDER.split(self.path if self.path.startswith("/") else f"/{self.path}")
        if any("{" in piece or "}" in piece for piece in pieces[::2]):
            raise ValueError("a brace in the path has no partner, or no name inside")
        self._start, *after = (quote(piece, safe="/%:@!$&'()*+,;=") for piece in pieces[::2])
        self.paths = tuple(map(_reference, pieces[1::2]))
        self._rest = tuple(zip(self.paths, after, strict=True))
        self.query = {name: _as_template(value) for name, value in read_pairs(query).items()}

    def fill(self, scope: Mapping[str, Any]) -> str:
        """The path, escaped."""
        text = self._start
        for path, literal in self._rest:
            try:
                value = scope["args"].get(path[1]) if len(path) == 2 and path[0] == "args" else lookup(path, scope)
            except Unresolved:
                value = None
            text += path_value(path[-1], value) + literal
        return text


def _reference(placeholder: str) -> Path:
    return whole_reference(placeholder) or ("args", placeholder[1:-1].strip())


def _as_template(value: str | list[str]) -> Any:
    if isinstance(value, list):
        return [_as_template(item) for item in value]
    return _PLACEHOLDER.sub(lambda match: "{{" + ".".join(_reference(match[0])) + "}}", value)
