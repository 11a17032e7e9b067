"""The facade."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from langchain_reach.adapters.access import Access, CallerSource, Only, run_config
from langchain_reach.adapters.toolkit import list_tools
from langchain_reach.adapters.views import summary_line
from langchain_reach.core.caller import Caller
from langchain_reach.core.clock import Clock
from langchain_reach.core.display import tools_html
from langchain_reach.core.result import Result
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.assembly import Assembly
from langchain_reach.pipeline.events import Handler
from langchain_reach.pipeline.health import health
from langchain_reach.pipeline.ledger.entry import UnsettledWrite
from langchain_reach.runtime import background
from langchain_reach.runtime.threads import in_thread

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from langchain_reach.adapters.middleware import ReachMiddleware
    from langchain_reach.adapters.node import ReachNode
    from langchain_reach.adapters.routing import Intents, Routes
    from langchain_reach.plans.outcome import PlanResult
    from langchain_reach.plans.plan import Plan
    from langchain_reach.stores.base import Store

F = TypeVar("F", bound=Callable[..., Any])


class Reach:
    """The systems that agents may act on, and the one pipeline that every call to them passes.

    Args:
        tools: Functions, `BaseTool`s or toolkits.
        policies: Policy keys by tool name, target name or glob.
        defaults: Policy keys for all tools.
        store: Where writes are recorded: a path, `redis://…` or `memory://`. Else `REACH_STORE`, else the
            configuration's `store`, else SQLite in `.reach/`.
        env: The entry of `environments` to use. Else `REACH_ENV`.
        limits: Sizes past which input is refused.
        audit: False for no audit log, or its path, or `{path, days}`.
        mode: `mock` or `replay` lets nothing leave the process; `record` writes real calls to `recording`.
        embeddings: Lets tool search go by meaning as well as by words.
        clock: For tests: see `langchain_reach.testing.ManualClock`.
        config: A path or a mapping, as `from_config` takes it.
    """

    def __init__(
        self,
        tools: Any = (),
        *,
        policies: Mapping[str, Mapping[str, Any]] | None = None,
        defaults: Mapping[str, Any] | None = None,
        store: "str | os.PathLike[str] | Store | None" = None,
        env: str | None = None,
        limits: Mapping[str, Any] | None = None,
        audit: bool | str | Path | Mapping[str, Any] | None = None,
        mode: Literal["live", "mock", "record", "replay"] | None = None,
        recording: str | Path | None = None,
        embeddings: "Embeddings | None" = None,
        clock: Clock | None = None,
        config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    ) -> None:
        options: dict[str, Any] = {"policies": policies, "defaults": defaults, "limits": limits}
        options |= {"audit": audit, "mode": mode, "recording": recording}
        self._parts = Assembly(config, env, options, store, clock or Clock(), embeddings)
        self.gateway = self._parts.engine
        self.add(() if tools is None else tools)

    @classmethod
    def from_config(cls, source: str | Path | Mapping[str, Any], **options: Any) -> Self:
        """Declare systems from a YAML or JSON file, or a mapping. The options are those of `Reach()`."""
        return cls(config=source, **options)

    @classmethod
    def connect(cls, url: str, *, token: str, **options: Any) -> Self:
        """The tools of a `reach serve`, as a target named `remote`. The options are those of `Reach()`."""
        reach = cls(**options)
        reach.add_target("remote", protocol="remote", endpoint=url, auth={"type": "bearer", "token": token})
        return reach

    # Declaring

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, *, name: str | None = None, **keys: Any) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, *, name: str | None = None, **keys: Any) -> Any:
        """A decorator that registers a sync or async function, and returns the function itself."""

        def register(function: F) -> F:
            self.add(function, name=name, **keys)
            return function

        return register if function is None else register(function)

    def add(self, thing: Any, *, name: str | None = None, **keys: Any) -> None:
        """Register a function, a `BaseTool`, a toolkit or a list of them, with policy keys or a `description`."""
        self._parts.add(thing, name, keys)

    def add_target(self, name: str, **keys: Any) -> None:
        """Declare a system with the keys that a target has in a configuration file."""
        self._parts.catalog.add_target(name, keys)

    # The ways in

    def get_tools(self, *, only: Only = None, caller: CallerSource = None, gateway: bool = False) -> list[BaseTool]:
        """The tools, followed by `reach_read`. With `gateway`, only `reach_search`, `reach_call` and `reach_read`."""
        return list_tools(Access.checked(self.gateway, only, caller), gateway=gateway)

    def middleware(self, *, only: Only = None, caller: CallerSource = None) -> "ReachMiddleware":
        """For `create_agent(model, middleware=[...])`. It brings its tools."""
        from langchain_reach.adapters.middleware import ReachMiddleware

        return ReachMiddleware(Access.checked(self.gateway, only, caller))

    def node(
        self,
        *,
        only: Only = None,
        caller: CallerSource = None,
        messages_key: str = "messages",
        routes: "Routes | None" = None,
        intents: "Intents | None" = None,
    ) -> "ReachNode":
        """A graph node to use in place of `ToolNode`.

        Args:
            routes: For each agent, those it may send `AgentMessage`s to. The node then decides who runs next.
            intents: The kinds of message, each with the pydantic class of its payload.
        """
        from langchain_reach.adapters.agents import node_for

        return node_for(Access.checked(self.gateway, only, caller), messages_key, routes, intents)

    def call(
        self,
        name: str,
        args: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        key: str | None = None,
        approved: bool = False,
        config: RunnableConfig | None = None,
    ) -> Result:
        """Call a tool with no model. A failed call is a `Result` too, and is not raised.

        Args:
            thread: The conversation or job that the call belongs to.
            key: Makes a write one with every other of this tool under the same key, for 30 days.
            approved: Says that a person has agreed to this call.
            config: For callbacks and tracing. Inside a graph, the run's own is used, with its caller and thread.
        """
        call = self.acall(name, args, caller=caller, thread=thread, key=key, approved=approved, config=config)
        return background.run(call)

    async def acall(
        self,
        name: str,
        args: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        key: str | None = None,
        approved: bool = False,
        config: RunnableConfig | None = None,
    ) -> Result:
        """`call`, awaited."""
        self.gateway.check_names(links=False)
        access = Access(self.gateway, None, caller)
        return await access.call(name, args, run_config(config), thread=thread, key=key, approved=approved)

    def run(
        self,
        plan: "Plan | Mapping[str, Any] | Sequence[Any]",
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        approved: bool = False,
        config: RunnableConfig | None = None,
    ) -> "PlanResult":
        """Run a plan with no model. One that fails its check raises `PlanError`, and none of it runs.

        Args:
            approved: Says that a person has agreed to every step, and to its undo.
        """
        return background.run(self.arun(plan, caller=caller, thread=thread, approved=approved, config=config))

    async def arun(
        self,
        plan: "Plan | Mapping[str, Any] | Sequence[Any]",
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        approved: bool = False,
        config: RunnableConfig | None = None,
    ) -> "PlanResult":
        """`run`, awaited."""
        from langchain_reach.adapters.plans import run

        self.gateway.check_names(links=False)
        access = Access(self.gateway, None, caller)
        return await run(access, plan, run_config(config), thread, approved=approved is True)

    # Looking at the tools

    def specs(self, *, only: Only = None, caller: Caller | None = None) -> list[ToolSpec]:
        """Every tool, or those that a caller may use."""
        return Access(self.gateway, only, caller).specs()

    def search(self, query: str, k: int = 5, *, only: Only = None, caller: Caller | None = None) -> list[ToolSpec]:
        """The tools that best fit a query, among those that the caller may use."""
        return self.gateway.search(query, k, caller, Access(self.gateway, only).only)

    async def asearch(
        self, query: str, k: int = 5, *, only: Only = None, caller: Caller | None = None
    ) -> list[ToolSpec]:
        """`search`, awaited."""
        return await in_thread(lambda: self.search(query, k, only=only, caller=caller))

    def describe(self, *, only: Only = None, caller: Caller | None = None) -> str:
        """One compact line a tool, for a prompt."""
        return "\n".join(map(summary_line, self.specs(only=only, caller=caller)))

    # Operating

    def enable(self, name: str) -> None:
        """Switch on a tool, a target's tools, or those that a glob matches."""
        self._parts.switch(name, on=True)

    def disable(self, name: str) -> None:
        """Switch off, as `enable` names them. Calls answer `unavailable`, and models are not shown them."""
        self._parts.switch(name, on=False)

    def reload(self) -> None:
        """Read the configuration again. Calls in flight finish; on a `ConfigError` nothing has changed."""
        self._parts.reload()

    async def areload(self) -> None:
        """`reload`, awaited."""
        await in_thread(self.reload)

    def warm(self) -> None:
        """Do now what the first calls would: build each tool's chain, start probes, and check that links resolve."""
        self._parts.warm()

    async def awarm(self) -> None:
        """`warm`, awaited."""
        await in_thread(self.warm)

    def health(self, *, probe: bool = True) -> dict[str, dict[str, Any]]:
        """How each target is doing. With `probe`, its endpoints are asked now."""
        return background.run(self.ahealth(probe=probe))

    async def ahealth(self, *, probe: bool = True) -> dict[str, dict[str, Any]]:
        """`health`, awaited."""
        return await health(self._parts.catalog, probe=probe)

    def stats(self) -> dict[str, dict[str, Any]]:
        """For each tool called in this process: counts, retries, and `p50`, `p95` and `p99` in seconds."""
        return self.gateway.stats.report()

    def log(self, *, limit: int | None = 100, since: float | None = None, **equal: str | None) -> list[dict[str, Any]]:
        """Audit records, newest first, by `trace_id`, `thread`, `caller`, `tool`, `target` or `outcome`."""
        return list(self._parts.log(limit=limit, since=since, **equal))

    async def alog(self, **filters: Any) -> list[dict[str, Any]]:
        """`log`, awaited."""
        return await in_thread(lambda: self.log(**filters))

    def export_log(self, path: str | Path, **filters: Any) -> int:
        """Write audit records to a file as JSON Lines, oldest first, and return how many. Filters as for `log`."""
        return self._parts.export_log(Path(path), **filters)

    def on(self, event: str, handler: Handler) -> None:
        """Listen for `call`, `retry`, `failure`, `breaker`, `failover`, `unknown_write` or `open_files`."""
        self._parts.services.events.on(event, handler)

    def unsettled(self) -> list[UnsettledWrite]:
        """The writes that may or may not have happened, oldest first."""
        return background.run(self.aunsettled())

    async def aunsettled(self) -> list[UnsettledWrite]:
        """`unsettled`, awaited."""
        return await self._parts.services.ledger.unsettled()

    def settle(self, id: str, *, happened: bool) -> None:
        """Say what became of an unsettled write. One that did not happen may then be sent again."""
        background.run(self.asettle(id, happened=happened))

    async def asettle(self, id: str, *, happened: bool) -> None:
        """`settle`, awaited."""
        await self._parts.services.ledger.settle(id, happened=happened)

    def close(self) -> None:
        """Let go of connections, child processes and the store. A later call opens what it needs again."""
        background.run(self.aclose())

    async def aclose(self) -> None:
        """`close`, awaited."""
        await self._parts.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Reach with {len(self.specs())} tools>"

    def _repr_html_(self) -> str:
        return tools_html(self.specs(), self.gateway.enabled, self._parts.services.secrets)
