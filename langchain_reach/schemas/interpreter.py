"""The JMESPath interpreter, with exact numbers and a bound on its work."""

import re
from decimal import Context, Decimal, Inexact, InvalidOperation, Overflow
from functools import reduce
from typing import Any

from jmespath.exceptions import JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from langchain_reach.core.numbers import narrowed
from langchain_reach.schemas.encoding import as_text
from langchain_reach.schemas.sketch import CHARS_A_UNIT, weight

# An expression may take this many steps, and so many more for each unit of the data's weight.
_FREE_STEPS = 200_000
_STEPS_A_UNIT = 24
_MOST_DIGITS = 1000
_EXACT = Context(prec=_MOST_DIGITS, Emax=_MOST_DIGITS, traps=[Inexact, InvalidOperation, Overflow])
_QUOTIENT = Context(prec=34)
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_NUMBERS = (int, float, Decimal)
_READ_NOTHING = frozenset({"length", "type", "not_null", "to_array"})
_READ_ONE_LEVEL = frozenset({"keys", "values", "merge", "reverse", "map"})


def _exact(number: Any) -> Any:
    """A float as the number that was written: 0.1, and not the binary fraction nearest to it."""
    return Decimal(repr(number)) if type(number) is float else number


def _total(numbers: list[Any]) -> Any:
    if all(type(number) is int for number in numbers):
        return sum(numbers)
    return reduce(_EXACT.add, map(_exact, numbers), Decimal(0))


def _equal(left: Any, right: Any) -> bool:
    kind = type(left)
    if kind is not type(right):
        return kind in _NUMBERS and type(right) in _NUMBERS and _exact(left) == _exact(right)
    if kind is list:
        return len(left) == len(right) and all(map(_equal, left, right))
    if kind is dict:
        return left.keys() == right.keys() and all(_equal(item, right[key]) for key, item in left.items())
    return bool(left == right)


class _Functions(Functions):
    def _get_allowed_pytypes(self, types: list[str]) -> Any:
        allowed, within = super()._get_allowed_pytypes(types)  # type: ignore[misc]
        return [*allowed, "Decimal"] if "float" in allowed else allowed, [
            (*names, "Decimal") if "float" in names else names for names in within
        ]

    def _convert_to_jmespath_type(self, name: str) -> Any:
        return super()._convert_to_jmespath_type("float" if name == "Decimal" else name)  # type: ignore[misc]

    @signature({"types": ["array-number"]})
    def _func_sum(self, numbers: list[Any]) -> Any:
        total = _total(numbers)
        return total if type(total) is int or Decimal in map(type, numbers) else narrowed(total)

    @signature({"types": ["array-number"]})
    def _func_avg(self, numbers: list[Any]) -> Any:
        if not numbers:
            return None
        mean = _QUOTIENT.divide(_total(numbers), len(numbers))
        return mean if Decimal in map(type, numbers) or not -(2**53) < mean < 2**53 else float(mean)

    @signature({"types": ["number"]})
    def _func_abs(self, number: Any) -> Any:
        return number.copy_abs() if type(number) is Decimal else abs(number)

    @signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        if type(value) is not str:
            return value if type(value) in _NUMBERS else None
        text = value.strip()
        if not _NUMBER.fullmatch(text):
            return None
        return int(text) if text.lstrip("+-").isdigit() else narrowed(text)

    @signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return as_text(value)

    @signature({"types": []})
    def _func_type(self, value: Any) -> Any:
        return self._convert_to_jmespath_type(type(value).__name__)

    @signature({"types": ["array", "string"]}, {"types": []})
    def _func_contains(self, subject: Any, sought: Any) -> bool:
        if type(subject) is str and type(sought) is not str:
            raise JMESPathTypeError("contains", sought, self._func_type(sought), ["string"])
        return sought in subject if type(sought) is str else any(_equal(item, sought) for item in subject)


_FUNCTIONS = _Functions()
_OPTIONS = Options(custom_functions=_FUNCTIONS)


class Interpreter(TreeInterpreter):
    """One evaluation. `[@,@]` doubles a value at no cost, so whatever reads or copies one pays for its size first."""

    def __init__(self, data: Any) -> None:
        super().__init__(_OPTIONS)
        self._data = data
        self._weighed = 0
        self._steps = _FREE_STEPS

    def spend(self, steps: int) -> None:
        self._steps -= steps
        while self._steps < 0:
            self._earn()

    def _earn(self) -> None:
        """Weighs more of the data. Most expressions need the steps of only a small part of it, or of none."""
        weighed = weight(self._data, 2 * self._weighed + 1000)
        if weighed <= self._weighed:
            raise ValueError("it takes too much work or makes too large a result. Ask for less, or in a simpler way")
        self._steps += _STEPS_A_UNIT * (weighed - self._weighed)
        self._weighed = weighed

    def spend_on(self, value: Any, times: int = 1) -> None:
        """Pays for reading all of a value."""
        while (steps := times * weight(value, self._steps // times)) > self._steps:
            self._earn()
        self._steps -= steps

    def visit(self, node: Any, value: Any) -> Any:
        self._steps -= 1
        if self._steps < 0:
            self._earn()
        return _VISITS[node["type"]](self, node, value)

    def visit_flatten(self, node: Any, value: Any) -> Any:
        items = self.visit(node["children"][0], value)
        if type(items) is not list:
            return None
        self.spend(len(items) + sum(len(item) for item in items if type(item) is list))
        return [inner for item in items for inner in (item if type(item) is list else (item,))]

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = self.visit(node["children"][0], value), self.visit(node["children"][1], value)
        kind, test = type(left), node["value"]
        if kind is type(right) and (kind is list or kind is dict or (kind is str and len(right) > 100)):
            self.spend_on(right)
        if test in ("eq", "ne"):
            return _equal(left, right) is (test == "eq")
        if kind is not type(right):
            left, right = _exact(left), _exact(right)
        if not (type(left) in (str, *_NUMBERS) and type(right) in (str, *_NUMBERS)):
            return None
        if (kind is str) is not (type(right) is str):
            raise ValueError("it compares text with a number. Use to_number() on the text, or write the number as `5`")
        return self.COMPARATOR_FUNC[test](left, right)

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        name = node["value"]
        arguments = [self.visit(child, value) for child in node["children"]]
        self.spend(4)
        if name in _READ_ONE_LEVEL:
            self.spend(sum(len(argument) for argument in arguments if isinstance(argument, list | dict | str)))
        elif name not in _READ_NOTHING:
            self.spend_on(arguments)
        match name, arguments:
            case "join", [str(separator), list(parts)]:
                self.spend(len(separator) * len(parts) // CHARS_A_UNIT)
            case "ceil" | "floor", [Decimal() as number] if number.adjusted() > _MOST_DIGITS:
                raise Overflow
            case "merge", _ if wrong := [argument for argument in arguments if type(argument) is not dict]:
                arguments = wrong  # The library checks only the first.
        return _FUNCTIONS.call_function(name, arguments)


_VISITS = {name[6:]: getattr(Interpreter, name) for name in dir(Interpreter) if name.startswith("visit_")}
