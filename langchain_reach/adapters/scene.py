"""A call's place in a running graph: what tells a replay from a repeat, and how to ask a person."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage

from langchain_reach.adapters import history
from langchain_reach.adapters.checkpoints import Checkpoints
from langchain_reach.adapters.decisions import decision_schema, read_decision
from langchain_reach.adapters.nesting import attempts, enclosing
from langchain_reach.adapters.questions import Questions
from langchain_reach.core.call import Call
from langchain_reach.core.caller import identity
from langchain_reach.runtime.graph_config import RESUMING, SCRATCHPAD, WITHIN, can_pause
from langchain_reach.schemas.digests import digest


class _Execution:
    """One attempt at one task, which its calls share."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.questions: Questions | None = None


# Each is kept under an object that LangGraph makes anew for a task, and so goes when that does.
_executions: WeakKeyDictionary[Any, dict[int, _Execution]] = WeakKeyDictionary()
_counting = threading.Lock()


class GraphScene:
    """`message` is the model's message that asked for the call, if one did."""

    def __init__(
        self, call: Call, runtime: Any, messages: Sequence[Any], message: AIMessage | None, turn: str | None
    ) -> None:
        self._call_id, self._thread, self._caller = call.call_id, call.thread, call.caller
        self._config: Mapping[str, Any] = call.config
        self._run = call.trace_id  # as yet that of the graph's run; a span may replace the call's
        self._task = runtime.execution_info
        self._messages = messages
        self._given_turn = turn
        self.message = message or (history.asking(messages, call.call_id) if call.call_id and not turn else None)
        self.configurable: Mapping[str, Any] = call.config["configurable"]
        self.can_pause = can_pause(call.config)
        self.resuming = self.can_pause and bool(self.configurable.get(RESUMING))

    @cached_property
    def turn(self) -> str | None:
        if self._given_turn or self.message is None:
            return self._given_turn
        if self.message.id and self._thread is not None:
            return self.message.id  # which, unlike the ids of tasks, survives time travel
        return str(self._task.checkpoint_id)

    @cached_property
    def who(self) -> str:
        return digest(identity(self._caller))

    @cached_property
    def questions(self) -> Questions:
        execution = self._execution
        execution.questions = execution.questions or Questions(self._checkpoints, self.configurable, self._task.task_id)
        return execution.questions

    @property
    def shares_task(self) -> bool:
        """Whether other calls may be running in this task. Even a `Send` may have brought it a whole turn."""
        alone = self.message is not None and len(self.message.tool_calls) == 1
        return self.turn is not None and not alone

    def replay_id(self, what: str, *, peek: bool = False) -> str:
        if self.turn is not None:
            return digest(self.turn, self._call_id, what)
        # Code in a node may make the same call twice. Run again, it makes them in the same order.
        name = digest(self._task.task_id, self.configurable.get(WITHIN), self._call_id, what)
        with _counting:
            number = self._execution.counts[name] + 1
            if not peek:
                self._execution.counts[name] = number
        return digest(name, number)

    async def keep(self, name: str, notes: list[str]) -> None:
        if self.can_pause:
            await self.questions.save(name, notes)

    async def kept(self, name: str) -> list[str]:
        return await self.questions.answers(name) if self.resuming else []

    def mark(self) -> dict[str, Any] | None:
        outer = enclosing(self.configurable[SCRATCHPAD])
        if not (self.can_pause or outer):
            return None
        mark = {
            "message": self.message and self.message.id,
            "call": self._call_id,
            "task": self._task.task_id,
            "attempts": attempts(outer),
        }
        if not self.can_pause:
            return mark
        here, root, step = self._checkpoints.here, self._checkpoints.root, self.configurable[SCRATCHPAD].step
        return mark | {
            "run": self._run,
            "here": here,
            "step": step,
            "root": root,
            "root_step": outer[-1].step if outer and root != here else step,
        }

    async def was_told(self, mark: dict[str, Any]) -> bool:
        answered = history.was_answered(self._messages, mark["message"], mark["call"])
        now = self.mark()
        if answered is not None or now is None:
            return answered is not False
        saved = "here" in now and "here" in mark
        same_graph = saved and now["here"][0] == mark["here"][0]
        if not same_graph and any(now["attempts"].get(task, n) != n for task, n in mark["attempts"].items()):
            return False  # a node was retried, and the agent inside it has started afresh
        if not saved or now["here"] == mark["here"]:
            return True  # code that has had one answer, or a parallel branch, means a second write
        if same_graph and now["step"] <= mark["step"]:
            return False  # the thread has gone back to before that write
        if now["run"] == mark["run"]:
            return True
        # The conversation was trimmed, or is a nested agent's. Was the step that made the write ever saved?
        if now["root"] == mark["root"] or same_graph:
            return await self._checkpoints.went_past(mark["here"], mark["step"])
        return await self._checkpoints.went_past(mark["root"], mark["root_step"])

    def declined(self, what: str) -> bool:
        return any(history.note_of(message).get("declined") == what for message in history.this_run(self._messages))

    async def ask(self, what: str, request: dict[str, Any]) -> dict[str, Any] | None:
        if not self.can_pause:
            return None
        name, questions = self.replay_id(f"approval {what}"), self.questions
        await questions.confirm(self.who)
        if saved := await questions.answers(name):
            return read_decision(saved[0])
        if arrived := await questions.arrived(name, 0):
            decision = read_decision(arrived[0])
            await questions.save(name, [decision])
            return decision
        raise await questions.pause(self.who, name, 0, request, decision_schema())

    @cached_property
    def _checkpoints(self) -> Checkpoints:
        travelled_to = self._config.get("metadata", {}).get("checkpoint_id", "")
        return Checkpoints(self.configurable, self._task.checkpoint_id, travelled_to)

    @cached_property
    def _execution(self) -> _Execution:
        by_attempt = _executions.setdefault(self.configurable[SCRATCHPAD].get_null_resume, {})
        return by_attempt.setdefault(self._task.node_attempt, _Execution())
