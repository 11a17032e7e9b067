"""One page of a kept result: what `reach_read` returns."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.expressions import evaluate, step
from langchain_reach.schemas.sketch import size, sketch, start_of

_NO_MATCH = "Nothing matched. Check the keys, and write text as 'abc' and numbers as `7`."
_ROOM_FOR_HANDLE = 10  # It is only a reminder, so it may take no more than a tenth of a page.


def page(data: Any, handle: str | None, select: str | None, offset: int, limit: int | None, max_chars: int) -> str:
    """A JSON object of at most `max_chars` (200 or more) with a part of what `select` picks from the data.

    A list is paged by `rows`, an object by `entries` and a string by characters of `text`; anything else is a
    `value`. While some are `remaining`, `next_offset` is past `offset`. A row or entry that no page can hold comes
    alone, `shortened`, with the select that opens it. A number that none can hold is paged by `digits`.

    Raises:
        ValueError: The select, offset or limit is not valid.
    """
    if offset < 0:
        raise ValueError("offset must be 0 or more. For the last rows, select a slice such as [-10:].")
    if limit is not None and limit < 1:
        raise ValueError("limit must be 1 or more.")
    select = (select or "").strip()
    value = evaluate(select, data) if select else data
    if select and (value is None or value == []):
        return dumps(({"value": None} if value is None else {"total": 0, "rows": []}) | {"note": _NO_MATCH})
    text_key = "text"
    if not isinstance(value, list | dict | str):
        if size({"value": value}, max_chars) <= max_chars:
            return dumps({"value": value})
        text_key, value = "digits", dumps(value)

    total = len(value)
    offset = min(offset, total)
    end = min(total, offset + min(limit or max_chars, max_chars))
    head: dict[str, Any] = {"total": total, "offset": offset}
    if handle and size(handle, max_chars) <= max_chars // _ROOM_FOR_HANDLE:
        head = {"handle": handle} | head
    room = max_chars - len(dumps(head | {"entries": 0, "remaining": total, "next_offset": total})) + 1

    body: dict[str, Any]
    if isinstance(value, str):
        body = {text_key: start_of(value[offset:end], room)}
    elif isinstance(value, list):
        body = {"rows": _fitting(value[offset:end], room)}
    else:
        body = {"entries": dict(_fitting(islice(value.items(), offset, end), room))}
    count = len(*body.values())
    if not count and offset < total:
        body, count = _too_large(value, offset, select, room), 1
    remaining = total - offset - count
    return dumps(head | body | {"remaining": remaining} | ({"next_offset": offset + count} if remaining else {}))


def _fitting(items: Iterable[Any], room: int) -> list[Any]:
    """The first rows, or pairs of key and value, that fit whole."""
    taken = []
    room -= 1
    for item in items:
        room -= sum(size(part, room) + 1 for part in (item if type(item) is tuple else (item,)))
        if room < 0:
            break
        taken.append(item)
    return taken


def _too_large(value: list[Any] | dict[str, Any], offset: int, select: str, room: int) -> dict[str, Any]:
    if isinstance(value, list):
        item, steps = value[offset], [step(offset)]
    else:
        key = next(islice(value, offset, None))
        item, steps = {key: value[key]}, [step(key), f"values(@)[{offset}]"]
    ways = [{"read_with_select": f"{select} | {one}" if select else one} for one in steps]
    ways += [{"add_to_select": f" | {one}"} for one in steps if select]
    way = next((way for way in ways if size(way, room) <= room), ways[-1])
    left = room - len(dumps(way)) - 2
    return {"shortened": sketch(item, left)} | way if left >= 3 else way
