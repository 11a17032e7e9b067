"""Interrupts that cannot get each other's answers.

LangGraph matches the answers to one task's interrupts by position, so where calls share a task, one can get the
approval that was meant for another. Here each question is a task of its own in the checkpoint: its id is made from
what is asked, and its answers are saved under that id.
"""

import uuid
from collections.abc import Mapping
from typing import Any

from langgraph import errors
from langgraph.types import Interrupt

from langchain_reach.adapters.checkpoints import Checkpoints
from langchain_reach.core.errors import ReachError
from langchain_reach.runtime.graph_config import INTERRUPT, NO_TASK, RESUME, RESUME_MAP, RESUMING, SCRATCHPAD
from langchain_reach.schemas.digests import digest

_OURS = "4eac4"  # starts the id of each question asked here


def bad_resume(message: str) -> ReachError:
    """An error that leaves the run paused, and its other tasks undisturbed."""
    error = ReachError(f"{message} Nothing was sent, and the run is still paused.")
    errors._mark_invalid_resume(error)
    return error


class Questions:
    """The questions of one running task."""

    def __init__(self, checkpoints: Checkpoints, configurable: Mapping[str, Any], task_id: str) -> None:
        self._checkpoints = checkpoints
        self._task_id = task_id
        self._by_id = configurable.get(RESUME_MAP) or {}
        self._resuming = configurable.get(RESUMING)
        self._unaddressed = configurable[SCRATCHPAD].get_null_resume
        self._saved: dict[str, list[Any]] | None = None
        self._pending: set[str] = set()

    def is_pending(self, ids: list[str]) -> bool:
        """Whether the run paused on one of these interrupts. Call `answers` first."""
        return not self._pending.isdisjoint(ids)

    async def confirm(self, who: str) -> None:
        """Refuse to go on for another caller than the one for whom the task paused."""
        if (await self.answers("caller") or [who]) != [who]:
            raise bad_resume(
                "This run paused for one caller and was resumed for another, or for none. LangGraph does not keep "
                'the caller: pass the same config["configurable"]["reach_caller"] with Command(resume=...).'
            )

    async def answers(self, name: str) -> list[Any]:
        """The answers that were saved under a name."""
        if self._saved is None:
            writes = await self._checkpoints.writes(self._checkpoints.here)
            for _, channel, value in writes:
                if channel == INTERRUPT:
                    self._pending.update(each.id for each in (value if isinstance(value, list | tuple) else [value]))
            self._saved = self._saved or {task: value for task, channel, value in writes if channel == RESUME}
        return list(self._saved.get(self._task(name), ()))

    async def arrived(self, name: str, number: int) -> list[Any]:
        """The answer that this resume brings to a question, as a list of none or one. Call `answers` first."""
        question = self._id(name, number)
        if self._by_id or question not in self._pending:
            return [self._by_id[question]] if question in self._by_id else []
        if (answer := self._unaddressed(True)) is None:
            return []
        await self._drop_unaddressed()
        return [answer]

    async def save(self, name: str, answers: list[Any]) -> None:
        if self._saved is not None:
            self._saved[self._task(name)] = answers
        await self._checkpoints.write(self._checkpoints.here, self._task(name), RESUME, answers)

    async def pause(self, who: str, name: str, number: int, value: Any, schema: Any) -> errors.GraphInterrupt:
        """The exception that asks a question."""
        await self.save("caller", [who])
        if self._resuming:  # a plain `interrupt()` may have had its answer in this run
            await self._drop_unaddressed()
        return errors.GraphInterrupt((Interrupt(value, self._id(name, number), response_schema=schema),))

    async def _drop_unaddressed(self) -> None:
        """LangGraph keeps an answer that named no question, and would give it to the next one too."""
        await self._checkpoints.write(self._checkpoints.root, NO_TASK, RESUME, None)

    def _task(self, name: str) -> str:
        return str(uuid.UUID(digest(self._task_id, name)))

    def _id(self, name: str, number: int) -> str:
        return _OURS + digest(self._task_id, name, number)[len(_OURS) :]
