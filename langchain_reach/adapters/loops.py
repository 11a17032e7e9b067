"""Noticing that a model is going round in circles, and ending its run with what is known."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from langchain_reach.adapters.history import NOTE, note_of, this_run
from langchain_reach.adapters.messages import with_text
from langchain_reach.core.gateway import Gateway
from langchain_reach.pipeline.catalog.registry import RESERVED
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.encoding import canonical

_WARN_AFTER = 2
_STOP_FAILING_AFTER = 5
_STOP_REPEATING_AFTER = 10  # a model may be right to ask again for a status that has not changed
_STOP_ALL_FAILED_AFTER = 15  # new mistakes are no progress either
_TURNS_LOOKED_AT = 30
_LEAST_MAX_CHARS = 200

WARNING = (
    "Warning: same call, same outcome as before. Do something else or answer the user, or the run will be stopped."
)

_Turn = list[tuple[dict[str, Any], ToolMessage]]


def judge(messages: Sequence[Any]) -> tuple[bool, AIMessage | None]:
    """For a conversation that ends in tool results: whether to warn the model, and the last message if it must stop."""
    turns = list(_latest_turns(this_run(messages)))[::-1]
    if len(turns) <= _WARN_AFTER:
        return False, None
    seen: set[tuple[str, str, str]] = set()
    stale = failing = 0
    for turn in turns:
        outcomes = {(call["name"], canonical(call["args"]), _outcome(answer)) for call, answer in turn}
        stale = stale + 1 if outcomes <= seen else 0
        failing = failing + 1 if all(answer.status == "error" for _, answer in turn) else 0
        seen |= outcomes
    waiting = any(note_of(answer).get("kind") == "pending" for _, answer in turns[-1])
    stuck = min(stale, failing) >= _STOP_FAILING_AFTER and not waiting
    if stuck or stale >= _STOP_REPEATING_AFTER or failing >= _STOP_ALL_FAILED_AFTER:
        return True, _last_message(turns)
    return stale >= _WARN_AFTER, None


def with_warning(message: ToolMessage, gateway: Gateway) -> ToolMessage:
    """Where both do not fit in `max_chars`, the text gives way: the model has read it before."""
    spec, text = gateway.find(message.name or ""), message.text
    # A built-in tool passes on another tool's text, whose limit is not known here.
    limit = spec.policy.max_chars if spec and spec.name not in RESERVED else max(len(text), _LEAST_MAX_CHARS)
    room = limit - len(WARNING) - 2
    warned = f"{text if len(text) <= room else text[: room - 1] + '…'}\n\n{WARNING}"
    metadata = {**message.response_metadata, NOTE: {**note_of(message), "outcome": _outcome(message)}}
    return message.model_copy(update={"content": with_text(message, warned), "response_metadata": metadata})


def _latest_turns(messages: Sequence[Any]) -> Iterator[_Turn]:
    answers: dict[str | None, ToolMessage] = {}
    count = 0
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answers[message.tool_call_id] = message
        elif isinstance(message, AIMessage):
            turn = [(dict(call), answers[call["id"]]) for call in message.tool_calls if call["id"] in answers]
            count, answers = count + 1, {}
            # Other tools are not ours to judge: one may well answer "ok" each time, and do something each time.
            if count > _TURNS_LOOKED_AT or not turn or not all(note_of(answer) for _, answer in turn):
                return
            yield turn


def _outcome(answer: ToolMessage) -> str:
    note = note_of(answer)
    if answer.status == "error":
        return str(note.get("kind"))
    # Each write that is carried out has an id of its own, and so counts as progress.
    return str(note.get("outcome") or note.get("write_id") or digest(answer.text.replace(note.get("handle", "\0"), "")))


def _text(answer: ToolMessage) -> str:
    return answer.text.removesuffix(WARNING).rstrip()


def _last_message(turns: list[_Turn]) -> AIMessage:
    latest = {f"{call['name']} {canonical(call['args'])[:200]}": answer for turn in turns for call, answer in turn}
    lines = [f"- {call}: {_text(answer)[:400]}" for call, answer in list(latest.items())[-10:]]
    heading = "I stopped because I kept repeating calls without getting further. This is what they returned:"
    return AIMessage("\n".join([heading, *lines]))
