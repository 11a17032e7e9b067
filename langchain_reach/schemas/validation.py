"""Checking values against a JSON Schema."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import jsonschema_rs

from langchain_reach.core.errors import ConfigError
from langchain_reach.schemas.dialect import modern
from langchain_reach.schemas.explaining import explain
from langchain_reach.schemas.formats import CHECKS
from langchain_reach.schemas.wording import Problem, field, lines, shorten


def schema_problem(schema: Any) -> str | None:
    """Why this is not a usable JSON Schema, or None if it is."""
    try:
        Validator(schema)
    except ConfigError as error:
        return str(error)
    return None


class Validator:
    """A compiled schema. One that is not usable is a `ConfigError`.

    Args:
        schema: A JSON Schema of any draft. A pattern that cannot be compiled is not checked.
        formats: Whether to check the formats `date`, `date-time`, `time` and `uuid`.
    """

    def __init__(self, schema: Any, *, formats: bool = False) -> None:
        if not isinstance(schema, dict | bool):
            raise ConfigError(f"a schema must be a mapping, not {type(schema).__name__}")
        self._schema = schema
        self._checks = CHECKS if formats else {}
        self._explainers: dict[str, Any] = {}
        try:
            self._compiled = self._compile(modern(schema, self._checks))
        except jsonschema_rs.ValidationError as error:
            where = field(tuple(error.instance_path), "the schema")
            cause = error.message
            if where.endswith(".type") or where == "type":
                cause = f"{error.instance!r} is not one of string, integer, number, boolean, array, object, null"
            raise ConfigError(f"{where}: {shorten(cause, 300)}") from None
        except RecursionError:
            raise ConfigError("the schema is nested too deeply, or holds itself other than by $ref") from None
        except (ValueError, TypeError) as error:
            raise ConfigError(shorten(str(error), 300)) from None

    def problems(self, value: Any) -> list[str]:
        """A line for each field that is wrong, with what is expected; empty when the value is valid."""
        return [] if self.accepts(value) else lines(self.explain(value))

    def accepts(self, value: Any) -> bool:
        """Whether the value is valid."""
        try:
            return self._compiled.is_valid(value)
        except ValueError:
            return False

    def explain(self, value: Any) -> Iterator[Problem]:
        """The path of each field that is wrong, with what is expected."""
        try:
            yield from self._step("#", value)
        except ValueError as error:
            yield (), f"cannot be checked as JSON ({error})"

    def _step(self, reference: str, value: Any) -> Iterator[Problem]:
        if reference not in self._explainers:
            whole = self._stepwise
            part = whole if reference == "#" else {"$ref": reference, "$defs": whole["$defs"]}
            self._explainers[reference] = self._compile(part)
        for error in self._explainers[reference].iter_errors(value):
            yield from explain(error, self._step)

    @cached_property
    def _stepwise(self) -> Any:
        return modern(self._schema, self._checks, stepwise=True)

    def _compile(self, schema: Any) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(schema, formats=self._checks, validate_formats=bool(self._checks))
