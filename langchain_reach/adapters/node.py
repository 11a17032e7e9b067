"""The way in for a hand-built graph, in place of `ToolNode`."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.errors import GraphInterrupt
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Send

from langchain_reach.adapters import loops
from langchain_reach.adapters.access import Access
from langchain_reach.adapters.callbacks import CALL_ID, manager_for, without_run
from langchain_reach.adapters.history import asking, messages_of
from langchain_reach.adapters.turns import close_unanswered, mend_turn, refusals
from langchain_reach.core.errors import ReachError, require
from langchain_reach.runtime import background
from langchain_reach.runtime.graph_config import read_state, skip_edges

T = TypeVar("T")


class ReachNode(Runnable[Any, Any]):
    """Runs the calls of the model's last message side by side. Takes and returns what a `ToolNode` does."""

    name: str | None = "reach"

    def __init__(self, access: Access, messages_key: str = "messages") -> None:
        require("messages_key=", messages_key, str, "the name of a field of the state")
        self._access = access
        self._key = messages_key

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return background.run(self.ainvoke(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if sent := _sent_calls(input, config):
            calls, state = sent
            messages = messages_of(state, self._key)
            outputs = await self._run_calls(calls, state, messages, asking(messages, calls[0]["id"]), config)
            return self._update(outputs, as_list=False)
        messages, as_list = messages_of(input, self._key), isinstance(input, list)
        if not messages:
            raise ReachError(f"The reach node found no messages under {self._key!r} in its input.")
        return self._update(await self._answer(input, messages, config), as_list=as_list)

    async def _answer(self, state: Any, messages: Sequence[Any], config: RunnableConfig | None) -> list[Any]:
        """The messages and commands that follow the last message of the model."""
        start = next((n for n in range(len(messages) - 1, -1, -1) if not isinstance(messages[n], ToolMessage)), 0)
        asked = messages[start]
        if not isinstance(asked, AIMessage):
            # Calls from before the user last spoke belong to a run that is over. They are closed, never run.
            closed = close_unanswered(messages)
            return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *closed] if len(closed) > len(messages) else []

        mended, broken = mend_turn(asked, self._access.gateway.limits.calls_per_turn)
        answered = {message.tool_call_id for message in messages[start + 1 :]}
        refused = refusals(self._access, broken, answered, config)
        answered |= {call.id for call in broken}
        calls = [call for call in mended.tool_calls if call["id"] not in answered]
        history = messages if mended is asked else [*messages[:start], mended, *messages[start + 1 :]]
        outputs = [*await self._run_calls(calls, state, history, mended, config), *refused]

        if outputs and all(isinstance(output, ToolMessage) for output in outputs):
            warn, last_message = loops.judge([*history, *outputs])
            if last_message:
                outputs.append(last_message)
                skip_edges(config or {})
            elif warn:
                outputs[-1] = loops.with_warning(outputs[-1], self._access.gateway)
        replacement = [mended] if mended is not asked and asked.id else []
        return [*replacement, *outputs]

    async def _run_calls(
        self, calls: Sequence[Any], state: Any, messages: Sequence[Any], asked_by: Any, config: RunnableConfig | None
    ) -> list[Any]:
        access, base = self._access, without_run(ensure_config(config))
        shared = manager_for(base, {})

        async def run(asked: Any) -> Any:
            own: RunnableConfig = {**base, "metadata": {**base["metadata"], CALL_ID: asked["id"]}}
            call = access.prepare(
                asked["name"],
                asked["args"],
                own,
                call_id=asked["id"],
                state=state,
                messages=messages,
                asked_by=asked_by,
            )
            return (await access.run(call, shared=shared))[1]

        outputs = await side_by_side(map(run, calls))
        return [item for output in outputs for item in (output if isinstance(output, list) else [output])]

    def _update(self, outputs: list[Any], *, as_list: bool) -> Any:
        def wrap(messages: list[Any]) -> Any:
            return messages if as_list else {self._key: messages}

        if not any(isinstance(output, Command) for output in outputs):
            return wrap(outputs)
        # Only one command can go to the parent graph, so those that fan out there are joined.
        sends = [output for output in outputs if _sends_to_parent(output)]
        rest = [each if isinstance(each, Command) else wrap([each]) for each in outputs if not _sends_to_parent(each)]
        joined: list[Any] = [Command(graph=Command.PARENT, goto=[send for each in sends for send in each.goto])]
        return rest + (joined if sends else [])


async def side_by_side(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Let every call finish before an exception leaves, and raise the interrupts of all of them together."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    raised = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in raised:
        if not isinstance(error, GraphInterrupt):
            raise error
    if raised:
        # Functions that interrupt in the shared task have one id, and LangGraph asks them one at a time.
        questions: dict[str, Any] = {}
        for question in (each for error in raised for each in error.args[0]):
            questions.setdefault(question.id, question)
        raise GraphInterrupt(tuple(questions.values()))
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]


def _sent_calls(input: Any, config: RunnableConfig | None) -> tuple[list[Any], Any] | None:
    """The calls and the state, if the input is in one of the two forms in which `Send` brings calls to a `ToolNode`."""
    if isinstance(input, dict) and input.get("__type") == "tool_call_with_context":
        return [input["tool_call"]], input["state"]
    if isinstance(input, list) and input and isinstance(input[-1], dict) and input[-1].get("type") == "tool_call":
        return input, read_state(ensure_config(config))
    return None


def _sends_to_parent(output: Any) -> bool:
    if not isinstance(output, Command) or output.graph != Command.PARENT or output.update:
        return False
    return isinstance(output.goto, list) and all(isinstance(each, Send) for each in output.goto)
