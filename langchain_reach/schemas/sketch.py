"""Measuring JSON data, and shortening it so that every cut is visible."""

import sys
from bisect import bisect_right
from decimal import Decimal
from itertools import islice
from typing import Any

from langchain_reach.schemas.encoding import dumps

CHARS_A_UNIT = 8
_DEEPEST = 8
_LEAST_SHARE = 40


def weight(data: Any, most: int = sys.maxsize) -> int:
    """The count of values, plus one for every few characters. Counting stops soon after `most`."""
    total, unfinished = 1, [iter((data,))]
    while unfinished:
        for value in unfinished[-1]:
            kind = type(value)
            if kind is str:
                total += len(value) // CHARS_A_UNIT
            elif kind is list or kind is dict:
                total += len(value)
                if total > most:
                    return total
                if kind is dict:
                    total += sum(map(len, value)) // CHARS_A_UNIT
                unfinished.append(iter(value.values() if kind is dict else value))
                break
            elif kind is int:
                total += value.bit_length() // 64
            elif kind is Decimal:
                total += len(str(value)) // CHARS_A_UNIT
        else:
            unfinished.pop()
    return total


def size(data: Any, most: int) -> int:
    """The length of the JSON, or any number over `most` if it is longer. A huge value is not written out."""
    return most + 1 if weight(data, most) > most else len(dumps(data))


def start_of(text: str, room: int) -> str:
    """The longest start of the text whose JSON, with quotes and escapes, fits the room."""
    lengths = range(1, min(len(text), room) + 1)
    return text[: bisect_right(lengths, room, key=lambda length: len(dumps(text[:length])))]


def sketch(data: Any, room: int, depth: int = 0) -> Any:
    """The data if its JSON fits the room (at least 3), else as much of it as does, with `…` at each cut."""
    if size(data, room) <= room:
        return data
    if isinstance(data, str):
        start = start_of(data, room - len(f"… {len(data)} more characters"))
        short: Any = f"{start}… {len(data) - len(start)} more characters"
    elif isinstance(data, list):
        short = (depth < _DEEPEST and _list(data, room, depth + 1)) or f"… {len(data)} items"
    elif isinstance(data, dict):
        short = (depth < _DEEPEST and _object(data, room, depth + 1)) or f"… {len(data)} keys"
    else:
        short = "… a long number"  # Some of its digits would read as another number.
    return short if size(short, room) <= room else "…"


def first_items(items: list[Any], room: int, depth: int = 0) -> list[Any]:
    """The first items as a list that fits the room. Large ones are shortened, so that a few can be seen."""
    left = room - 1
    share = max(left // min(len(items) or 1, 3) - 1, min(left - 1, 10 * _LEAST_SHARE))
    shown: list[Any] = []
    for item in items:
        if left <= 1 or (share < _LEAST_SHARE // 2 and size(item, share) > share):
            break
        short = sketch(item, share, depth)
        left -= len(dumps(short)) + 1
        if left < 0:
            break
        shown.append(short)
    return shown


def _list(items: list[Any], room: int, depth: int) -> list[Any]:
    shown = first_items(items, room - len(f',"… {len(items)} more items"'), depth)
    return [*shown, f"… {len(items) - len(shown)} more items"] if 0 < len(shown) < len(items) else shown


def _object(entries: dict[str, Any], room: int, depth: int) -> dict[str, Any]:
    left = room - len(f'{{"…":"{len(entries)} more keys"}}')
    needs: dict[str, int] = {}
    for key, value in islice(entries.items(), max(room, 0)):
        need = size(value, room)
        least = size(key, room) + 2 + min(need, _LEAST_SHARE)
        if least > left:
            break
        left -= least
        needs[key] = need
    # Small values are served first and stay whole. The large ones share what remains.
    shown = dict.fromkeys(needs)
    for served, key in enumerate(sorted(needs, key=needs.__getitem__)):
        least = min(needs[key], _LEAST_SHARE)
        shown[key] = sketch(entries[key], least + left // (len(needs) - served), depth)
        left -= len(dumps(shown[key])) - least
    if 0 < len(shown) < len(entries):
        shown["…"] = f"{len(entries) - len(shown)} more keys"
    return shown
