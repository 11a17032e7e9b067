"""Tool search: by name, by words and, given embeddings, by meaning."""

import logging
import threading
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from langchain_reach.core.spec import ToolSpec
from langchain_reach.search.fields import fields
from langchain_reach.search.keywords import Keywords
from langchain_reach.search.meanings import Meanings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

logger = logging.getLogger(__name__)

_MOST_QUERY_CHARS = 10_000
_WORDS_SHARE = 0.5  # What the best match by words adds to a likeness between 0 and 1.
_RELATED = 0.3  # The likeness that a tool needs when it shares no word with the query.


class Index:
    """A fixed set of tools to search, from any thread.

    Args:
        embeddings: Adds search by meaning. While they fail, search goes by words alone and logs a warning.
        previous: An index that this one replaces. Tools whose text is unchanged are not embedded again.
    """

    def __init__(
        self, specs: Sequence[ToolSpec], embeddings: "Embeddings | None" = None, previous: "Index | None" = None
    ) -> None:
        self._specs = tuple(specs)
        self._fields = [fields(spec) for spec in self._specs]
        self._keywords = Keywords(self._fields)
        self._named: dict[str, list[int]] = {}
        for place, spec in enumerate(self._specs):
            for name in {spec.name.casefold(), spec.declared_name.casefold()}:
                self._named.setdefault(name, []).append(place)
        self._embeddings = embeddings if self._specs else None
        self._meanings: Meanings | None = previous._meanings if previous else None
        self._embedded = False
        self._lock = threading.Lock()
        self._likeness(None)

    def search(self, query: str, k: int, allowed: Callable[[ToolSpec], bool] | None = None) -> list[ToolSpec]:
        """The `k` best tools among those allowed, best first. A tool whose name is the query leads."""
        query = query[:_MOST_QUERY_CHARS].strip()
        if not query or k < 1:
            return []
        scores = self._keywords.scores(query)
        if likeness := self._likeness(query):
            scale = _WORDS_SHARE / max(scores.values(), default=1)
            scores = {
                place: like + scale * scores.get(place, 0)
                for place, like in enumerate(likeness)
                if like >= _RELATED or place in scores
            }
        name = query.strip("`'\"")
        named = sorted(self._named.get(name.casefold(), ()), key=lambda place: self._specs[place].name != name)
        ranked = (place for place in sorted(scores, key=scores.__getitem__, reverse=True) if place not in named)
        found = map(self._specs.__getitem__, chain(named, ranked))
        return list(islice(filter(allowed, found), min(k, len(self._specs))))

    def _likeness(self, query: str | None) -> list[float]:
        """Embeds the tools if that is still to do, and then the query if there is one."""
        if self._embeddings is None:
            return []
        try:
            with self._lock:
                if not self._embedded or self._meanings is None:
                    self._meanings = Meanings(self._fields, self._embeddings, self._meanings)
                    self._embedded = True
            return self._meanings.scores(query) if query else []
        except Exception as error:
            # Only the type is logged: a provider's message can quote its key.
            logger.warning("The embeddings failed with %s, so tools are searched by words alone.", type(error).__name__)
            return []
