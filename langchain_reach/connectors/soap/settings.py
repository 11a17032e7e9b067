"""The keys of a SOAP target."""

from pathlib import Path

from pydantic import Field

from langchain_reach.config.settings import ToolSettings
from langchain_reach.connectors.http.settings import HttpSettings
from langchain_reach.core.model import Model


class UserToken(Model):
    """A WS-Security user token. With `digest`, a salted hash is sent in place of the password."""

    username: str = Field(min_length=1, repr=False)
    password: str = Field(min_length=1, repr=False)
    digest: bool = False


class SoapSettings(HttpSettings):
    wsdl: str | Path = Field(repr=False)
    port: str | None = None
    wsse: UserToken | None = None
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
