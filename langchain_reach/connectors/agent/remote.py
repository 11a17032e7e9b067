"""One task at a remote agent: send it once, and ask after it until it ends."""

import asyncio
import contextlib
import time
from dataclasses import replace
from typing import Any

from a2a import types
from a2a.types import TaskState
from google.protobuf.json_format import ParseDict
from multidict import CIMultiDict

from langchain_reach.connectors.agent import wire
from langchain_reach.connectors.agent.card import Interface
from langchain_reach.connectors.agent.envelope import metadata_of
from langchain_reach.connectors.agent.settings import AgentTool
from langchain_reach.connectors.agent.tasks import Skill, Task
from langchain_reach.connectors.base import Attempt
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.messages import JSON, Request
from langchain_reach.connectors.http.replies import value_of
from langchain_reach.core.caller import identity
from langchain_reach.core.errors import TRANSIENT, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.encoding import as_text, to_data

_UNDER_WAY = (TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
# An agent that stops midway may have done a part of its task. One that waits for credentials may also go on later.
_ENDINGS: dict[int, tuple[ErrorKind, str, bool]] = {
    TaskState.TASK_STATE_REJECTED: (ErrorKind.REJECTED, "The agent refused the task", False),
    TaskState.TASK_STATE_AUTH_REQUIRED: (ErrorKind.AUTH_FAILED, "The agent needs more credentials", True),
    TaskState.TASK_STATE_FAILED: (ErrorKind.TOOL_ERROR, "The agent failed", True),
    TaskState.TASK_STATE_CANCELED: (ErrorKind.TOOL_ERROR, "The task was cancelled", True),
}
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 1.0
_SECONDS_TO_CANCEL = 2
_QUICK_SECONDS = 0.1


class RemoteSkill(Skill):
    """`hint` names the skill to an agent that has several, as A2A has no field for that."""

    def __init__(
        self, recipient: str, intent: str, keys: AgentTool, interface: Interface, hint: str, takes_json: bool
    ) -> None:
        super().__init__(recipient, intent, keys)
        self.interface, self.hint, self.takes_json = interface, hint, takes_json
        self.is_quick = False  # whether its last task was completed so soon that polling took most of the time


class RemoteTask:
    def __init__(self, client: HttpClient, task: Task) -> None:
        self._client, self._task = client, task
        self._skill: RemoteSkill = task.attempt.operation.detail
        self._interface = self._skill.interface

    async def finish(self) -> Reply:
        began = time.monotonic()
        request = self._request()
        self._skill.is_quick = False  # until this task shows that it still is
        answer = await self._ask(request, self._task.attempt)
        if answer.state in _UNDER_WAY:
            try:
                answer = await self._follow(answer.task_id)
            except asyncio.CancelledError:
                if time.monotonic() - began >= self._skill.keys.task_timeout * 0.99:  # and not a closing process
                    await self._cancel(answer.task_id)
                raise
        is_completed = answer.state == TaskState.TASK_STATE_COMPLETED
        self._skill.is_quick = is_completed and time.monotonic() - began < _QUICK_SECONDS
        return self._outcome(answer)

    def _request(self) -> types.SendMessageRequest:
        task, data = self._task, self._task.data
        as_part = self._skill.takes_json and isinstance(data, dict) and _fits_protobuf(data)
        parts = [types.Part(text=text) for text in (*task.paragraphs(with_data=not as_part), self._skill.hint) if text]
        if as_part:
            parts.append(ParseDict({"data": data}, types.Part()))
        message = types.Message(message_id=task.message["id"], role=types.Role.ROLE_USER, parts=parts)
        if task.answers:
            message.task_id = task.answers.rpartition("~")[0]
            if task.answers != self._ticket(message.task_id):
                raise task.no_such_question()
        metadata = metadata_of(task.message, task.delegation)
        message.metadata.update(to_data(metadata))
        # With the task's id in hand at once, a lost connection or an impatient proxy does not lose its result.
        options = types.SendMessageConfiguration(return_immediately=not self._skill.is_quick, history_length=0)
        return types.SendMessageRequest(tenant=self._interface.tenant, message=message, configuration=options)

    async def _follow(self, task_id: str) -> wire.Answer:
        """Asking is a read, so it goes on through an outage. No failure from here on means "not sent"."""
        request = types.GetTaskRequest(tenant=self._interface.tenant, id=task_id, history_length=0)
        began, attempt = time.monotonic(), self._task.attempt
        while True:
            asked_for = 0.0
            try:
                async with asyncio.timeout(attempt.spec.policy.timeout):
                    answer = await self._ask(request, replace(attempt))
                if answer.state not in _UNDER_WAY:
                    return answer
            except TimeoutError:
                pass
            except ToolFailure as failure:
                if failure.kind not in TRANSIENT:
                    message = f"The agent took the task {task_id}, and then gave no news of it. {failure.message}"
                    raise ToolFailure(ErrorKind.TOOL_ERROR, message, sent=True) from None
                asked_for = failure.retry_after or 0
            await asyncio.sleep(max(min((time.monotonic() - began) / 10, _LONGEST_PAUSE), _SHORTEST_PAUSE, asked_for))

    async def _cancel(self, task_id: str) -> None:
        request = types.CancelTaskRequest(tenant=self._interface.tenant, id=task_id)
        with contextlib.suppress(ToolFailure, TimeoutError):
            await asyncio.wait_for(self._ask(request, replace(self._task.attempt)), _SECONDS_TO_CANCEL)

    async def _ask(self, request: Any, attempt: Attempt) -> wire.Answer:
        version = self._interface.version
        url = self._interface.at(self._client.base(attempt.endpoint))
        headers = CIMultiDict({"Content-Type": JSON, "A2A-Version": version})
        response = await self._client.exchange(
            attempt, Request("POST", url, headers, wire.request_body(request, version))
        )
        body = await value_of(response)
        if failure := wire.error_in(body):
            raise failure
        return wire.read_answer(body, version)

    def _outcome(self, answer: wire.Answer) -> Reply:
        words = "\n".join(map(as_text, answer.said or answer.made)) or "(no reason given)"
        if answer.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            raise self._task.question(self._ticket(answer.task_id), words)
        if answer.state in _ENDINGS:
            kind, what, sent = _ENDINGS[answer.state]
            raise ToolFailure(kind, f"{what}: {words}", sent)
        values = answer.made or answer.said
        if all(isinstance(value, str) for value in values):
            whole: Any = "\n\n".join(values) if values else None
        else:
            whole = values[0] if len(values) == 1 else values
        return self._task.reply(whole, *(values if len(values) > 1 else ()))

    def _ticket(self, task_id: str) -> str:
        """Callers may share credentials, so the agent itself cannot tell whose question is being answered."""
        return f"{task_id}~{digest(identity(self._task.attempt.call.caller), task_id)[:8]}"


def _fits_protobuf(data: Any, levels: int = 24) -> bool:
    """Whether a data part would arrive unchanged. Its numbers are doubles, and it cannot nest deeply."""
    if isinstance(data, dict | list):
        members = data.values() if isinstance(data, dict) else data
        return levels > 0 and all(_fits_protobuf(member, levels - 1) for member in members)
    return abs(data) <= 2**53 if isinstance(data, int) else data is None or isinstance(data, str | float)
