"""What adapters, plans and the team need of the pipeline."""

from typing import Any, Protocol

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.core.result import Result
from langchain_reach.core.selection import Selection
from langchain_reach.core.spec import ToolSpec


class Gateway(Protocol):
    """The pipeline behind a `Reach`, which has it as `reach.gateway`."""

    @property
    def limits(self) -> Limits: ...

    async def execute(self, call: Call) -> Result:
        """Run a call. Only interrupts and cancellation are raised."""

    def refuse(self, call: Call, failure: ToolFailure) -> Result:
        """Record and answer a call that must not run, for a reason that only its adapter can see."""

    def check_names(self, *, links: bool = True) -> None:
        """Raise `ConfigError` for a name in `policies`, or with `links` in a policy, that leads nowhere."""

    def find(self, name: str) -> ToolSpec | None:
        """The tool of this name, whoever may use it. Built-in tools are found too."""

    def targets(self) -> set[str]:
        """The names of all targets, also those that could not be reached."""

    def specs(self, only: Selection | None = None) -> list[ToolSpec]:
        """Every declared tool in the selection, whoever may use it."""

    def enabled(self, spec: ToolSpec) -> bool: ...

    def permits(self, spec: ToolSpec, caller: Caller | None) -> bool:
        """Whether the caller has the scopes, and the values to bind, that a tool needs."""

    def offered(self, caller: Caller | None, only: Selection | None = None) -> list[ToolSpec]:
        """The declared tools that this caller may use and that could answer now, `on_request` ones included."""

    def search(self, query: str, k: int, caller: Caller | None, only: Selection | None = None) -> list[ToolSpec]:
        """The best `k` of `offered` for a query. May block, if it uses embeddings."""

    async def keep(self, call: Call, data: Any) -> str | None:
        """A handle for JSON data, for the caller or thread of `call`. None if it is too large to keep."""

    async def recall(self, call: Call, handle: str) -> Any:
        """All the data behind a handle. Raises `ToolFailure` if it has expired or is another's."""

    async def undone(self, write_id: str) -> None:
        """Record that a write was undone, which frees its key."""
