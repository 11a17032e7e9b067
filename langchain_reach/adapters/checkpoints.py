"""The running task's place among its thread's checkpoints."""

from collections.abc import Mapping
from typing import Any

from langchain_reach.runtime import background
from langchain_reach.runtime.graph_config import CHECKPOINTER
from langchain_reach.runtime.threads import in_thread

Place = list[str]  # a namespace and a checkpoint id

_MOST_ANCESTORS = 200  # a thread that has come this far since a write has moved on


class Checkpoints:
    """Goes through the checkpointer's public methods, sync or async, whichever it has."""

    def __init__(self, configurable: Mapping[str, Any], checkpoint_id: str, travelled_to: str = "") -> None:
        self._travelled_to = travelled_to
        self._saver = configurable[CHECKPOINTER]
        self._thread = configurable["thread_id"]
        levels = [[namespace, each] for namespace, each in configurable.get("checkpoint_map", {}).items()]
        self.here: Place = next((level for level in levels if level[1] == checkpoint_id), ["", checkpoint_id])
        self.root: Place = next((level for level in levels if not level[0]), self.here)

    async def writes(self, place: Place) -> list[tuple[str, str, Any]]:
        """What tasks have written since a checkpoint. Nothing, if that checkpoint was never saved."""
        saved = await self._ask("get_tuple", self._config(place))
        return list(saved.pending_writes or ()) if saved else []

    async def is_saved(self, place: Place) -> bool:
        return await self._ask("get_tuple", self._config(place)) is not None

    async def went_past(self, place: Place, step: int) -> bool:
        """Whether this branch of the thread has the result of the step that ran from a checkpoint.

        That checkpoint may be missing because it was lost, but also because it was pruned, or because
        `durability="exit"` never saves it. So the judge is the first later one among our ancestors.
        """
        first, saved = None, await self._nearest_saved(place[0])
        for _ in range(_MOST_ANCESTORS):
            if saved is None or saved.checkpoint["id"] <= place[1]:  # ids grow with time
                break
            first = saved.metadata
            saved = saved.parent_config and await self._ask("get_tuple", saved.parent_config)
        if first is None:
            return False
        # New input, a fork or an update that directly follows takes the step's number, and discards its work.
        return bool(first["step"] > step or (first["step"] == step and first["source"] == "loop"))

    async def write(self, place: Place, task_id: str, channel: str, value: Any) -> None:
        await self._ask("put_writes", self._config(place), [(channel, value)], task_id)

    async def _nearest_saved(self, namespace: str) -> Any:
        """Our own checkpoint may not be saved yet. Then it is the one that the run started from, or the latest."""
        known = (self.here, self.root, ["", self._travelled_to])
        for place in (*(each for each in known if each[0] == namespace and each[1]), [namespace]):
            if saved := await self._ask("get_tuple", self._config(place)):
                return saved
        return None

    def _config(self, place: Place) -> dict[str, Any]:
        """A place with no checkpoint id stands for the latest in its namespace."""
        keys = dict(zip(("checkpoint_ns", "checkpoint_id"), place, strict=False))
        return {"configurable": {"thread_id": self._thread, **keys}}

    async def _ask(self, method: str, *args: Any) -> Any:
        if not background.is_current():
            try:
                return await getattr(self._saver, f"a{method}")(*args)
            except NotImplementedError:
                pass
        return await in_thread(getattr(self._saver, method), *args)
