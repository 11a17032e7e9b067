"""Deciding a step's `when`."""

import operator
import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from langchain_reach.plans.plan import Operator
from langchain_reach.schemas.encoding import canonical, dumps
from langchain_reach.schemas.sketch import sketch

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[+-]?\d{1,100}(\.\d{1,100})?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORDS = {"true": True, "false": False, "null": None}


def holds(left: Any, op: Operator, right: Any) -> bool:
    """Raises `ValueError` where there is no answer, since a guess would send or hold back a write."""
    if op in ("==", "!="):
        return _equal(left, right) == (op == "==")
    if op in _ORDERS:
        first, second = _number(left), _number(right)
        if first is not None and second is not None:
            return bool(_ORDERS[op](first, second))
        if all(isinstance(side, str) and _DATE.match(side) for side in (left, right)):
            with suppress(ValueError, TypeError):  # no date after all, or only one of them has a zone
                return bool(_ORDERS[op](*_moments(left, right)))
    else:
        part, whole = (right, left) if op == "contains" else (left, right)
        if isinstance(whole, list | dict):
            return any(_equal(part, each) for each in whole) != (op == "not in")
        if isinstance(whole, str) and isinstance(part, str):
            return (part in whole) != (op == "not in")
    raise ValueError(f"when: {dumps(sketch(left, 80))} {op} {dumps(sketch(right, 80))} cannot be decided")


def _moments(*sides: str) -> list[date]:
    """Beside a plain date, a time stands for its day: noon on the last day is not after that day."""
    moments = [datetime.fromisoformat(side) for side in sides]
    return [each.date() if any(map(_DATE.fullmatch, sides)) else each for each in moments]


def _equal(left: Any, right: Any) -> bool:
    """Text equals the number or constant that it spells, as XML and models write them. Two texts must be the same."""
    if isinstance(left, str) == isinstance(right, str):
        return canonical(left) == canonical(right)
    text, other = (left, right) if isinstance(left, str) else (right, left)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()] is other
    return _number(text) is not None and _number(text) == _number(other)


def _number(value: Any) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if _NUMBER.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    number = Decimal(str(value))
    return number if number.is_finite() else None
