"""The callback managers of tool calls. Setting one up costs as much as the whole pipeline, so a turn does it once."""

from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, AsyncCallbackManagerForToolRun
from langchain_core.runnables import RunnableConfig

#: The key of a run's metadata that names the call, as `ToolNode` sets it.
CALL_ID = "lc_tool_call_id"


def manager_for(config: RunnableConfig, own: Mapping[str, Any]) -> AsyncCallbackManager:
    """`own` holds a tool's own callbacks, tags and metadata."""
    return AsyncCallbackManager.configure(
        *(config.get("callbacks"), own.get("callbacks"), own.get("verbose", False)),
        *(config.get("tags"), own.get("tags"), config.get("metadata"), own.get("metadata")),
    )


def for_call(shared: AsyncCallbackManager, call_id: str | None) -> AsyncCallbackManager:
    """A turn's manager, for one of its calls."""
    manager = shared.copy()
    manager.metadata[CALL_ID] = manager.inheritable_metadata[CALL_ID] = call_id
    return manager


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
