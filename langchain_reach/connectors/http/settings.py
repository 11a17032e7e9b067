"""The keys that every target over HTTP has."""

import os
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, WrapValidator, model_validator

from langchain_reach.config.settings import TargetSettings
from langchain_reach.core.model import Model
from langchain_reach.core.policy import Expression

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")

# What each type of auth needs, and what else it takes.
_AUTH_KEYS = {
    "api_key": (("value",), ("header", "query")),
    "bearer": (("token",), ()),
    "basic": (("username",), ("password",)),
    "oauth2": (
        ("token_endpoint", "client_id"),
        ("client_secret", "refresh_token", "refresh_token_file", "scope", "client_auth", "params"),
    ),
}


def _header_name(name: str) -> str:
    if not HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name has only letters, digits and dashes, with no colon or space")
    if name.lower() in {"content-length", "transfer-encoding"}:
        raise ValueError(f"{name} follows from the body and cannot be set")
    return name


HeaderName = Annotated[str, AfterValidator(_header_name)]
FileName = Annotated[str, BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name)]


class AuthSettings(Model):
    """Credentials, as a mapping declares them."""

    #: Whether an API's description may yet say where the key goes, or where tokens come from.
    may_be_partial: ClassVar[bool] = False

    type: Literal["api_key", "bearer", "basic", "oauth2"]
    header: HeaderName | None = None
    query: str | None = None
    value: str = Field(default="", repr=False)
    token: str = Field(default="", repr=False)
    username: str = Field(default="", repr=False)
    password: str = Field(default="", repr=False)
    token_endpoint: str = Field(default="", repr=False)
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    refresh_token: str = Field(default="", repr=False)
    refresh_token_file: FileName = ""
    scope: str | list[str] = ""
    client_auth: Literal["basic", "body"] = "basic"
    params: dict[str, str] = Field(default_factory=dict, repr=False)

    @property
    def refreshes(self) -> bool:
        return bool(self.refresh_token or self.refresh_token_file)

    @property
    def is_partial(self) -> bool:
        if self.type == "api_key":
            return self.header is None and self.query is None
        return self.type == "oauth2" and "token_endpoint" not in self.model_fields_set

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        needed, optional = _AUTH_KEYS[self.type]
        if foreign := sorted(self.model_fields_set - {"type", *needed, *optional}):
            raise ValueError(f"{self.type} takes {', '.join(needed + optional)}, not {', '.join(foreign)}")
        waits = self.may_be_partial and self.is_partial
        given = [key for key in needed if not (waits and key == "token_endpoint")]
        if missing := [key for key in given if not getattr(self, key).strip()]:
            raise ValueError(f"{self.type} needs {' and '.join(missing)}, which is missing or empty")
        if self.type == "api_key" and bool(self.header) == bool(self.query) and not waits:
            raise ValueError("api_key needs either header or query, to name where the key goes")
        if self.type == "oauth2" and not (self.client_secret or self.refreshes):
            raise ValueError("oauth2 needs client_secret, refresh_token or refresh_token_file")
        if self.refresh_token and self.refresh_token_file:
            raise ValueError("give refresh_token or refresh_token_file, not both")
        return self


def is_flow(auth: object) -> bool:
    """Whether this is an `Auth` of httpx or httpx2, neither of which need be imported to tell."""
    return hasattr(auth, "async_auth_flow") and not isinstance(auth, type)


def code_or_mapping(value: Any, validate: Any) -> Any:
    return value if is_flow(value) or callable(value) else validate(value)


class TlsSettings(Model):
    """Files in PEM form. `ca` replaces the usual authorities, and `key` may be inside `cert`."""

    ca: Annotated[FileName, Field(min_length=1)] | None = None
    cert: FileName | None = None
    key: FileName | None = None
    password: str = Field(default="", repr=False)

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key and not self.cert:
            raise ValueError("key needs cert")
        return self


class Paginate(Model):
    """How to get from one page to the next. With none of `next`, `page` and `offset`, by the `Link` header."""

    items: Expression = "@"
    next: Expression | None = None
    param: str | None = None
    page: str | None = None
    offset: str | None = None
    start: NonNegativeInt | None = None
    more: Expression | None = None
    send_in: Literal["query", "body"] | None = None
    max_pages: PositiveInt = 10

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.next, self.page, self.offset)) > 1:
            raise ValueError("give only one of next, page and offset")
        if self.param and not self.next:
            raise ValueError("param needs next, to say where the cursor is. For numbers, use page or offset")
        if self.start is not None and not (self.page or self.offset):
            raise ValueError("start needs page or offset")
        return self


class HttpSettings(TargetSettings):
    """`auth` may also hold an `httpx.Auth`, or a function of the caller."""

    headers: dict[HeaderName, Any] = Field(default_factory=dict, repr=False)
    auth: Annotated[AuthSettings | None, WrapValidator(code_or_mapping)] = Field(default=None, repr=False)
    tls: TlsSettings | None = None
