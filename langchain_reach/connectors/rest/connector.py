"""The connector for `protocol: rest`."""

from typing import Protocol

from langchain_reach.config.errors import validated
from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.connector import HttpConnector
from langchain_reach.connectors.http.messages import Request
from langchain_reach.connectors.http.settings import AuthSettings, Paginate
from langchain_reach.connectors.http.urls import Base
from langchain_reach.connectors.rest.declared import Declared
from langchain_reach.connectors.rest.described import Described
from langchain_reach.connectors.rest.settings import RestSettings
from langchain_reach.core.result import Reply


class RequestBuilder(Protocol):
    """The `detail` of a REST operation."""

    paginate: Paginate | None

    def build(self, attempt: Attempt, base: Base) -> Request:
        """The request, without the target's headers and credentials. Raises `ToolFailure`."""


class RestConnector(HttpConnector[RestSettings]):
    settings_type = RestSettings
    sends_idempotency_key = True

    def __init__(self, target: Target[RestSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        if settings.openapi is None:
            if not settings.endpoint:
                raise target.error("endpoint", "is required: the URL that the tools' paths start from")
            if isinstance(settings.auth, AuthSettings):  # there is no document to complete it
                validated(AuthSettings, settings.auth.model_dump(exclude_unset=True), f"{target.origin}.auth")
        self._declared = [
            Declared(target, name, tool, self._client)
            for name, tool in settings.tools.items()
            if tool.request is not None or settings.openapi is None
        ]
        self.per_caller |= any(tool.headers.per_caller for tool in self._declared)
        self._described = None if settings.openapi is None else Described(target, self._client)
        self.lists_offline = not (self._described and self._described.url)

    @property
    def endpoints(self) -> tuple[str, ...]:
        return self._described.endpoints if self._described else super().endpoints

    def operations(self) -> list[Operation]:
        self._client.check_files()
        imported = self._described.tools() if self._described else []
        self.per_caller |= self._client.per_caller or any(tool.per_caller for tool in imported)
        return [tool.operation for tool in imported] + [tool.operation for tool in self._declared]

    async def send(self, attempt: Attempt) -> Reply:
        builder: RequestBuilder = attempt.operation.detail
        request = builder.build(attempt, self._client.base(attempt.endpoint))
        return await self._client.call(attempt, request, builder.paginate)
