"""Putting questions to the team, and showing its calls as they happen."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TextIO
from uuid import uuid4

from langchain_reach.cli import terminal
from langchain_reach.cli.exits import Exit
from langchain_reach.cli.terminal import brief, say, span
from langchain_reach.core.errors import ReachError
from langchain_reach.core.secrets import Secrets

if TYPE_CHECKING:
    from langchain_reach import Caller, Reach
    from langchain_reach.pipeline.events import Event


class Conversation:
    """One thread with the team. The narration goes to `file`."""

    def __init__(
        self,
        reach: "Reach",
        model: Any,
        caller: "Caller | None",
        file: TextIO,
        *,
        thread: str | None = None,
        only: list[str] | None = None,
    ) -> None:
        from langgraph.checkpoint.memory import InMemorySaver

        from langchain_reach import create_team

        if isinstance(model, str) and not os.environ.get("OPENAI_API_KEY"):
            raise ReachError(
                "OPENAI_API_KEY is not set. For a local server, set it to any text, and OPENAI_BASE_URL to the "
                "server's address, such as http://127.0.0.1:11434/v1."
            )
        self._team = create_team(model, reach, caller=caller, only=only, checkpointer=InMemorySaver())
        self._model, self._file = model, file
        self._thread = thread or f"cli-{uuid4().hex[:12]}"
        self._calls: list[dict[str, Any]] = []
        for event in ("call", "retry", "failover", "breaker"):
            reach.on(event, self._narrate)

    def ask(self, question: str) -> dict[str, Any]:
        """`status`, `answer`, `calls`, and `waiting`: the call that no one was there to approve, if any."""
        from langgraph.types import Command

        self._calls = []
        state = self._run({"messages": [("user", question)]})
        while (asked := state.get("__interrupt__")) and terminal.is_interactive() and _is_approval(asked[0].value):
            agreed = terminal.approves(asked[0].value["name"], asked[0].value["args"])
            state = self._run(Command(resume={asked[0].id: {"type": "approve" if agreed else "reject"}}))
        report = {"question": question, "thread": self._thread, "calls": self._calls}
        if not asked:
            return report | {"status": state["status"], "answer": str(state["messages"][-1].text), "waiting": None}
        waiting = asked[0].value
        why = f"A tool paused to ask something that this command cannot answer: {brief(waiting, 300)}"
        if _is_approval(waiting):
            why = f"A person must approve {waiting['name']}, so it was not sent. Run this on a terminal to be asked."
        return report | {"status": "needs_approval", "answer": why, "waiting": waiting}

    def _run(self, given: Any) -> dict[str, Any]:
        config: Any = {"configurable": {"thread_id": self._thread}}
        state: dict[str, Any] = {}
        try:
            with terminal.progress("Working"):
                for mode, chunk in self._team.stream(given, config, stream_mode=["custom", "values"]):
                    data: Any = chunk
                    if mode == "values":
                        state = data
                    elif isinstance(data, dict):
                        self._narrate_team(data)
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in ("openai", "langchain_openai", "langchain_core"):
                raise
            raise ReachError(_model_trouble(str(self._model), error)) from None
        return state

    def _narrate_team(self, event: dict[str, Any]) -> None:
        if event.get("reach") == "step_end" and event["status"] in ("skipped", "not_run"):
            self._line("skip", "dim", f"{event['tool']}: {brief(event['text'])}")

    def _narrate(self, event: "Event") -> None:
        data = event.data
        if event.name == "call":
            result = data["result"]
            outcome = result.error.kind.value if result.error else "ok"
            self._calls.append(
                {"tool": result.tool, "outcome": outcome, "attempts": result.attempts, "trace_id": result.trace_id}
            )
            tries = f", {result.attempts} attempts" if result.attempts > 1 else ""
            said = f"{result.tool} {brief(result.args)}: {outcome} ({span(result.elapsed)}{tries})"
            self._line("call", "green" if result.ok else "red", said)
        elif event.name == "retry":
            self._line("retry", "yellow", f"{event.tool} in {span(data['wait'])}: {brief(data['message'], 160)}")
        else:
            self._line(event.name, "yellow", f"{event.tool}: {brief(data)}")

    def _line(self, label: str, style: str, text: str) -> None:
        say((f"  {label:<6} ", style), text, file=self._file)


def _is_approval(request: Any) -> bool:
    return isinstance(request, dict) and request.get("type") == "tool_approval"


def _model_trouble(model: str, error: Exception) -> str:
    where = os.environ.get("OPENAI_API_BASE") or os.environ.get("OPENAI_BASE_URL") or "OpenAI"
    status = getattr(error, "status_code", None)
    if status in (401, 403):
        problem = f"{where} refused the key. Check OPENAI_API_KEY."
    elif status == 404:
        problem = f"{where} has no model {model!r}. Check --model, and that OPENAI_BASE_URL ends in /v1."
    elif any(kind.__name__ == "APIConnectionError" for kind in type(error).__mro__):
        problem = f"The model cannot be reached at {where}. Check OPENAI_BASE_URL, and that the server is running."
    else:
        problem = f"The model {model!r} at {where} failed: {brief(str(error), 500)}"
    return Secrets(os.environ).clean_error(problem)


def questions(given: str | None) -> Iterator[str]:
    """The one that was given or piped in, else each that the user types."""
    if given is None and terminal.is_interactive():
        terminal.note("Ask a question, or press Enter to leave.")
        while question := terminal.prompt("> "):
            yield question
    elif question := (_piped() if given is None else given).strip():
        yield question
    else:
        raise ReachError("Give a question, as an argument or on standard input.")


def _piped() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ReachError("The question on standard input is not UTF-8 text.") from None


def exit_code(report: dict[str, Any]) -> Exit:
    if any(call["outcome"] == "outcome_unknown" for call in report["calls"]):
        return Exit.UNKNOWN
    if report["status"] in ("needs_input", "needs_approval"):
        return Exit.NEEDS_PERSON
    return Exit.OK if report["status"] == "done" else Exit.FAILED
