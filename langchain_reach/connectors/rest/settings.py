"""The keys of a REST target and its tools."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, WrapValidator, model_validator

from langchain_reach.config.settings import ToolSettings
from langchain_reach.connectors.http.settings import AuthSettings, HeaderName, HttpSettings, Paginate, code_or_mapping


class RestTool(ToolSettings):
    request: str | None = Field(default=None, repr=False)
    body: Any = Field(default=None, alias="json", repr=False)  # a pydantic model has a method named json
    query: dict[str, Any] = Field(default_factory=dict, repr=False)
    form: dict[str, Any] | None = Field(default=None, repr=False)
    headers: dict[HeaderName, Any] = Field(default_factory=dict, repr=False)
    paginate: Paginate | None = None

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.body is not None and self.form is not None:
            raise ValueError("give json or form, not both")
        return self


class RestAuth(AuthSettings):
    may_be_partial: ClassVar[bool] = True


class RestSettings(HttpSettings):
    """`openapi` is a file, a URL or the document itself."""

    openapi: str | Path | dict[str, Any] | None = Field(default=None, repr=False)
    auth: Annotated[RestAuth | None, WrapValidator(code_or_mapping)] = Field(default=None, repr=False)
    tools: dict[str, RestTool] = Field(default_factory=dict)
