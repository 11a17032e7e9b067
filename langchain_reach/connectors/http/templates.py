"""The templates of a request, checked once and filled for each call."""

from collections.abc import Mapping
from typing import Any

from multidict import CIMultiDict

from langchain_reach.connectors.base import Attempt, Target
from langchain_reach.connectors.http.callers import FORMS, caller_scope, is_caller_reference
from langchain_reach.connectors.http.credentials import secrets_in
from langchain_reach.connectors.http.escaping import header_value, spell
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.core.templates import Path, Unresolved, lookup, references, render


def checked_references(target: Target[Any], key: str, template: Any) -> tuple[Path, ...]:
    """The references of a template. Raises `ConfigError` for one that is to neither an argument nor the caller."""
    paths = tuple(references(template))
    for path in paths:
        if not (is_caller_reference(path) or (path[0] == "args" and len(path) > 1)):
            raise target.error(key, f"{{{{{'.'.join(path)}}}}} must be {{{{args.NAME}}}}, {FORMS}")
    return paths


def scope_of(attempt: Attempt, of_caller: tuple[Path, ...]) -> dict[str, Any]:
    """What templates read, given their references to the caller."""
    if not of_caller:
        return {"args": attempt.args}
    scope = caller_scope(attempt.call.caller, of_caller)
    for path in of_caller:
        if is_secret_name(path[-1]):
            attempt.hide(spell(lookup(path, scope)))
    return {"args": attempt.args, **scope}


class _Null(Unresolved):
    def __init__(self) -> None:
        super().__init__(("args",), 0, None)


def _inside_text(value: Any) -> str:
    if value is None:
        raise _Null  # models pass null for an optional argument, and `status:null` is not what they mean
    return spell(value)


def fill(template: Mapping[str, Any], scope: Mapping[str, Any]) -> dict[str, Any]:
    """A template's members, without those that refer to an absent argument."""
    filled: dict[str, Any] = render(template, scope, _inside_text, lambda error: error.path[0] == "args")
    return filled


class HeaderTemplates:
    """The `headers` of a target or a tool.

    Attributes:
        paths: Their references.
        per_caller: Whether one of them carries a caller's own credential.
    """

    def __init__(self, target: Target[Any], key: str, headers: Mapping[str, Any]) -> None:
        self.paths = checked_references(target, key, headers)
        self._of_caller = tuple(path for path in self.paths if path[0] == "caller")
        self._templates = {name: value for name, value in headers.items() if any(references(value))}
        self._secret = {
            name
            for name, value in self._templates.items()
            if is_secret_name(name) and any(path[:2] == ("caller", "values") for path in references(value))
        }
        self.per_caller = bool(self._secret) or any(is_secret_name(path[-1]) for path in self._of_caller)
        self.fixed: CIMultiDict[str] = CIMultiDict()
        for name, value in headers.items():
            if name not in self._templates and value is not None:
                try:
                    self.fixed[name] = header_value(name, spell(value).strip())
                except ToolFailure as failure:
                    raise target.error(key, failure.message) from None
                for secret in secrets_in(self.fixed[name]) if is_secret_name(name) else ():
                    target.secrets.add(secret)

    def render(self, attempt: Attempt) -> CIMultiDict[str]:
        headers = self.fixed.copy()
        if self._templates:
            for name, value in fill(self._templates, scope_of(attempt, self._of_caller)).items():
                if value is not None:
                    headers[name] = header_value(name, value)
                    for secret in secrets_in(headers[name]) if name in self._secret else ():
                        attempt.hide(secret)
        return headers
