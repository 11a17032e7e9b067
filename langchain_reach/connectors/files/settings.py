"""The keys of a files target."""

import codecs
from typing import Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from langchain_reach.config.settings import TargetSettings, ToolSettings


class FilesSettings(TargetSettings):
    encoding: str = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    max_rows: PositiveInt = 10_000
    memory_mb: int = Field(default=250, ge=100)
    disk_mb: PositiveInt = 10_000
    access_key_id: str | None = Field(default=None, repr=False)
    secret_access_key: str | None = Field(default=None, repr=False)
    session_token: str | None = Field(default=None, repr=False)
    region: str | None = None
    s3_url: str | None = Field(default=None, repr=False)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError("is not a text encoding; examples are utf-8, gbk, cp1252 and shift_jis") from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _whole_key(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key) or (self.session_token and not self.access_key_id):
            raise ValueError("give both access_key_id and secret_access_key, or neither")
        return self
