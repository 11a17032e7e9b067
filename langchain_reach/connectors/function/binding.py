"""What the function connector needs of a function or a tool."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from langchain_reach.connectors.base import Attempt
from langchain_reach.connectors.function.returns import as_reply
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply

Work = tuple[Callable[[], Any], bool]  # what to call, and whether it is async


class Binding(ABC):
    """`origin` tells a function that is declared again, as in a notebook, from another of the same name."""

    origin: tuple[str, str] = ("", "")
    source: Any = None

    def is_twin(self, other: "Binding") -> bool:
        """One piece of code over other data, as a method of two objects is. A cell that runs again makes new code."""
        code = _code_of(self.source)
        return code is not None and code is _code_of(other.source) and self.source != other.source

    @abstractmethod
    def prepare(self, attempt: Attempt) -> Work:
        """Turn the arguments into a call, without making it."""

    def reply(self, attempt: Attempt, value: Any) -> Reply:
        return as_reply(value, attempt.call.call_id)

    def explain(self, error: Exception) -> str | None:
        """The tool's own words for an exception, if it has any."""
        return None


def origin_of(thing: object) -> tuple[str, str]:
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return str(getattr(named, "__module__", "")), str(getattr(named, "__qualname__", ""))


def _code_of(function: Any) -> object:
    function = inspect.unwrap(getattr(function, "func", function))
    return getattr(function if inspect.isroutine(function) else type(function).__call__, "__code__", None)


def is_async(function: Callable[..., Any]) -> bool:
    call = function if inspect.isroutine(function) or hasattr(function, "func") else type(function).__call__
    return inspect.iscoroutinefunction(call) or inspect.isasyncgenfunction(call)


def refusal(error: Any) -> ToolFailure:
    """The failure for arguments that a function's own pydantic types refuse."""
    problems = [f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()[:10]]
    return ToolFailure(ErrorKind.INVALID_ARGUMENTS, "; ".join(problems))


def own_copy(data: Any) -> Any:
    """Arguments that a function may change without changing a retry, or any record of them."""
    if isinstance(data, dict):
        return {key: own_copy(member) for key, member in data.items()}
    return [own_copy(member) for member in data] if isinstance(data, list) else data
