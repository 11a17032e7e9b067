"""Which tools there are for a caller."""

import re
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.selection import Selection
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.catalog import Catalog
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.stages.authorize import may_use

if TYPE_CHECKING:
    from langchain_reach.search.index import Index


class Finder:
    def __init__(self, catalog: Catalog, embeddings: Any) -> None:
        self._catalog = catalog
        self._embeddings = embeddings
        self._index: tuple[int, Index | None] = (-1, None)

    def specs(self, only: Selection | None) -> list[ToolSpec]:
        return [tool.spec for tool in list(self._catalog.registry.tools.values()) if only is None or tool.spec in only]

    def offered(self, caller: Caller | None, only: Selection | None) -> list[ToolSpec]:
        tools = list(self._catalog.registry.tools.values())
        return [tool.spec for tool in tools if self._is_offered(tool, caller, only)]

    def search(self, query: str, k: int, caller: Caller | None, only: Selection | None) -> list[ToolSpec]:
        from langchain_reach.search.index import Index

        version, index = self._index
        if index is None or version != self._catalog.version:
            version = self._catalog.version
            index = Index(self.specs(None), self._embeddings, previous=index)
            self._index = (version, index)
        tools = self._catalog.registry.tools

        def allowed(spec: ToolSpec) -> bool:
            return (tool := tools.get(spec.declared_name)) is not None and self._is_offered(tool, caller, only)

        return index.search(query, k, allowed)

    def unknown(self, call: Call) -> ToolFailure:
        """The failure for a name that leads nowhere. It offers only what this caller may use."""
        name = str(call.name)[:100]
        by_words: dict[str, list[str]] = {}
        for spec in self.offered(call.caller, call.only):
            by_words.setdefault(_words(spec.name), []).append(spec.name)
        near = [each for words in get_close_matches(_words(name), by_words, n=3) for each in by_words[words]]
        message = f"There is no tool named {name!r}."
        if near:
            message += f" Did you mean {' or '.join(near)}?"
        systems = list(self._catalog.systems.values())
        if down := [s.key for s in systems if s.problem and (call.only is None or call.only.matches(s.key))]:
            message += f" The tools of {', '.join(down)} could not be loaded."
        return ToolFailure(ErrorKind.UNKNOWN_TOOL, message)

    def _is_offered(self, tool: Tool, caller: Caller | None, only: Selection | None) -> bool:
        selected = only is None or tool.spec in only
        return selected and tool.services.enabled(tool.spec) and self._can_answer(tool, caller, ())

    def _can_answer(self, tool: Tool, caller: Caller | None, via: tuple[Tool, ...]) -> bool:
        if tool in via or not may_use(tool.spec, caller):
            return False
        if tool.services.enabled(tool.spec) and not tool.is_suspended():
            return True
        others = (self._catalog.registry.by_name.get(link.tool) for link in tool.spec.policy.fallback)
        return any(other and self._can_answer(other, caller, (*via, tool)) for other in others)


def _words(name: str) -> str:
    """`stock_lookup` is near `lookupStock`."""
    return " ".join(sorted(word.lower() for word in re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+", name)))
