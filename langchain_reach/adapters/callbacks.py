"""The callback managers of tool calls. Setting one up costs as much as the whole pipeline, so a turn does it once."""

from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, AsyncCallbackManagerForToolRun
from langchain_core.runnables import RunnableConfig

#: The key of a run's metadata that names the call, as `ToolNode` sets it.
CALL_ID = "lc_tool_call_id"


def manager_for(
    config: RunnableConfig, own: Mapping[str, Any], shared: AsyncCallbackManager | None = None
) -> AsyncCallbackManager:
    """`own` holds a tool's own callbacks, tags and metadata. For a tool with none, the turn's `shared` is copied."""
    callbacks, verbose, tags, metadata = map(own.get, ("callbacks", "verbose", "tags", "metadata"))
    if shared is None or callbacks or verbose or tags or metadata:
        return AsyncCallbackManager.configure(
            config.get("callbacks"),
            callbacks,
            bool(verbose),
            config.get("tags"),
            tags,
            config.get("metadata"),
            metadata,
        )
    manager = shared.copy()
    manager.metadata[CALL_ID] = manager.inheritable_metadata[CALL_ID] = config["metadata"][CALL_ID]
    return manager


def without_run(config: RunnableConfig) -> RunnableConfig:
    """A copy for what runs inside a run, which must not take that run's id or name."""
    inner = config.copy()
    inner.pop("run_id", None)
    inner.pop("run_name", None)
    return inner


def child_of(run: AsyncCallbackManagerForToolRun) -> AsyncCallbackManager:
    """What `run.get_child()` gives, without merging metadata into an empty copy key by key."""
    handlers, tags, metadata = run.inheritable_handlers, run.inheritable_tags, run.inheritable_metadata
    return AsyncCallbackManager(
        list(handlers),
        list(handlers),
        run.run_id,
        tags=list(tags),
        inheritable_tags=list(tags),
        metadata=dict(metadata),
        inheritable_metadata=dict(metadata),
    )
