"""An operation's method and path, and keeping a call on them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from urllib.parse import quote

from langchain_reach.connectors.http.escaping import refusal
from langchain_reach.connectors.openapi.document import Unusable

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_SAFE = "/%:@!$&'()*+,;="


class Route:
    """Some documents tell operations on one path apart by a `#…`, which is never sent, or a `?…`, which is.

    Attributes:
        names: The placeholders, in order.
        siblings: The document's routes that have the same method and as many segments.
    """

    def __init__(self, method: str, key: str) -> None:
        self.method, self.key = method.upper(), key
        path, _, query = key.partition("#")[0].partition("?")
        self.path = path if path.startswith("/") else f"/{path}"
        pieces = _PLACEHOLDER.split(self.path)
        self.names = pieces[1::2]
        self._literals = [quote(piece, _SAFE, errors="replace") for piece in pieces[::2]]
        # A placeholder there only repeats a query parameter.
        self.query = quote("&".join(pair for pair in query.split("&") if "{" not in pair), _SAFE, errors="replace")
        self.segments = self.path.split("/")
        self.siblings: list[Route] = []

    def __str__(self) -> str:
        return f"{self.method} {self.key}"

    @property
    def slug(self) -> str:
        """A name for an operation that has none, such as `get_pets_id`."""
        return "_".join(re.findall(r"[^\W_]+", f"{self.method.lower()} {self.key}"))

    def check(self) -> None:
        if any("%7B" in literal or "%7D" in literal for literal in self._literals):
            raise Unusable("a brace in the path has no partner, or no name inside")
        if ".." in self.segments:
            raise Unusable("its path leads out of the endpoint")

    def fill(self, values: Mapping[str, str]) -> str:
        """The path, given each placeholder's escaped text."""
        path = self._literals[0]
        for name, literal in zip(self.names, self._literals[1:], strict=True):
            path += values[name] + literal
        for rival, words in self._rivals:
            segments = path.split("/")
            if all(segments[index] == word for index, word in words.items()):
                name = self.segments[next(iter(words))].strip("{}")
                raise refusal(name, f"with this value the request would be {rival}, which is another operation")
        return path

    @cached_property
    def _rivals(self) -> list[tuple["Route", dict[int, str]]]:
        """A server takes `/orders/all` before `/orders/{id}`, so an id of `all` would change the operation."""
        rivals = []
        for other in self.siblings if self.names else ():
            words = {}
            for index, (own, theirs) in enumerate(zip(self.segments, other.segments, strict=True)):
                if "{" not in own and own != theirs:
                    break
                if "{" in own and "{" not in theirs:
                    words[index] = quote(theirs, safe="%", errors="replace")
            else:
                rivals += [(other, words)] if words else []
        return rivals


def introduce(routes: Iterable[Route]) -> None:
    """Tell the routes of a document about each other."""
    groups: defaultdict[tuple[str, int], list[Route]] = defaultdict(list)
    for route in routes:
        route.siblings = groups[route.method, len(route.segments)]
        route.siblings.append(route)
