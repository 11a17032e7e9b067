"""What the model reads in place of a result that is too large."""

from typing import Any

from langchain_reach.schemas.columns import columns, type_name
from langchain_reach.schemas.encoding import dumps, to_data
from langchain_reach.schemas.expressions import step
from langchain_reach.schemas.sketch import first_items, size, sketch, start_of, weight

_DEEPEST_ENVELOPE = 6
_MOST_ROWS = 20
_LEAST_ROOM = 24

Path = list[str | int]


def preview(data: Any, handle: str | None, max_chars: int) -> str:
    """A JSON object of at most `max_chars` (200 or more): the size and shape, the start, and how to read the rest."""
    data = to_data(data)
    path, rows = _find_rows(data) or ([], None)
    at = "".join(step(key) if isinstance(key, int) else f".{step(key)}" for key in path).removeprefix(".")
    if len(dumps(at)) > max_chars // 8:
        at, rows = "", None

    view: dict[str, Any] = {"truncated": True}

    def room(key: str) -> int:
        return max_chars - len(dumps(view)) - len(f',"{key}":')

    def add(key: str, value: Any, share: int = 1) -> None:
        if (most := room(key) // share) >= _LEAST_ROOM:
            view[key] = sketch(value, most)

    if rows is not None:
        view |= {"total_rows": len(rows)} | ({"rows_at": at} if at else {})
    elif isinstance(data, str | dict):
        view["total_characters" if isinstance(data, str) else "total_keys"] = len(data)
    else:
        view["type"] = type_name(type(data))
    if handle is not None and size(handle, max_chars) <= room("handle"):
        view["handle"] = handle
    notes = _notes(at, rows) if "handle" in view else _NOT_KEPT
    view |= next(({"note": note} for note in notes if len(dumps(note)) <= min(room("note"), max_chars // 3)), {})

    if rows is not None:
        if path:
            add("envelope", _without_rows(data, path), share=4)
        add("columns", columns(rows, room("columns") // 2), share=2)
        if shown := first_items(rows[:_MOST_ROWS], room("first_rows")):
            view["first_rows"] = shown
    elif isinstance(data, str):
        if start := start_of(data, room("start")):
            view["start"] = start
    else:
        add("start", data)
    return dumps(view)


_NOT_KEPT = (
    "Only a preview: the rest is not kept. To see more, ask for less at a time. Do not repeat a write for this.",
    "The rest is not kept.",
)


def _notes(at: str, rows: list[Any] | None) -> list[str]:
    """How to read on, from the fullest wording to the shortest."""
    plain = "Only a preview. Read on with reach_read(handle, select, offset, limit); select is JMESPath"
    notes = [f"{plain}.", "Read on with reach_read(handle, select, offset, limit).", "Use reach_read."]
    if rows and isinstance(rows[0], dict):
        for name, value in rows[0].items():
            if type(value) is int or (type(value) is str and value.isprintable() and not {"'", "\\"} & set(value)):
                literal = f"'{value}'" if type(value) is str else f"`{dumps(value)}`"
                if len(name) + len(literal) < 80:
                    return [f"{plain}, such as {at or '@'} for all rows or {at}[?{step(name)}=={literal}].", *notes]
    return notes


def _find_rows(data: Any, depth: int = 0) -> tuple[Path, list[Any]] | None:
    """The list that makes up most of the data, and the way to it."""
    if isinstance(data, list):
        # A lone item is often one more wrapper, as in {"results": [{"rows": [...]}]}.
        inner = _find_rows(data[0], depth + 1) if len(data) == 1 and depth < _DEEPEST_ENVELOPE else None
        return ([0, *inner[0]], inner[1]) if inner else ([], data)
    if not isinstance(data, dict) or not data or depth >= _DEEPEST_ENVELOPE:
        return None
    weights = {key: weight(value) for key, value in data.items()}
    key = max(weights, key=weights.__getitem__)
    inner = _find_rows(data[key], depth + 1) if 2 * weights[key] > sum(weights.values()) else None
    return ([key, *inner[0]], inner[1]) if inner else None


def _without_rows(data: Any, path: Path) -> Any:
    if not path:
        return f"… {len(data)} rows"
    envelope = data.copy()
    envelope[path[0]] = _without_rows(data[path[0]], path[1:])
    return envelope
