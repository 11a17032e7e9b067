"""`only=`: a choice of tools by name or target."""

import fnmatch
import re
from collections.abc import Iterable

from langchain_reach.core.errors import require
from langchain_reach.core.spec import ToolSpec


def is_glob(name: str) -> bool:
    return any(char in name for char in "*?[")


class Selection:
    """Tool or target names, with globs. An empty selection holds nothing."""

    def __init__(self, patterns: str | Iterable[str]) -> None:
        self.patterns = (
            tuple(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str) else (patterns,)
        )
        for pattern in self.patterns:
            require("only=", pattern, str, "the names of tools or targets")
        self._match = re.compile("|".join(map(fnmatch.translate, self.patterns)) or "(?!)").match

    def matches(self, *names: str) -> bool:
        return any(name in self.patterns or self._match(name) for name in names)

    def __contains__(self, spec: ToolSpec) -> bool:
        return self.matches(spec.name, spec.declared_name, spec.target)
