"""Checking a call's arguments, and repairing those that have only one reading."""

from collections.abc import Iterable, Iterator
from typing import Any

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.schemas.intake import Refusal, take
from langchain_reach.schemas.repair import Repair
from langchain_reach.schemas.shapes import shape_of
from langchain_reach.schemas.validation import Validator
from langchain_reach.schemas.wording import Problem, field, lines

_CONTAINERS = frozenset({dict, list})


class Arguments:
    """One tool's input schema, compiled."""

    def __init__(self, schema: Any, limits: Limits) -> None:
        self._validator = Validator(schema, formats=True)
        self._shape = shape_of(schema)
        self._names = frozenset(self._shape.properties)
        self._limits = limits

    def check(self, args: object) -> tuple[dict[str, Any], list[str]]:
        """The arguments under their real names, and a line for each repair.

        The input is never changed, but the result may be the input, or share parts with it.

        Raises:
            ToolFailure: `invalid_arguments`, naming each bad field and what is expected.
        """
        try:
            return self._check(args)
        except Refusal as refusal:
            raise self._failure([(refusal.path, refusal.text)]) from None
        except RecursionError:
            raise self._failure([((), "nested too deeply")]) from None

    def _check(self, args: object) -> tuple[dict[str, Any], list[str]]:
        data, repairs = take(args, self._limits)
        flat = self._names.issuperset(data) and _CONTAINERS.isdisjoint(map(type, data.values()))
        if flat and self._validator.accepts(data):
            return data, repairs
        # Values are looked at only once the names have proved not to be enough, so valid ones never change.
        for values in (True,) if flat else (False, True):
            repair = Repair(values=values, depth=self._limits.argument_depth)
            mended = repair.mend(self._shape, data)
            if values:  # JSON that was inside a string has not been measured yet
                mended, _ = take(mended, self._limits)
            if not repair.refusals and self._validator.accepts(mended):
                return mended, repairs + [f"{field(path)}: {how}" for path, how in repair.repairs]
        raise self._failure(self._problems(repair, mended))

    def _problems(self, repair: Repair, data: dict[str, Any]) -> Iterator[Problem]:
        yield from repair.refusals.items()
        for path, text in self._validator.explain(data):
            if path not in repair.refusals:
                yield path, f"{text} ({repair.doubts[path]})" if path in repair.doubts else text

    def _failure(self, problems: Iterable[Problem]) -> ToolFailure:
        aliases: dict[Any, str] = self._shape.aliases
        known = (((aliases.get(path[0], path[0]), *path[1:]) if path else path, text) for path, text in problems)
        listed = "".join(f"\n- {line}" for line in lines(known, "arguments"))
        return ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"The arguments are not valid:{listed}")
