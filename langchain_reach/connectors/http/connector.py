"""What the connectors that send every request through an `HttpClient` have in common."""

from typing import TypeVar

from langchain_reach.connectors.base import Connector, Target
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.settings import HttpSettings

S = TypeVar("S", bound=HttpSettings)


class HttpConnector(Connector[S]):
    def __init__(self, target: Target[S]) -> None:
        super().__init__(target)
        self._client = HttpClient(target)
        self.per_caller = self._client.per_caller

    async def get_ready(self, endpoint: str | None) -> None:
        await self._client.get_ready(endpoint)

    async def probe(self, endpoint: str | None) -> None:
        await self._client.probe(endpoint)

    async def aclose(self) -> None:
        await self._client.aclose()
