"""Ranking by meaning, with any LangChain embeddings."""

import re
import sys
from array import array
from collections.abc import Sequence
from math import hypot
from operator import mul
from typing import TYPE_CHECKING

from langchain_reach.search.fields import Fields

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

_UNIT = 1 << 14  # The length of a vector in whole numbers. A product of two, with its bias, fits 32 bits.
_BIAS = 1 << 30
_MOST_CHARS = 2000
_BETWEEN_WORDS = re.compile(r"[_.]+|(?<=[a-z])(?=[A-Z])")
_UNRELATED = "purple seventeen whereas"


class Meanings:
    """The tools' vectors, and their likeness to a query.

    Each dimension is one long integer with 32 bits for every tool. Multiplying it by a number then works on all tools
    at once, at the speed of C and with no array library.
    """

    def __init__(self, tools: Sequence[Fields], embeddings: "Embeddings", previous: "Meanings | None") -> None:
        self._embeddings = embeddings
        self._count = len(tools)
        if previous is not None and previous._embeddings is not embeddings:
            previous = None
        known: dict[str, array[int]] = previous._vectors if previous else {}
        texts = [_text(tool) for tool in tools]
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            vectors = (array("I", [x + _UNIT for x in _whole(vector)]) for vector in embeddings.embed_documents(new))
            known = known | dict(zip(new, vectors, strict=True))
        self._vectors: dict[str, array[int]] = {text: known[text] for text in texts}
        self._unrelated: list[int] = previous._unrelated if previous else _whole(embeddings.embed_query(_UNRELATED))

        table = array("I")
        for text in texts:
            table.extend(self._checked(known[text]))
        width = len(self._unrelated)
        self._dimensions = [int.from_bytes(table[start::width], sys.byteorder) for start in range(width)]
        self._ones = int.from_bytes(array("I", [1] * self._count), sys.byteorder)
        # Some models put unrelated texts at a cosine of 0 and others at 0.7, so the scale's zero is measured.
        self._zero = min(max(sum(self._products(self._unrelated)) / self._count - _BIAS, 0), 0.9 * _UNIT**2)

    def scores(self, query: str) -> list[float]:
        """For each tool, about 0 if it is unrelated to the query and 1 if it says the same."""
        products = self._products(_whole(self._embeddings.embed_query(query[:_MOST_CHARS])))
        zero, span = _BIAS + self._zero, _UNIT**2 - self._zero
        return [(product - zero) / span for product in products]

    def _products(self, vector: list[int]) -> "array[int]":
        total: int = sum(map(mul, self._checked(vector), self._dimensions))
        total += self._ones * (_BIAS - _UNIT * sum(vector))
        return array("I", total.to_bytes(4 * self._count, sys.byteorder))

    def _checked(self, vector: Sequence[int]) -> Sequence[int]:
        if len(vector) != len(self._unrelated):
            raise ValueError("The embeddings gave vectors of different lengths.")
        return vector


def _text(tool: Fields) -> str:
    name, arguments = _BETWEEN_WORDS.sub(" ", tool.name), _BETWEEN_WORDS.sub(" ", tool.arguments)
    return f"{name}: {tool.description} {arguments} {tool.choices} {tool.details}"[:_MOST_CHARS]


def _whole(vector: Sequence[float]) -> list[int]:
    scale = _UNIT / (hypot(*vector) or 1)
    return [round(x * scale) for x in vector]
