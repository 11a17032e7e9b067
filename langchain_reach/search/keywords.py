"""Ranking by shared words: BM25F over an inverted index."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log

from langchain_reach.search.fields import Fields
from langchain_reach.search.hints import kinds_of_value, synonyms
from langchain_reach.search.words import terms

# How much a word counts in the name, description, argument names, their descriptions and their choices.
_WEIGHTS = (2.0, 1.0, 1.0, 0.7, 1.0)
_SATURATION = 1.0
_LENGTH_EFFECT = 0.6
_KIN_WEIGHT = 0.5  # For a synonym, or another form of the word.
_REPEAT_EFFECT = 0.5
_SHORTEST_START = 4
_MOST_FORMS = 8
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
        self._vocabulary = sorted(counts)

    def scores(self, query: str) -> dict[int, float]:
        """A score above 0 for each tool, by its place, that shares a word with the query."""
        scores: dict[int, float] = {}
        for word, times in Counter(terms(query) + kinds_of_value(query)).items():
            # A word counts once for a tool, in the form that suits the tool best.
            best = dict(self._postings.get(word, ()))
            for other in (*synonyms(word), *self._same_start(word)):
                for tool, score in self._postings.get(other, {}).items():
                    if score * _KIN_WEIGHT > best.get(tool, 0):
                        best[tool] = score * _KIN_WEIGHT
            stress = times**_REPEAT_EFFECT
            for tool, score in best.items():
                scores[tool] = scores.get(tool, 0) + stress * score
        return scores

    def _same_start(self, word: str) -> list[str]:
        """Shorter and longer forms that stemming does not join, such as repo and repository."""
        if len(word) < _SHORTEST_START or word.isdigit():
            return []
        after = bisect_right(self._vocabulary, word)
        longer = [other for other in self._vocabulary[after : after + _MOST_FORMS] if other.startswith(word)]
        return [word[:length] for length in range(_SHORTEST_START, len(word))] + longer
