"""A target whose tools are all mocked or replayed. It is never contacted, not even to list or probe it."""

from typing import Any

from langchain_reach.connectors.base import Attempt, Connector, Operation
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply

_ANYTHING = {"type": "object", "additionalProperties": True}


class Offline(Connector[Any]):
    """Lists tools from a local declaration, else from the recording, else from the entries under `tools`."""

    def __init__(self, real: Connector[Any], recorded: list[Operation] | None) -> None:
        super().__init__(real.target)
        self._real, self._recorded = real, recorded
        self.sends_idempotency_key = real.sends_idempotency_key  # type: ignore[misc]
        self.per_caller = real.per_caller

    def operations(self) -> list[Operation]:
        if self._real.lists_offline:
            return self._real.operations()
        if self._recorded is not None:
            return self._recorded
        prefix = self.target.settings.prefix
        return [
            Operation(name.removeprefix(prefix), "", _ANYTHING, takes_any=True) for name in self.target.settings.tools
        ]

    async def send(self, attempt: Attempt) -> Reply:
        raise ToolFailure(ErrorKind.TOOL_ERROR, f"{self.target.name} is mocked or replayed, so nothing was sent.")
