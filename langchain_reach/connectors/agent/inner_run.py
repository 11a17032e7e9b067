"""Running a graph inside a tool call, as a part of the run that made the call."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from langchain_reach.connectors.agent.tasks import Task
from langchain_reach.runtime import background, delegation, threads
from langchain_reach.runtime.graph_config import CHECKPOINTER, SCRATCHPAD
from langchain_reach.schemas.digests import digest


class InnerRun:
    def __init__(self, graph: Any, task: Task) -> None:
        self._graph = graph
        self._delegation = task.delegation
        self._config = _config(task)
        self._wanted = True

    async def finish(self, given: dict[str, Any]) -> dict[str, Any]:
        """The last state. A sync caller gets the graph's sync side, as its checkpointer may have no other."""
        with delegation.under(self._delegation):
            if background.is_current() and not _is_async_only(self._graph):
                try:
                    state = await threads.wait(threads.start(self._step_through, given))
                finally:
                    self._wanted = False
            else:
                state = await self._graph.ainvoke(given, self._config)
        return dict(state or {})

    def _step_through(self, given: dict[str, Any]) -> Any:
        """A thread cannot be cancelled, but it can stop between two steps."""
        state = None
        with closing(self._graph.stream(given, self._config, stream_mode="values")) as states:
            while self._wanted and (following := next(states, None)) is not None:
                state = following
        return state


def _is_async_only(graph: Any) -> bool:
    return any(getattr(node.bound, "func", True) is None for node in graph.nodes.values())


def _config(task: Task) -> dict[str, Any]:
    call = task.attempt.call
    config = {key: value for key, value in (call.config or {}).items() if key not in ("run_id", "run_name")}
    # The graph's own checkpointer would carry one task's conversation into the next, also across callers.
    configurable: dict[str, Any] = {CHECKPOINTER: None, **config.get("configurable", {})}
    configurable["reach_caller"] = task.delegation.narrow(call.caller)
    if call.thread is not None:
        configurable.setdefault("thread_id", call.thread)
    if call.scene:
        # LangGraph numbers the graphs in one task as they start. When a finished one is not run again on resume,
        # the next would be given its state. So each call has a number of its own.
        place = call.replay_id or call.scene.replay_id(digest("agent", call.name, call.args))
        number = int(digest(place, call.attempts)[:15], 16)
        configurable[SCRATCHPAD] = replace(configurable[SCRATCHPAD], subgraph_counter=lambda: number)
    return config | {"configurable": configurable}
