"""JSON in and out, with nothing rounded and nothing lost."""

import json
import re
import secrets
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import chain
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from langchain_reach.core.numbers import narrowed
from langchain_reach.runtime.collector import parsed
from langchain_reach.schemas.values import Conversion

# A float keeps any number of up to 15 digits whose exponent has up to two. Reducing a text to the outline of its
# numbers finds the others at the speed of a copy.
_OUTLINE = bytes.maketrans(b"123456789.E+", b"0000000000e-")
_LONG_EXPONENT = re.compile(rb"e(?<=0e)-?000+(?![\w\"-])")
_LONG_DIGITS = b"0" * 16
_DEEPEST = 200  # What is read must leave room on the stack to be walked and written again.
_TOO_DEEP = f"The JSON is nested too deeply: over {_DEEPEST} levels."

_strict = partial(from_json, allow_inf_nan=False)


def loads(data: bytes | str) -> Any:
    """Reads JSON. A number that a float would change is a Decimal; a bare `NaN` or `Infinity` is that word as text.

    Raises:
        ValueError: It is not JSON, or it is nested too deeply.
    """
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    outline = raw.translate(_OUTLINE)
    if _LONG_DIGITS not in outline and not _LONG_EXPONENT.search(outline):
        try:
            return parsed(_strict, raw)
        except ValueError:
            pass  # The standard parser also takes a BOM, NaN and lone surrogates, and words the error.
    try:
        value = json.loads(raw, parse_float=_fraction, parse_constant=str)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except InvalidOperation:
        raise ValueError("The JSON holds a number whose exponent is out of range.") from None
    if raw.count(b"[") + raw.count(b"{") > _DEEPEST:
        _check_depth(value)
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(_DEEPEST + 1):
        level = [part.values() if type(part) is dict else part for part in level if type(part) in (dict, list)]
        if not level:
            return
        level = list(chain.from_iterable(level))
    raise ValueError(_TOO_DEEP)


def _fraction(text: str) -> float | Decimal:
    number = float(text)
    if (len(text) <= 16 and 1e-300 < abs(number) < 1e300) or repr(number) == text:
        return number
    return narrowed(text)


def to_data(value: Any) -> Any:
    """Any value as plain JSON data and Decimals. Plain data is returned itself, not a copy.

    Dates and times become ISO 8601 text, bytes `{"base64": ...}`, NaN and the infinities their names as text, sets
    sorted lists, models, dataclasses and named tuples objects, and anything unknown its `str`.

    Raises:
        ValueError: The value contains itself, or is nested too deeply.
    """
    return Conversion().run(value)


def dumps(value: Any) -> str:
    """The strict, compact JSON of `to_data(value)`. A Decimal is a JSON number with all its digits."""
    conversion = Conversion()
    data = conversion.run(value)
    if not conversion.decimals:
        try:
            return to_json(data).decode()
        except (PydanticSerializationError, ValueError):
            pass  # A lone surrogate, or more depth than this writer takes.
    return _write(data)


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON. Either can be sent as UTF-8."""
    return _encodable(value) if isinstance(value, str) else dumps(value)


def canonical(value: Any) -> str:
    """One ASCII spelling for equal values: keys are sorted, and 5, 5.0 and Decimal("5.00") are alike."""
    try:
        return _canonical(to_data(value))
    except RecursionError:
        raise ValueError("The value is nested too deeply to be written as JSON.") from None


def _canonical(data: Any, quote: Callable[[str], str] = json.encoder.encode_basestring_ascii) -> str:
    # Digests of this text outlive the process, so it rests on no library's way to spell a number.
    kind = type(data)
    if kind is str:
        return quote(data)
    if kind is dict:
        return "{" + ",".join([f"{quote(key)}:{_canonical(data[key])}" for key in sorted(data)]) + "}"
    if kind is list:
        return "[" + ",".join(map(_canonical, data)) + "]"
    if kind is bool or data is None:
        return "null" if data is None else "true" if data else "false"
    if kind is int and -(10**20) < data < 10**20:
        return str(data)
    mantissa, _, power = f"{Decimal(repr(data) if kind is float else data):e}".partition("e")
    whole, _, fraction = mantissa.partition(".")
    if not data:
        return "0"
    fraction = fraction.rstrip("0")
    if len(fraction) <= int(power) < 20:
        return whole + fraction.ljust(int(power), "0")
    return f"{whole}{fraction}e{int(power) - len(fraction)}"


def _write(data: Any) -> str:
    # The standard encoder cannot be handed a number's digits, so each Decimal is written as a mark and then replaced.
    mark = secrets.token_hex(12)
    numbers: list[str] = []

    def stand_in(number: Decimal) -> str:
        numbers.append(str(number))
        return mark

    try:
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), check_circular=False, default=stand_in)
    except RecursionError:
        raise ValueError("The value is nested too deeply to be written as JSON.") from None
    if numbers:
        numbers.append("")
        text = "".join([part + number for part, number in zip(text.split(f'"{mark}"'), numbers, strict=True)])
    return _encodable(text)


def _encodable(text: str) -> str:
    """UTF-8 has no form for a lone surrogate, and this error handler writes it just as JSON escapes it."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
