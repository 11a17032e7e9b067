"""From a call to a task for an agent, and from the agent's answer to a reply."""

import re
from dataclasses import dataclass
from typing import Any

from langchain_reach.connectors.agent.settings import AgentTool
from langchain_reach.connectors.base import Attempt, Operation
from langchain_reach.core.call import new_id
from langchain_reach.core.errors import ConfigError, ErrorKind, ToolFailure
from langchain_reach.core.message import REACH, AgentMessage
from langchain_reach.core.result import Reply
from langchain_reach.runtime import delegation
from langchain_reach.runtime.delegation import Delegation
from langchain_reach.schemas.encoding import as_text, dumps, loads, to_data
from langchain_reach.schemas.validation import Validator

_ARGUMENTS = {
    "task": {"type": "string", "minLength": 1, "description": "What to do, in full: the agent sees nothing else."},
    "data": {"description": "What the task is about, such as a report or rows."},
    "expects": {"type": "object", "additionalProperties": True, "description": "A JSON Schema for the reply."},
    "task_id": {"type": "string", "description": "Only to answer a question that the agent asked."},
}
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


class Skill:
    """One thing that an agent can be asked for: the `detail` of its operation."""

    def __init__(self, recipient: str, intent: str, keys: AgentTool) -> None:
        self.recipient, self.intent, self.keys = recipient, intent, keys
        self._validator = None if keys.expects is None else Validator(keys.expects)

    def operation(self, name: str, description: str) -> Operation:
        expects = self.keys.expects
        offered = {key: value for key, value in _ARGUMENTS.items() if key != "expects" or expects is None}
        schema = {"type": "object", "properties": offered, "required": ["task"]}
        return Operation(name, description, schema, "write", expects, self, delegates=True)

    def task(self, attempt: Attempt) -> "Task":
        payload, call = dict(attempt.args), attempt.call
        answers, expects, validator = payload.pop("task_id", None), self.keys.expects, self._validator
        if expects is None and (expects := payload.pop("expects", None)):
            try:
                validator = Validator(expects)
            except ConfigError as error:
                raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"expects is not a JSON Schema: {error}") from None
        message = AgentMessage(
            REACH, self.recipient, self.intent, payload, expects=expects or None, task_id=answers or new_id()
        )
        scopes = call.caller.scopes if call.caller else frozenset[str]()
        if self.keys.pass_scopes is not None:
            scopes = scopes.intersection(self.keys.pass_scopes)
        outer = delegation.current()
        return Task(attempt, message, Delegation(outer.depth + 1, scopes, (*outer.calls, call)), validator, answers)


@dataclass(frozen=True)
class Task:
    """`answers` is the `task_id` of the question that it answers, if it is no new task."""

    attempt: Attempt
    message: AgentMessage
    delegation: Delegation
    validator: Validator | None
    answers: str | None

    @property
    def data(self) -> Any:
        """All of the payload but the task's words. A tool that declares its own `args` has more than `data`."""
        rest = {key: value for key, value in self.message["payload"].items() if key != "task"}
        return rest.get("data") if rest.keys() <= {"data"} else rest

    def paragraphs(self, *, with_data: bool = True) -> list[str]:
        """The task as a model reads it."""
        paragraphs = [as_text(self.message["payload"].get("task", self.attempt.spec.description))]
        if with_data and (data := self.data) is not None:
            paragraphs.append(f"Data:\n{as_text(data)}")
        if expects := self.message["expects"]:
            paragraphs.append(f"Reply with only JSON that fits this schema: {dumps(expects)}")
        return paragraphs

    def reply(self, *readings: Any, warnings: tuple[str, ...] = ()) -> Reply:
        """The first reading of an answer that is as expected. A write that was done stays a success without one."""
        if self.validator is None:
            return Reply(readings[0], warnings=warnings)
        values = [value for reading in readings for value in (*_as_json(reading), to_data(reading))]
        for value in values:
            if self.validator.accepts(value):
                return Reply(value, warnings=warnings)
        problem = f"The agent's reply does not fit `expects`: {'; '.join(self.validator.problems(values[0]))[:1000]}"
        if not self.attempt.spec.writes:
            raise ToolFailure(ErrorKind.INVALID_RESULT, problem, sent=True)
        return Reply(values[0], warnings=(*warnings, f"{problem}. The task was done, so do not repeat it."))

    def question(self, task_id: str, text: str) -> ToolFailure:
        """A failure, so that no plan or cache takes a question for the result."""
        how = f"call {self.attempt.spec.name} with task_id {dumps(task_id)} and the answer as task"
        return ToolFailure(ErrorKind.REJECTED, f"The agent needs input. To go on, {how}. It asks: {text}")

    def no_such_question(self) -> ToolFailure:
        message = "task_id: no question is open under this id. Leave it out, and give the whole task."
        return ToolFailure(ErrorKind.INVALID_ARGUMENTS, message)


def _as_json(reading: Any) -> list[Any]:
    """What a text holds as JSON, bare or in a code fence, as a list of none or one."""
    if not isinstance(reading, str):
        return []
    fenced = _FENCED.fullmatch(reading.strip())
    try:
        return [loads(fenced[1] if fenced else reading)]
    except ValueError:
        return []
