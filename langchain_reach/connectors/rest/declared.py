"""A tool that `request` declares, and the request for one of its calls."""

from collections.abc import Collection, Mapping
from typing import Any

from multidict import CIMultiDict

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.escaping import encode_pairs
from langchain_reach.connectors.http.messages import EFFECTS, FORM, JSON, Request
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.templates import HeaderTemplates, checked_references, fill, scope_of
from langchain_reach.connectors.http.urls import Base
from langchain_reach.connectors.rest.line import RequestLine
from langchain_reach.connectors.rest.settings import RestSettings, RestTool
from langchain_reach.core.errors import did_you_mean
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.core.templates import Path, references
from langchain_reach.schemas.encoding import dumps

_WITHOUT_BODY = frozenset({"GET", "HEAD", "DELETE", "OPTIONS"})


class Declared:
    """Does once all that does not depend on a call. Raises `ConfigError`."""

    def __init__(self, target: Target[RestSettings], name: str, tool: RestTool, client: HttpClient) -> None:
        self._target, self._key, self._tool = target, f"tools.{name}", tool
        try:
            self._line = line = RequestLine(tool.request or "")
        except ValueError as error:
            raise target.error(f"{self._key}.request", str(error)) from None
        self.paginate = tool.paginate
        self.headers = HeaderTemplates(target, f"{self._key}.headers", tool.headers)
        self._query = {**line.query, **tool.query}
        self._body = tool.body if tool.form is None else tool.form
        self._rest_in_query = line.method in _WITHOUT_BODY
        schema = tool.declared_schema() or {"type": "object", "properties": {}}
        declared = _property_names(schema)

        paths = self._check_references({*target.bound, *declared, *tool.bind, *target.settings.bind})
        self._of_caller = tuple(path for path in paths if path[0] == "caller")
        self._used = frozenset(path[1] for path in (*paths, *client.headers.paths) if path[0] == "args")
        rest = declared - self._used
        # An object is still expected when all of its optional members are absent.
        if self._body is None and rest and not self._rest_in_query:
            self._body = {}
        self._check_rest(rest)
        self._check_query(rest, client)
        check_paging(target, self._key, tool, line.method)
        hide_fixed_secrets(target, self._query)
        description = tool.description or f"{line.method} {line.path}"
        self.operation = Operation(name, description, schema, EFFECTS[line.method], detail=self, takes_any=True)

    def _check_references(self, known: Collection[str]) -> list[Path]:
        line, tool, found = self._line, self._tool, list[Path]()
        in_path = [f"{{{{{'.'.join(path)}}}}}" for path in line.paths]
        checked_references(self._target, f"{self._key}.request", in_path)
        templates = {"request": line.query, "query": tool.query, "json": tool.body, "form": tool.form}
        for key, template in {**templates, "headers": tool.headers}.items():
            paths = checked_references(self._target, f"{self._key}.{key}", template)
            for path in (*line.paths, *paths) if key == "request" else paths:
                if path[0] == "args" and path[1] not in known:
                    problem = f"{path[1]!r} is in neither args nor bind.{did_you_mean(path[1], known)}"
                    raise self._target.error(f"{self._key}.{key}", problem)
                found.append(path)
        return found

    def _check_rest(self, rest: set[str]) -> None:
        fixed = self._query if self._rest_in_query else self._body
        if isinstance(fixed, dict) and (clashes := sorted(rest & fixed.keys())):
            problem = f"{clashes[0]!r} would never be sent, as a template sets that name without using the argument"
            raise self._target.error(f"{self._key}.args", problem)

    def _check_query(self, rest: set[str], client: HttpClient) -> None:
        """The query that the endpoint and `auth` set has the last word, so an argument there would be lost."""
        settings, free = self._target.settings, rest if self._rest_in_query else set()
        clashes = {name for endpoint in settings.endpoint for name in client.base(endpoint).names} & free
        if isinstance(settings.auth, AuthSettings):
            clashes |= {name for name in (*free, *self._query) if name == settings.auth.query}
        if clashes:
            problem = f"{min(clashes)!r} would never be sent, as the target's endpoint or auth sets it in the query"
            raise self._target.error(self._key, problem)

    def build(self, attempt: Attempt, base: Base) -> Request:
        scope = scope_of(attempt, self._of_caller)
        rest = {name: value for name, value in attempt.args.items() if name not in self._used}
        query = fill(self._query, scope) if self._query else {}
        body = None if self._body is None else fill({"": self._body}, scope).get("")
        if rest:
            bound = {name: rest[name] for name in attempt.spec.policy.bind if name in rest}
            if self._rest_in_query or not isinstance(body, dict | None):
                query = {**{name: rest[name] for name in rest if name not in base.names}, **query, **bound}
            else:
                body = {**rest, **(body or {}), **bound}
        url = base.at(self._line.fill(scope), encode_pairs(query) if query else "")
        headers = self.headers.render(attempt)
        return Request(self._line.method, url, headers, None if body is None else self._encode(body, headers))

    def _encode(self, body: Any, headers: CIMultiDict[str]) -> bytes:
        is_json = self._tool.form is None
        if not any(name.lower() == "content-type" for name in self._target.settings.headers) or not is_json:
            headers.setdefault("Content-Type", JSON if is_json else FORM)
        return (dumps(body) if is_json else encode_pairs(body)).encode()


def check_paging(target: Target[RestSettings], key: str, tool: RestTool, method: str) -> None:
    if tool.paginate and (tool.effect or target.settings.effect or EFFECTS[method]) != "read":
        raise target.error(f"{key}.paginate", "only a read is paged. If this is one, add `effect: read`.")


def hide_fixed_secrets(target: Target[RestSettings], query: Mapping[str, Any]) -> None:
    for parameter, value in query.items():
        if is_secret_name(parameter) and isinstance(value, str) and not any(references(value)):
            target.secrets.add(value)


def _property_names(schema: Any) -> set[str]:
    """The arguments that a schema lists, also in its branches and behind a reference at its root."""
    names: set[str] = set()
    waiting, seen = [schema], set()
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part.get("properties"), dict):
            names.update(part["properties"])
        for keyword in ("allOf", "anyOf", "oneOf"):
            waiting += part[keyword] if isinstance(part.get(keyword), list) else ()
        if isinstance(part.get("$ref"), str):
            found = schema
            for step in part["$ref"].split("/")[1:]:
                found = found.get(step) if isinstance(found, dict) else None
            waiting.append(found)
    return names
