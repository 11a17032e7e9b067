"""From a target's `auth` to the credentials of one call."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.callers import FORMS, caller_scope, is_caller_reference
from langchain_reach.connectors.http.credentials import Auth, Fixed
from langchain_reach.connectors.http.escaping import spell
from langchain_reach.connectors.http.flows import Flow, auth_failure
from langchain_reach.connectors.http.messages import Request, Response, Send, Trip
from langchain_reach.connectors.http.oauth2 import Grants, OAuth2
from langchain_reach.connectors.http.settings import AuthSettings, is_flow
from langchain_reach.connectors.http.urls import web_url
from langchain_reach.connectors.paths import path_of
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.core.templates import references, render
from langchain_reach.runtime.signals import is_graph_signal
from langchain_reach.runtime.threads import in_thread

_SECRET_KEYS = ("value", "token", "password", "client_secret", "refresh_token")
_LITERAL_KEYS = ("header", "query", "token_endpoint", "refresh_token_file")


def _declared(target: Target[Any], settings: AuthSettings, grants: Grants) -> Fixed | OAuth2:
    if name := settings.refresh_token_file:
        settings = settings.model_copy(update={"refresh_token_file": str(path_of(target, name))})
    return grants.of(settings) if settings.type == "oauth2" else Fixed(settings)


class PerCaller:
    """Credentials that a function finds for each caller, on each request."""

    def __init__(self, target: Target[Any], find: Callable[[Caller], Any], may_block: bool) -> None:
        self._target, self._find, self._may_block, self._grants = target, find, may_block, Grants()

    async def send(self, request: Request, trip: Trip, send: Send) -> Response:
        caller = trip.caller
        if caller is None:
            raise ToolFailure(ErrorKind.DENIED, "This tool uses each caller's own credentials, and the call has none.")
        try:
            found = await in_thread(self._find, caller) if self._may_block else self._find(caller)
            auth = self._read(await found if inspect.isawaitable(found) else found, trip)
        except Exception as error:
            if is_graph_signal(error):
                raise  # an interrupt, perhaps to ask the user to log in
            raise auth_failure(error) from None
        return await auth.send(request, trip, send)

    def _read(self, found: Any, trip: Trip) -> Auth:
        if found is None:
            raise ToolFailure(ErrorKind.DENIED, "This caller has no credentials for this tool.")
        if is_flow(found):
            return Flow(found)
        if not isinstance(found, Mapping):
            raise TypeError(f"expected an httpx.Auth or an auth mapping, not {type(found).__name__}")
        try:
            auth = _declared(self._target, AuthSettings.model_validate(found), self._grants)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc'])) or 'auth'}: {item['msg']}" for item in error.errors())
            raise ValueError("; ".join(problems)) from None
        trip.hide(*auth.secrets)
        return auth


def build_auth(target: Target[Any]) -> Auth | None:
    """Check a target's `auth`, and register its lasting secrets. Raises `ConfigError`."""
    given = target.settings.auth
    if given is None:
        return None
    if is_flow(given):
        return Flow(given)
    if not isinstance(given, AuthSettings):
        return PerCaller(target, given, may_block=not inspect.iscoroutinefunction(given))
    keys = given.model_dump(exclude_unset=True)
    _check(target, keys)
    named = [(key, keys.get(key, "")) for key in _SECRET_KEYS]
    for _, value in named + [pair for pair in given.params.items() if is_secret_name(pair[0])]:
        if not any(references(value)):
            target.secrets.add(value.strip())
    if given.is_partial:
        return None  # until the API's description is read
    if needed := tuple(references(keys)):
        return PerCaller(target, lambda caller: _fill(keys, caller_scope(caller, needed)), may_block=False)
    try:
        auth = _declared(target, given, Grants())
    except ToolFailure as failure:
        raise target.error("auth", failure.message) from None
    for secret in auth.secrets:
        target.secrets.add(secret)
    return auth


def _fill(keys: dict[str, Any], scope: dict[str, Any]) -> dict[str, Any]:
    filled = render(keys, scope, spell)
    return {key: spell(value) if isinstance(keys[key], str) else value for key, value in filled.items()}


def _check(target: Target[Any], keys: dict[str, Any]) -> None:
    for key, value in keys.items():
        for path in references(value):
            if key in _LITERAL_KEYS:
                raise target.error(f"auth.{key}", "takes no {{…}} reference. Use an auth function instead.")
            if not is_caller_reference(path):
                raise target.error(f"auth.{key}", f"a reference here must be {FORMS}")
    if "token_endpoint" in keys:
        target.secrets.add_url(keys["token_endpoint"])
        try:
            web_url(keys["token_endpoint"])
        except ValueError as error:
            raise target.error("auth.token_endpoint", str(error)) from None
