"""Whatever a caller passes as arguments, as JSON data within the limits."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from math import isfinite
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from langchain_reach.core.limits import Limits
from langchain_reach.schemas.encoding import dumps, to_data
from langchain_reach.schemas.loose_json import parse_arguments
from langchain_reach.schemas.wording import Path, json_type

_MOST_DIGITS = 1_000
_LARGEST = 10**_MOST_DIGITS
_COLLECTIONS = (bytes, tuple, list, set, frozenset, Mapping)
_LEAVES = (str, int, float, date, time, timedelta, UUID, PurePath, bytes, AnyUrl, IPv4Address, IPv6Address)


class Refusal(Exception):
    """A value that cannot be sent. The path is filled in on the way out, so good values pay nothing for it."""

    def __init__(self, text: str, *, whole: bool = False) -> None:
        self.text = text
        self.whole = whole
        self.path: Path = ()


def take(args: object, limits: Limits) -> tuple[dict[str, Any], list[str]]:
    """The arguments as JSON data, and the repairs that reading them took. Plain data is returned as it is."""
    repairs: list[str] = []
    if args is None:
        return {}, repairs
    if isinstance(args, str):
        if len(args) > limits.argument_bytes:
            raise _too_large(limits)
        try:
            args, repairs = parse_arguments(args)
        except ValueError as error:
            raise Refusal(str(error)) from None
    reader = _Reader(limits)
    data = reader.read(args, 1)
    if type(data) is not dict:
        raise Refusal(f"expected an object of named arguments, got {json_type(data)}")
    # The count is a lower bound, and no item takes more than 16 times its count.
    if reader.size * 16 > limits.argument_bytes and len(dumps(data).encode()) > limits.argument_bytes:
        raise _too_large(limits)
    return data, repairs


def excess(value: object, limits: Limits) -> str | None:
    """The limit that a value is plainly over. Finding out takes no longer than reading one that is within them."""
    try:
        _Reader(limits).read(value, 1)
    except Refusal as refusal:
        return refusal.text if refusal.whole else None
    except RecursionError:
        return "nested too deeply"
    return None


def _too_large(limits: Limits) -> Refusal:
    return Refusal(f"larger than {limits.argument_bytes:,} bytes (limits.argument_bytes)", whole=True)


class _Reader:
    __slots__ = ("limits", "size")

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.size = 0

    def read(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is dict or kind is list:
            return self._container(value, depth)
        if kind is str:
            self.size += len(value)
            if self.size > self.limits.argument_bytes:
                raise _too_large(self.limits)
            if not value.isascii():
                try:
                    value.encode()
                except UnicodeEncodeError:
                    raise Refusal("holds half of a surrogate pair, which is not text") from None
        elif kind is int:
            if not -_LARGEST < value < _LARGEST:
                raise Refusal(f"has more than {_MOST_DIGITS:,} digits")
            self.size += value.bit_length() >> 2
        elif kind is float:
            if not isfinite(value):
                raise Refusal("must be a finite number, not NaN or Infinity")
        elif value is not None and kind is not bool:
            return self._foreign(value, depth)
        return value

    def _container(self, value: Any, depth: int) -> Any:
        limits, result, named = self.limits, value, type(value) is dict
        if depth > limits.argument_depth:
            raise Refusal(f"nested deeper than {limits.argument_depth} levels (limits.argument_depth)", whole=True)
        self.size += 2 * len(value)
        if self.size > limits.argument_bytes:
            raise _too_large(limits)
        for key, item in value.items() if named else enumerate(value):
            if named:
                if type(key) is not str:
                    return self._container(self._with_text_keys(value, depth), depth)
                self.read(key, depth)
            try:
                new = self.read(item, depth + 1)
            except Refusal as refusal:
                refusal.path = () if refusal.whole else (key, *refusal.path)
                raise
            if new is not item:
                result = value.copy() if result is value else result
                result[key] = new
        return result

    def _with_text_keys(self, value: dict[Any, Any], depth: int) -> dict[str, Any]:
        keys = [self.read(key, depth) for key in value]
        renamed = dict(zip((k if type(k) is str else dumps(k) for k in keys), value.values(), strict=True))
        if len(renamed) < len(value):
            raise Refusal("has two keys that are the same as text")
        return renamed

    def _foreign(self, value: Any, depth: int) -> Any:
        if isinstance(value, _COLLECTIONS) and len(value) > self.limits.argument_bytes:
            raise _too_large(self.limits)  # before it is copied
        if isinstance(value, Decimal):
            if not value.is_finite() or abs(value.adjusted()) > _MOST_DIGITS:
                raise Refusal(f"must be a finite number of at most {_MOST_DIGITS:,} digits, not NaN or Infinity")
            self.size += len(value.as_tuple().digits)
            return to_data(value)
        if isinstance(value, Enum):
            plain = value.value
        elif isinstance(value, BaseModel):
            plain = value.model_dump(by_alias=True, round_trip=True)
        elif is_dataclass(value):
            plain = {each.name: getattr(value, each.name) for each in fields(value)}
        elif isinstance(value, Mapping):
            plain = dict(value)
        elif isinstance(value, set | frozenset):
            plain = sorted(value, key=repr)  # the same set must make the same write in every process
        elif isinstance(value, list | tuple):
            plain = list(value)
        elif isinstance(value, float):
            plain = float(value)
        elif isinstance(value, _LEAVES):
            plain = to_data(value)
        else:
            raise Refusal(f"a {type(value).__name__} cannot be sent as JSON")
        return self.read(plain, depth)
