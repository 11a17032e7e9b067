"""A target, or one function, while it is in use."""

from typing import Any
from weakref import WeakValueDictionary

from langchain_reach.connectors.base import Connector, Operation
from langchain_reach.core.call import Call
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import ToolFailure
from langchain_reach.pipeline.traffic.budget import Budget
from langchain_reach.pipeline.traffic.endpoints import endpoints_of
from langchain_reach.pipeline.traffic.lines import Line
from langchain_reach.pipeline.traffic.probes import Probes


class System:
    """A connector with the state that its tools share.

    Attributes:
        key: Tells it from every other system, where functions all have one target name.
        declaration: What it was made from. A reload that finds the same keeps the system, and so its connections.
        problem: Why its operations could not be listed, if so.
    """

    def __init__(self, key: str, connector: Connector[Any], clock: Clock, declaration: object = None) -> None:
        self.key = key
        self.connector = connector
        self.declaration = declaration
        self.budget = Budget()
        self.operations: list[Operation] = []
        self.problem: str | None = None
        self.in_flight: set[Call] = set()
        # A function's key holds its module, which is `__main__` in one worker and not in the next.
        target = connector.target
        self._account = key if self.declared_as_target else "/".join((target.name, *target.settings.tools))
        self._lines: WeakValueDictionary[tuple[str, ...], Line] = WeakValueDictionary()
        self._addresses: tuple[str, ...] = target.settings.endpoint
        self.endpoints = endpoints_of(self._addresses)
        self.probes = Probes(connector, self.endpoints, clock)

    @property
    def declared_as_target(self) -> bool:
        return self.key == self.connector.target.name

    def discover(self) -> list[Operation]:
        """Ask what it offers. If it cannot be reached, that is noted and its last answer stands. May block."""
        try:
            operations = self.connector.operations()
        except ToolFailure as failure:
            self.problem = self.connector.target.secrets.clean_error(failure.message)[:1000]
            return self.operations
        self.problem = None
        if self.connector.endpoints != self._addresses:
            self._addresses = self.connector.endpoints
            self.endpoints[:] = endpoints_of(self._addresses)
        return operations

    def account(self, call: Call) -> str:
        """Whose limits and pauses a call falls under."""
        if self.connector.per_caller and call.caller and call.caller.tenant is not None:
            return f"{self._account}/{call.caller.tenant}"
        return self._account

    def line(self, *name: str) -> Line:
        """The same line for every call that asks by this name, for as long as any is in it."""
        return self._lines.get(name) or self._lines.setdefault(name, Line())

    async def aclose(self) -> None:
        self.probes.stop()
        await self.connector.aclose()
