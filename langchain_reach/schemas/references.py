"""Following a `$ref` inside one schema. Nothing remote is ever fetched."""

from functools import cached_property
from typing import Any
from urllib.parse import unquote


class References:
    """The places in a schema that a reference can name."""

    def __init__(self, root: Any) -> None:
        self._root = root

    def target(self, reference: str) -> Any:
        """The schema referred to, or a `ValueError` that says why there is none."""
        base, _, fragment = reference.partition("#")
        if base and base not in self._named:
            raise ValueError(f"$ref {reference!r} points outside the schema, and nothing remote is fetched")
        try:
            if fragment and not fragment.startswith("/"):
                return self._named[f"#{fragment}"]
            node = self._named[base] if base else self._root
            for step in unquote(fragment).split("/")[1:]:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"$ref {reference!r} points to nothing") from None
        return node

    @cached_property
    def _named(self) -> dict[str, Any]:
        named, seen, waiting = {}, set(), [self._root]
        while waiting:
            node = waiting.pop()
            if not isinstance(node, dict | list) or id(node) in seen:
                continue
            seen.add(id(node))
            waiting.extend(node.values() if isinstance(node, dict) else node)
            for keyword, mark in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
                if isinstance(node, dict) and isinstance(node.get(keyword), str):
                    named[mark + node[keyword].rstrip("#")] = node
        return named
