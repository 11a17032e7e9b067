"""What a value that does not fit its schema could have meant."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from langchain_reach.schemas.formats import CHECKS, respellings
from langchain_reach.schemas.loose_json import parse_value
from langchain_reach.schemas.shapes import Shape
from langchain_reach.schemas.wording import json_type

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,300})(?:\.\d{1,300})?(?:[eE][+-]?\d{1,2})?", re.ASCII)
_COMMA = re.compile(r"-?\d[\d.]*+,[\d,.]++")
_ZEROS = re.compile(r"-?0\d+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.000")
_WORDS = {"true": True, "false": False, "null": None}


class Reading(NamedTuple):
    value: Any
    how: str


class Unclear(Exception):
    """The value has no single reading. The text says why."""


def fits(shape: Shape, value: Any) -> bool:
    """Whether the value is of an allowed type, member and format. What it holds is not looked at."""
    kind = json_type(value)
    if kind not in shape.allowed:
        return False
    if (members := shape.allowed[kind]) is not None:
        return value in members
    formats = _formats(shape) if kind == "string" else []
    return not formats or any(CHECKS[name](value) for name in formats)


def only_reading(shape: Shape, value: Any, *, in_list: bool) -> Reading | None:
    """The one value that fits and could be meant, or None if there is none. Several are `Unclear`."""
    readings = []
    if isinstance(value, str):
        if value.lstrip().startswith(("{", "[", "```")) and shape.allowed.keys() & {"object", "array"}:
            return _decoded(shape, value, in_list)
        readings = _of_text(shape, value)
    elif type(value) is int:
        readings = [Reading(str(value), "read an integer as text")]
    readings = [each for each in readings if fits(shape, each.value)]
    # Inside a list there is no lone value: [1, 2] could be [[1, 2]] or [[1], [2]].
    if "array" in shape.allowed and not in_list and _is_lone(shape.item(0), value):
        readings.append(Reading([value], "put a lone value in a list"))
    if len(readings) > 1:
        if all(each.how == "respelt a date" for each in readings):
            raise Unclear("it is ambiguous, with two readings: day first or month first")
        raise Unclear("it is ambiguous, with more than one reading")
    return readings[0] if readings else None


def _formats(shape: Shape) -> list[str]:
    if (own := shape.get("format")) in CHECKS:
        return [own]
    formats = [each.get("format") for group in shape.choices for each in group if "string" in each.allowed]
    return formats if all(name in CHECKS for name in formats) else []


def _decoded(shape: Shape, text: str, in_list: bool) -> Reading | None:
    try:
        value, _ = parse_value(text)
    except ValueError as error:
        raise Unclear(f"it looks like JSON in a string, but {error}") from None
    if fits(shape, value):
        return Reading(value, "decoded JSON from a string")
    # For a list of strings, the text may itself be the item.
    if isinstance(value, dict) and "string" not in shape.item(0).allowed:
        reading = only_reading(shape, value, in_list=in_list)
        return reading and Reading(reading.value, f"decoded JSON from a string and {reading.how}")
    return None


def _of_text(shape: Shape, text: str) -> list[Reading]:
    word, allowed = text.strip().casefold(), shape.allowed
    members = [member for member in allowed.get("string") or () if member.casefold() == text.casefold()]
    readings = [Reading(member, "corrected the letter case") for member in members]
    readings += [Reading(each, "respelt a date") for name in _formats(shape) for each in respellings(text, name)]
    if word in _WORDS:
        readings.append(Reading(_WORDS[word], "read text as a boolean or null"))
    elif allowed.keys() & {"integer", "number"}:
        if _COMMA.fullmatch(word):
            raise Unclear("it is ambiguous, with two readings: a comma may mark thousands or decimals")
        if _ZEROS.fullmatch(word):
            raise Unclear("it is ambiguous: leading zeros suggest a code, and a number would lose them")
        if _THOUSANDS.fullmatch(word) and "number" not in allowed:
            raise Unclear("it is ambiguous, with two readings: a point may mark thousands or decimals")
        if _NUMBER.fullmatch(word):
            number, _ = parse_value(word)
            whole = "number" not in allowed and json_type(number) == "integer"
            readings.append(Reading(int(Decimal(word)) if whole else number, "read text as a number"))
    return readings


def _is_lone(item: Shape, value: Any) -> bool:
    if value is None or value == {} or isinstance(value, list):
        return False
    if isinstance(value, str) and not (item.allowed.get("string") and fits(item, value)):
        if value.strip().lower() in ("", "null", "none") or value.lstrip().startswith(('"', "(")):
            return False
        if re.search(r"[,;\n，、；]", value):
            raise Unclear("it is ambiguous, with two readings: one item or several")
    if isinstance(value, dict) and not value.keys() & item.properties.keys():
        # An envelope such as {"items": [...]} holds the list, and is no item of it.
        return not item.properties and fits(item, value) and not any(isinstance(v, list) for v in value.values())
    return fits(item, value) or only_reading(item, value, in_list=True) is not None
