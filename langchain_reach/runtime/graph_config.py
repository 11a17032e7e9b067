"""Reading LangGraph's side of a run's config. The keys are private to LangGraph, so they are named only here."""

from collections.abc import Mapping
from typing import Any

_RUNTIME = "__pregel_runtime"
_READ_STATE = "__pregel_read_state"
CHECKPOINTER = "__pregel_checkpointer"
DURABILITY = "__pregel_durability"
RESUME_MAP = "__pregel_resume_map"
RESUMING = "__pregel_resuming"
SCRATCHPAD = "__pregel_scratchpad"
SEND = "__pregel_send"
WITHIN = "__reach_within"  # ours: in the config of a function, the id of the call that runs it

# Channels and the task id under which a checkpointer keeps what is not state.
RESUME = "__resume__"
INTERRUPT = "__interrupt__"
NO_TASK = "00000000-0000-0000-0000-000000000000"


def runtime_of(config: Mapping[str, Any] | None) -> Any:
    """The `Runtime` of the graph that is running, or None outside one."""
    return config.get("configurable", {}).get(_RUNTIME) if config else None


def read_state(config: Mapping[str, Any]) -> Any:
    """The state of the running graph, for a node that was sent something else. None outside a graph."""
    read = config.get("configurable", {}).get(_READ_STATE)
    return read() if read else None


def can_pause(config: Mapping[str, Any]) -> bool:
    """Whether the run has a checkpointer and a thread, and so can be resumed."""
    configurable = config.get("configurable", {})
    return bool(configurable.get(CHECKPOINTER)) and "thread_id" in configurable


def skip_edges(config: Mapping[str, Any]) -> None:
    """Keep the edges of the running node from firing, which a `Command` cannot do."""
    configurable = config.get("configurable", {})
    if send := configurable.get(SEND):
        configurable[SEND] = lambda writes: send(
            [write for write in writes if not write[0].startswith(("branch:to:", "join:", "__pregel_tasks"))]
        )
