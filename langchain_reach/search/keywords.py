"""Ranking by shared words: BM25F over an inverted index."""

from collections import defaultdict
from collections.abc import Sequence
from math import log

from langchain_reach.search.fields import Fields
from langchain_reach.search.words import terms

# How much a word counts in the name, description, argument names, their descriptions and their choices.
_WEIGHTS = (2.0, 1.0, 0.7, 0.4, 0.7)
_SATURATION = 1.2
_LENGTH_EFFECT = 0.6
_NUMBER_WEIGHT = 0.3  # A number in a request is nearly always an argument, and says little about the tool.


class Keywords:
    def __init__(self, tools: Sequence[Fields]) -> None:
        counts: dict[str, dict[int, float]] = defaultdict(dict)
        for weight, texts in zip(_WEIGHTS, zip(*tools, strict=True), strict=False):
            found = [terms(text) for text in texts]
            usual = sum(map(len, found)) / (sum(map(bool, found)) or 1) or 1
            for tool, words in enumerate(found):
                worth = weight / (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(words) / usual)
                for word in words:
                    having = counts[word]
                    having[tool] = having.get(tool, 0) + worth
        for word, having in counts.items():
            rarity = log(1 + (len(tools) - len(having) + 0.5) / (len(having) + 0.5))
            if word.isdigit():
                rarity *= _NUMBER_WEIGHT
            for tool, count in having.items():
                having[tool] = rarity * count / (count + _SATURATION)
        self._postings = dict(counts)

    def scores(self, query: str) -> dict[int, float]:
        """A score above 0 for each tool, by its place, that shares a word with the query."""
        scores: dict[int, float] = {}
        for word in dict.fromkeys(terms(query)):
            for tool, score in self._postings.get(word, {}).items():
                scores[tool] = scores.get(tool, 0) + score
        return scores
