"""JSON as models miswrite it. Nothing is ever completed, guessed or dropped."""

import json
import re
from collections import Counter
from typing import Any, NoReturn

from langchain_reach.schemas.encoding import loads

_FENCE = re.compile(r"(`{3,}+)(?:[a-zA-Z][a-zA-Z0-9]*+)?(.*)", re.DOTALL)
# A string matches with or without its closing quote, so no text is scanned twice.
_TOKEN = re.compile(
    r"""  "(?:[^"\\]++|\\.)*+"?
        | '(?P<single>(?:[^'\\]++|\\.)*+)(?P<closed>')?
        | [\[{,:]\s*+,
        | (?P<comma>,)(?=\s*+[\]}])
        | (?P<word>[a-zA-Z_]\w*+)""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\x[0-9a-fA-F]{2}|\\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|\\.|\"""", re.DOTALL)
_WORDS = {"True": "true", "False": "false", "None": "null"}


def parse_arguments(text: str) -> tuple[dict[str, Any], list[str]]:
    """The object that the text holds, and a line for each kind of repair. A `ValueError` names the cause."""
    value, repairs = parse_value(text)
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value, inner = parse_value(value)
        repairs = [*repairs, "decoded JSON from a string", *inner]
    if not isinstance(value, dict):
        raise ValueError('the JSON must be an object, such as {"name": "value"}')
    return value, repairs


def parse_value(text: str) -> tuple[Any, list[str]]:
    """As `parse_arguments`, for a value of any type."""
    repairs: dict[str, None] = {}
    text = text.removeprefix("\ufeff").strip()
    if fenced := _FENCE.match(text):
        fence, body = fenced.groups()
        if not body.endswith(fence):
            raise ValueError("the code fence is not closed at the end: the JSON is cut off, or text follows it")
        text = body.removesuffix(fence).strip()
        repairs["removed a code fence"] = None
    try:
        try:
            return _DECODER.decode(text), list(repairs)
        except json.JSONDecodeError:
            text = _TOKEN.sub(lambda token: _strict(token, repairs), text)
            return _DECODER.decode(text), list(repairs)
    except json.JSONDecodeError as error:
        if error.pos >= len(text) or error.msg.startswith("Unterminated"):
            raise ValueError("the JSON is cut off before its end") from None
        raise ValueError(f"the JSON is broken at character {error.pos + 1} ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except ArithmeticError:
        raise ValueError("the JSON holds a number that is too large") from None


def _strict(token: re.Match[str], repairs: dict[str, None]) -> str:
    if token["single"] is not None:
        repairs["read single quotes as double quotes"] = None
        return '"' + _ESCAPE.sub(_escape, token["single"]) + ('"' if token["closed"] else "")
    if token["comma"]:
        repairs["removed a trailing comma"] = None
        return " "
    if token["word"] in _WORDS:
        repairs["read True, False or None as JSON"] = None
        return _WORDS[token["word"]]
    return token[0]


def _escape(found: re.Match[str]) -> str:
    text = found[0]
    if len(text) > 2:
        return json.dumps(chr(int(text[2:], 16)))[1:-1]
    return {'"': '\\"', "\\'": "'"}.get(text, text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key[:80]!r} is given twice (a duplicate)")
    return value


def _constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=loads, parse_constant=_constant)
