"""Python values as JSON data: dict, list, str, int, float, bool and None, and Decimal for what a float would round."""

import base64
import dataclasses
import json
from collections import UserString
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import islice
from math import isfinite
from typing import Any

from pydantic import BaseModel

_ATOMS = frozenset({str, int, bool, type(None)})
_MOST_ITEMS = 5_000_000  # An iterator may never end.
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class Conversion:
    """One walk over a value. Containers that need no change are returned themselves.

    Attributes:
        decimals: Whether the data holds a Decimal.
    """

    __slots__ = ("_open", "decimals")

    def __init__(self) -> None:
        self.decimals = False
        self._open: set[int] = set()

    def run(self, value: Any) -> Any:
        try:
            return self._data(value)
        except RecursionError:
            raise ValueError("The value is nested too deeply to be written as JSON.") from None
        except ValueError:
            raise
        except Exception as error:  # an object's own __str__, serializer or iterator
            raise ValueError(f"The value raised {type(error).__name__} when it was read.") from None

    def _data(self, value: Any) -> Any:
        kind = type(value)
        # Most containers hold only atoms. These loops let them pass with no call and no bookkeeping.
        if kind is dict:
            for key, item in value.items():
                if type(key) is not str:
                    break
                if type(item) in _ATOMS or (type(item) is float and isfinite(item)):
                    continue
                if type(item) is not Decimal or not item.is_finite():
                    break
                self.decimals = True
            else:
                return value
        elif kind is list:
            if _ATOMS.issuperset(map(type, value)):
                return value
        elif kind in _ATOMS:
            return value
        elif kind is float:
            return value if isfinite(value) else _NOT_FINITE[repr(value)]
        elif kind is Decimal:
            self.decimals = True
            return value if value.is_finite() else str(value)

        mark = id(value)
        if mark in self._open:
            raise ValueError(f"The value holds a cycle: a {kind.__name__} contains itself.")
        self._open.add(mark)
        data = self._dict(value) if kind is dict else self._list(value) if kind is list else self._data(_plainer(value))
        self._open.remove(mark)
        return data

    def _list(self, value: list[Any]) -> list[Any]:
        data = value
        for place, item in enumerate(value):
            if type(item) not in _ATOMS and (new := self._data(item)) is not item:
                if data is value:
                    data = value.copy()
                data[place] = new
        return data

    def _dict(self, value: dict[Any, Any]) -> dict[str, Any]:
        data = value
        for key, item in value.items():
            if type(key) is not str:
                return self._dict(self._with_text_keys(value))
            if type(item) not in _ATOMS and (new := self._data(item)) is not item:
                if data is value:
                    data = value.copy()
                data[key] = new
        return data

    def _with_text_keys(self, value: dict[Any, Any]) -> dict[str, Any]:
        data = {}
        for key, item in value.items():
            name = key
            if type(key) is not str:
                name = self._data(key)
                if type(name) is not str:
                    name = json.dumps(name, ensure_ascii=False, separators=(",", ":"), default=str).strip('"')
                # {1: ..., "1": ...} has two entries, and keeps them.
                while name in data or (name in value and name != key):
                    name += f" ({type(key).__name__})"
            data[name] = item
        return data


def _plainer(value: Any) -> Any:
    """The value one step nearer to JSON data. What it contains is converted afterwards."""
    kind = type(value)
    if isinstance(value, Enum):
        return value.value
    if kind.__module__.partition(".")[0] in ("numpy", "pandas"):
        return _from_array_library(value)
    if isinstance(value, str):
        return str.__str__(value)
    for number in (int, float, Decimal):
        if isinstance(value, number):
            return number(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        span = abs(value)
        seconds = f"{span.seconds}.{span.microseconds:06}".rstrip("0").rstrip(".")
        return f"{'-' if value.days < 0 else ''}P{span.days}DT{seconds}S"
    if isinstance(value, bytes | bytearray | memoryview):
        return {"base64": base64.b64encode(bytes(value)).decode()}
    if isinstance(value, BaseModel):
        return _from_model(value)
    if isinstance(value, type):
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(kind, "_asdict"):
        return value._asdict()
    if isinstance(value, Set):
        return _in_order(value)
    if isinstance(value, UserString):
        return value.data
    if isinstance(value, Sequence | ValuesView | Iterator):
        items = list(islice(value, _MOST_ITEMS + 1))
        if len(items) > _MOST_ITEMS:
            raise ValueError(f"The {kind.__name__} gives more than {_MOST_ITEMS:,} items.")
        return items
    return str(value)


def _in_order(members: Set[Any]) -> list[Any]:
    """A set's order differs between processes, and digests and caches must not."""
    if all(type(member) in (int, float) for member in members):
        return sorted(members)
    return sorted(members, key=lambda member: str(Conversion().run(member)) + type(member).__name__)


def _from_model(model: BaseModel) -> Any:
    data = model.model_dump(warnings=False)
    if any(base.__name__ == "Document" and base.__module__.startswith("langchain_core.") for base in type(model).mro()):
        # Every Document has the same `type`, and most have no id: neither tells a model anything.
        return {key: item for key, item in data.items() if key != "type" and (key != "id" or item is not None)}
    return data


def _from_array_library(value: Any) -> Any:
    name = type(value).__name__
    if name in ("NAType", "NaTType"):
        return None
    if name == "DataFrame":
        index = value.index
        frame = value if index.names == [None] and index.dtype.kind == "i" else value.reset_index(allow_duplicates=True)
        columns: dict[Any, None] = {}
        for column in frame.columns:
            while column in columns:
                column = f"{column} (again)"
            columns[column] = None
        return [dict(zip(columns, row, strict=True)) for row in frame.itertuples(index=False, name=None)]
    if name == "Series":
        return value.to_dict() if value.index.is_unique else list(value.items())
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if not hasattr(value, "tolist"):
        return str(value)
    # `tolist` would give a bare count of nanoseconds for times, and drop a record's field names.
    dtype = value.dtype
    names = getattr(dtype, "names", None)
    if dtype.kind in "mM" or names or name == "longdouble":
        if value.ndim:
            return list(value)
        if names:
            return {field: value[field] for field in names}
        return Decimal(str(value)) if dtype.kind == "f" else None if str(value) == "NaT" else str(value)
    return value.tolist()
