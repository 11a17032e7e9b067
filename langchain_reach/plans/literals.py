"""Checking the parts of a step's arguments that are known before anything has run."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from langchain_reach.core.errors import ErrorKind, ToolFailure, did_you_mean
from langchain_reach.core.limits import Limits
from langchain_reach.core.spec import ToolSpec
from langchain_reach.core.templates import Unresolved, lookup, references
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.wording import Problem, field


class _Refused(ToolFailure):
    def __init__(self, problems: Iterable[Problem]) -> None:
        super().__init__(ErrorKind.INVALID_ARGUMENTS, "")
        self.problems = list(problems)


class Literals(Arguments):
    """The check that a call's arguments get, less what it says of values that are still references."""

    def problems(self, args: dict[str, Any]) -> list[str]:
        try:
            self.check(args)
        except _Refused as refused:
            found = refused.problems
        else:
            return []
        shape = self._shape
        real = {name: [name] if name in shape.properties else shape.spelt_like(name) for name in args}
        known = {names[0] if names else name: args[name] for name, names in real.items()}
        unknown = [] if shape.open or shape.patterns else [name for name, names in real.items() if not names]
        return [
            *(f"there is no argument {name!r}.{did_you_mean(name, shape.properties)}" for name in unknown),
            *(
                f"{field(path, 'arguments')}: {text}"
                for path, text in found
                if not (path and path[0] in unknown) and not _is_open(known, path)
            ),
        ]

    def _failure(self, problems: Iterable[Problem]) -> ToolFailure:
        return _Refused(problems)


def _is_open(args: dict[str, Any], path: tuple[Any, ...]) -> bool:
    try:
        return any(references(lookup(tuple(map(str, path)), args)))
    except Unresolved:
        return False


_compiled: WeakKeyDictionary[ToolSpec, Literals] = WeakKeyDictionary()


def literals_of(spec: ToolSpec, limits: Limits) -> Literals:
    if spec not in _compiled:
        _compiled[spec] = Literals(spec.input_schema, limits)
    return _compiled[spec]
