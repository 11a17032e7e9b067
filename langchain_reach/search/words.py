"""Text as the terms that search compares."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import Stemmer  # type: ignore[import-not-found]

# Scripts that put no space between words, or join particles to them: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"  # noqa: E501
_INDIC = "\u0900-\u0963\u0970-\u0dff"  # Their vowel signs are no word characters to `re`.
_PIECE = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W\d_{_UNSPACED}]|[{_INDIC}])+|\d+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_FILLER_TEXT = """
    a about also am an and any are as at be been being but by can could d did do does for from had has have he hello her
    hi him his how i if in into is it its just kindly let like ll m me might my need of on or our please re s shall she
    should so some t than thank thanks that the their them then there these they this those to ve want was we were
    what which who will with would you your 的 了 吗 呢 吧 我 你 请 是 在 和 一 下 个 帮
"""
_FILLER = frozenset(_FILLER_TEXT.split())
_stemmers = threading.local()  # A stemmer keeps state, so threads cannot share one.


def terms(text: str) -> list[str]:
    """Stems without case or accents; for scripts without spaces, single characters and pairs of them."""
    found: list[str] = []
    for run, word in _PIECE.findall(text if text.isascii() else _unaccented(text)):
        if word:
            found += _stems(word[:100])
        else:
            found += [first + second for first, second in pairwise(run)]
            # One Han character or Hangul syllable can be a word. One kana or Thai letter is only a sound.
            found += [letter for letter in run if letter >= "\u3400" and letter not in _FILLER]
    return found


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    parts = _HUMP.split(word)
    parts += [first + second for first, second in pairwise(parts)]  # GitHub is also typed github.
    folded = [part.casefold().translate(_PLAIN_LETTERS) for part in parts]
    return tuple(_stem(part) for part in folded if part not in _FILLER)


def _stem(word: str) -> str:
    language = "russian" if "а" <= word[0] <= "я" else "english"
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_stemmers, language).stemWord(word))
