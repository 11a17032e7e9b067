"""A compiled graph in this process as a tool."""

from functools import partial
from typing import Any

from langchain_core.messages import HumanMessage, convert_to_messages

from langchain_reach.config.settings import TargetSettings
from langchain_reach.connectors.agent.inner_run import InnerRun
from langchain_reach.connectors.agent.settings import AgentTool
from langchain_reach.connectors.agent.tasks import Skill, Task
from langchain_reach.connectors.agent.waiting import Waiting
from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.function.exceptions import as_failure
from langchain_reach.core.caller import identity
from langchain_reach.core.errors import ConfigError, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime.graph_config import INTERRUPT
from langchain_reach.runtime.signals import is_graph_signal
from langchain_reach.schemas.encoding import to_data

_STOCK_NAMES = {"LangGraph": "agent", "team": "team"}
_MOST_QUESTIONS = 1000


def graph_name(graph: Any, name: str | None) -> tuple[str, tuple[str, str]]:
    """A graph's name as a tool, and its origin. Two without a name must clash, and not replace each other."""
    if not name and graph.name in _STOCK_NAMES:
        return _STOCK_NAMES[graph.name], ("", str(id(graph)))
    return name or graph.name, ("", "graph")


class GraphConnector(Connector[TargetSettings]):
    lists_offline = True

    def __init__(self, target: Target[TargetSettings], graph: Any, name: str, keys: AgentTool) -> None:
        super().__init__(target)
        if "messages" not in graph.channels:
            raise ConfigError(f"add(): {name}: the graph's state has no `messages`. Wrap the graph in a function.")
        self._graph = graph
        self._skill = Skill(name, "task", keys)
        self._operation = self._skill.operation(name, f"Give a task to the agent {name}, and get its answer.")
        self._waiting = Waiting()
        self._asked: dict[tuple[str | None, ...], list[Any]] = {}  # conversations that end in a question

    def operations(self) -> list[Operation]:
        return [self._operation]

    async def send(self, attempt: Attempt) -> Reply:
        work = partial(self._work, self._skill.task(attempt))
        return await self._waiting.run(attempt, work, self._skill.keys.task_timeout)

    async def aclose(self) -> None:
        await self._waiting.aclose()

    async def _work(self, task: Task) -> Reply:
        key = (*identity(task.attempt.call.caller), task.message["task_id"])
        earlier = self._asked.get(key, [])
        if task.answers and not earlier:
            raise task.no_such_question()
        text = "\n\n".join(task.paragraphs())
        request = HumanMessage(text, additional_kwargs={"agent_message": dict(task.message)})
        try:
            state = await InnerRun(self._graph, task).finish({"messages": [*earlier, request]})
        except Exception as error:
            if is_graph_signal(error):
                raise
            # Whatever failed last, the steps before it were taken.
            failure = as_failure(error)
            raise ToolFailure(failure.kind, f"The agent failed: {failure.message}", sent=True) from error
        self._asked.pop(key, None)
        if state.get("status") == "needs_input":
            self._asked[key] = state["messages"]
            for oldest in list(self._asked)[:-_MOST_QUESTIONS]:
                self._asked.pop(oldest, None)
            raise task.question(task.message["task_id"], _last_words(state))
        return _reply(task, state)


def _reply(task: Task, state: dict[str, Any]) -> Reply:
    if state.get(INTERRUPT):
        message = "The agent stopped to ask a person, which it can do only inside a graph that has a checkpointer."
        raise ToolFailure(ErrorKind.NEEDS_APPROVAL, message, sent=True)
    status = state.get("status") if {"plan", "transcript"} <= state.keys() else None  # a team's
    if status == "failed":
        raise ToolFailure(ErrorKind.REJECTED, f"The agent could not do the task: {_last_words(state)}")
    structured = state.get("structured_response")
    notes = ("The agent did only part of the task.",) if status == "partial" else ()
    return task.reply(_last_words(state) if structured is None else to_data(structured), warnings=notes)


def _last_words(state: dict[str, Any]) -> str:
    last = convert_to_messages(state.get("messages", [])[-1:])
    if not last or "agent_message" in last[0].additional_kwargs:
        raise ToolFailure(ErrorKind.INVALID_RESULT, "The agent ended without adding a message.", sent=True)
    return str(last[0].text)
