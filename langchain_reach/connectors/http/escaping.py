"""Putting values into a path, a query or a header so that they stay values."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import as_text

_NOT_IN_HEADER = re.compile("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
# Also between slashes inside a value, since many servers decode %2F before they resolve dots.
_DOT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?(?:\Z|[/\\])")


def refusal(name: str, problem: str) -> ToolFailure:
    """The failure for an argument that cannot be sent."""
    return ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"{name}: {problem}")


def spell(value: Any) -> str:
    """A value as text, with booleans as `true` and `false`."""
    return value if type(value) is str else as_text(value)


def escape(name: str, text: str) -> str:
    """Percent-encode all but letters, digits and `-._~`."""
    if text.isascii() and text.isalnum():
        return text
    try:
        return quote(text, safe="")
    except UnicodeEncodeError:
        raise refusal(name, "holds a broken Unicode character") from None


def path_value(name: str, value: Any) -> str:
    """A value as part of one path segment."""
    text = "" if value is None else spell(value)
    if not text:
        raise refusal(name, "goes in the URL's path, so it needs a value that is not empty")
    if "." in text and _DOT_SEGMENT.search(text):
        raise refusal(name, "goes in the URL's path, so it cannot be '.' or '..', or hold them between slashes")
    return escape(name, text)


def header_value(name: str, value: Any) -> str:
    text = spell(value)
    if _NOT_IN_HEADER.search(text):
        raise refusal(name, "goes in a header, so it cannot hold a line break or another control character")
    return text.strip(" \t")


def encode_pairs(values: Mapping[str, Any]) -> str:
    """A query or a form. A list repeats its name, an object goes as JSON, and null is left out."""
    return "&".join(
        f"{escape(name, name)}={escape(name, spell(item))}"
        for name, value in values.items()
        for item in (value if isinstance(value, list | tuple) else (value,))
        if item is not None
    )
