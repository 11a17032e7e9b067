"""YAML 1.2 data from the events of PyYAML's C parser.

PyYAML's own composer recurses in C, so deep nesting kills the process, and its constructor is slow and follows
YAML 1.1. Building from events avoids both, and lets an alias be weighed without being expanded.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from langchain_reach.core.numbers import narrowed

MAX_DEPTH = 200
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_TAG + name for name in ("str", "timestamp", "binary"))}
_TAGS = {None, *_TEXT_TAGS, *(_TAG + name for name in ("null", "bool", "int", "float", "map", "seq"))}
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
# A leading zero marks an identifier, such as a postcode. Python refuses integers of thousands of digits.
_NUMBER = re.compile(
    r"(?P<int>[-+]?(?:0|[1-9][0-9]{0,600})|0x[0-9a-fA-F]{1,400}|0o[0-7]{1,400})"
    r"|[-+]?(?:(?:0|[1-9][0-9]{0,600})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
)
_CURLY = re.compile("[“”„][^“”„]*[“”]|[‘’][^‘’]*[‘’]")
_ODD_SPACE = re.compile("(?:^|:|^-)[ ]*[\u00a0\u2007\u202f\u3000\u200b\ufeff]|[\u00a0\u2007\u202f\u3000\u200b]$")
_NO_KEY: Any = object()
_MERGE: Any = object()


class Refused(Exception):
    """The text is YAML, but not data that can be used."""

    def __init__(self, cause: str, event: Any) -> None:
        super().__init__(cause)
        self.line: int = event.start_mark.line + 1


class Oversized(Exception):
    """With its aliases written out, the document would pass the limit."""


@dataclass(slots=True)
class _Node:
    value: Any
    size: int = 0  # while open, the document's size before it
    height: int = 0
    open: bool = True
    text: str | None = None  # of a scalar, for an alias used as a key
    key: Any = _NO_KEY
    bases: list[dict[str, Any]] | None = None


def build(text: str, max_size: int, by_hand: bool) -> Any:
    """The one document in a text. Aliases share their object."""
    parser = yaml.CSafeLoader(text)
    top = root = _Node([])
    stack: list[_Node] = []
    anchors: dict[str, _Node] = {}
    merging: list[_Node] = []
    size = 0
    event: Any
    for event in iter(parser.get_event, None):
        kind = type(event)
        is_key = top.key is _NO_KEY and type(top.value) is dict
        if kind is yaml.ScalarEvent:
            word = event.value
            size += len(word) + 1
            if by_hand and not event.style:
                _check_typing(event)
            value = word if is_key else _scalar(event, by_hand)
            if event.anchor:
                anchors[event.anchor] = _Node(_scalar(event, by_hand), size=len(word) + 1, open=False, text=word)
            if is_key and word == "<<" and not event.style:
                value = _MERGE
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if is_key:
                raise Refused("a key must be text", event)
            if len(stack) >= MAX_DEPTH:
                raise Refused(TOO_DEEP, event)
            _check_tag(event)
            stack.append(top)
            top = _Node({} if kind is yaml.MappingStartEvent else [], size)
            size += 1
            if event.anchor:
                anchors[event.anchor] = top
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node, top = top, stack.pop()
            node.size, node.height, node.open = size - node.size, node.height + 1, False
            top.height = max(top.height, node.height)
            if node.bases:
                merging.append(node)
            value, is_key = node.value, False
        elif kind is yaml.AliasEvent:
            node = _aliased(anchors, event, len(stack), is_key)
            size += node.size
            if size > max_size:
                raise Oversized
            top.height = max(top.height, node.height)
            value = node.text if is_key else node.value
        else:
            continue

        if is_key:
            if value in top.value or (value is _MERGE and top.bases is not None):
                raise Refused(duplicate("<<" if value is _MERGE else value), event)
            top.key = value
        elif top.key is _MERGE:
            top.bases, top.key = value if type(value) is list else [value], _NO_KEY
            if not all(type(base) is dict for base in top.bases):
                raise Refused("'<<' needs a mapping or a list of mappings", event)
        elif top.key is not _NO_KEY:
            top.value[top.key], top.key = value, _NO_KEY
        elif top is not root:
            top.value.append(value)
        elif value is not None:
            if root.value:
                raise Refused("a second document ends here; remove the '---' between the two", event)
            root.value.append(value)

    # Merging copies, so it waits until the size is known to be within the limit.
    for node in merging:
        for base in node.bases or ():
            for key, value in base.items():
                node.value.setdefault(key, value)
    return root.value[0] if root.value else None


def duplicate(key: str) -> str:
    """The cause for a repeated key. One that is more than a name may be a value typed in the wrong place."""
    return f"duplicate key {key!r}" if re.fullmatch(r"[\w./{}<$?-]{1,80}", key) else "duplicate key"


def _scalar(event: Any, by_hand: bool) -> Any:
    word = event.value
    if event.tag is not None:
        _check_tag(event)
        if event.tag in _TEXT_TAGS:
            return word
    elif event.style:
        return word
    if word in _WORDS:
        return _WORDS[word]
    if number := _NUMBER.fullmatch(word):
        return int(word, 0) if number["int"] else narrowed(word) if by_hand else float(word)
    return word


def _check_tag(event: Any) -> None:
    if event.tag not in _TAGS:
        raise Refused("tags are not supported; put a value that starts with '!' in quotes", event)


def _check_typing(event: Any) -> None:
    """Slips that are valid YAML, and would silently become part of a value."""
    if event.anchor and not event.value:
        raise Refused("an anchor has no value; put a value that starts with '&' in quotes", event)
    if not event.value.isascii() and (_CURLY.fullmatch(event.value) or _ODD_SPACE.search(event.value)):
        raise Refused("a character here would become part of a key or value", event)


def _aliased(anchors: dict[str, _Node], event: Any, depth: int, is_key: bool) -> _Node:
    node = anchors.get(event.anchor)
    if node is None:
        raise Refused("an alias has no anchor before it; put a value that starts with '*' in quotes", event)
    if node.open:
        raise Refused("an alias refers to something that contains it", event)
    if depth + node.height > MAX_DEPTH:
        raise Refused(TOO_DEEP, event)
    if is_key and node.text is None:
        raise Refused("a key must be text", event)
    return node
