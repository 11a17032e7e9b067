"""The running task's place among its thread's checkpoints."""

from collections.abc import Mapping
from typing import Any

from langchain_reach.runtime import background
from langchain_reach.runtime.graph_config import CHECKPOINTER, NOT_OUTPUT
from langchain_reach.runtime.threads import in_thread

Place = list[str]  # a namespace and a checkpoint id


class Checkpoints:
    """Goes through the checkpointer's public methods, sync or async, whichever it has."""

    def __init__(self, configurable: Mapping[str, Any], checkpoint_id: str) -> None:
        self._saver = configurable[CHECKPOINTER]
        self._thread = configurable["thread_id"]
        levels = [[namespace, each] for namespace, each in configurable.get("checkpoint_map", {}).items()]
        self.here: Place = next((level for level in levels if level[1] == checkpoint_id), ["", checkpoint_id])
        self.root: Place = next((level for level in levels if not level[0]), self.here)

    async def writes(self, place: Place) -> list[tuple[str, str, Any]]:
        """What tasks have written since a checkpoint. Nothing, if that checkpoint was never saved."""
        saved = await self._ask("get_tuple", self._config(place))
        return list(saved.pending_writes or ()) if saved else []

    async def finished(self, place: Place, task_id: str) -> bool:
        return any(task == task_id and channel not in NOT_OUTPUT for task, channel, _ in await self.writes(place))

    async def write(self, place: Place, task_id: str, channel: str, value: Any) -> None:
        await self._ask("put_writes", self._config(place), [(channel, value)], task_id)

    def _config(self, place: Place) -> dict[str, Any]:
        return {"configurable": {"thread_id": self._thread, "checkpoint_ns": place[0], "checkpoint_id": place[1]}}

    async def _ask(self, method: str, *args: Any) -> Any:
        if not background.is_current():
            try:
                return await getattr(self._saver, f"a{method}")(*args)
            except NotImplementedError:
                pass
        return await in_thread(getattr(self._saver, method), *args)
