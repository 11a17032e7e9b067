"""Turn a reply or a failure into the text that the model reads."""

import math
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.handles import Handles
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.preview import preview

_SMALLEST_PREVIEW = 200
_WRAPPING = len('{"notes":[""],"result":}')

_NEXT = {
    ErrorKind.UNKNOWN_TOOL: "Use one of the tools you were given.",
    ErrorKind.INVALID_ARGUMENTS: "Nothing was sent. Correct this and call again.",
    ErrorKind.DENIED: "Do not try again; tell the user that this is not allowed.",
    ErrorKind.NEEDS_APPROVAL: "Tell the user that this needs approval.",
    ErrorKind.DECLINED: "Do not ask again unless the user wants it.",
    ErrorKind.REJECTED: "Act on this reason, or tell the user.",
    ErrorKind.AUTH_FAILED: "The credentials are at fault, not the arguments. Do not try again; tell the user.",
    ErrorKind.RATE_LIMITED: "Go on without it, or tell the user to try later.",
    ErrorKind.UNAVAILABLE: "Go on without it, or tell the user to try later.",
    ErrorKind.TIMEOUT: "Go on without it, or tell the user to try later.",
    ErrorKind.INVALID_RESULT: "Do not guess the answer; tell the user that it could not be had.",
    ErrorKind.OUTCOME_UNKNOWN: (
        "The write may or may not have happened. Do not repeat it or a variant of it: "
        "check with a read if you can, and tell the user that it is uncertain."
    ),
    ErrorKind.PENDING: "Call reach_read with the handle {handle} for the answer.",
    ErrorKind.TOOL_ERROR: "Tell the user, unless other arguments would avoid this.",
}


def advice_for(call: Call, failure: ToolFailure) -> str:
    """What the model should do next."""
    advice = "Ask again later." if failure.kind is ErrorKind.PENDING and not call.handle else _NEXT[failure.kind]
    advice = advice.format(handle=call.handle)
    if failure.retry_after:
        advice = f"Wait {math.ceil(failure.retry_after)} s. {advice}"
    return advice


def explain(call: Call, failure: ToolFailure, max_chars: int) -> tuple[ToolFailure, str]:
    """The failure with what to do next, and its text. The cause is shortened before the advice is."""
    advice = advice_for(call, failure)
    head = f"Error ({failure.kind}): "
    cause = failure.message.removesuffix(advice).strip()  # a function may pass on the failure of a call that it made
    cause = _clip(cause if cause.endswith((".", "?", "!", "。")) else f"{cause}.", max_chars - len(head + advice) - 1)
    message = f"{cause} {advice}"
    return ToolFailure(failure.kind, message, failure.sent, failure.retry_after), (head + message)[:max_chars]


def plain_text(spec: ToolSpec, reply: Reply) -> str | None:
    """The text of a reply that fits, else None."""
    text = reply.text
    if reply.value is None and spec.writes:
        text = '{"ok":true}'
    elif not text.strip():
        text = dumps(text)
    if reply.warnings:
        text = _with_notes(text, reply.warnings, is_json=not isinstance(reply.value, str))
    return text if len(text) <= spec.policy.max_chars else None


async def preview_text(spec: ToolSpec, call: Call, reply: Reply, handles: Handles) -> str:
    """Keep a large reply under a handle, and describe it."""
    max_chars = spec.policy.max_chars
    call.handle = await handles.keep(call, reply, max_chars)
    notes = " ".join(reply.warnings)
    while notes and len(dumps(notes)) + _WRAPPING > max_chars // 2:
        notes = notes[: len(notes) * 3 // 4]
    room = max_chars - (len(dumps(notes)) + _WRAPPING if notes else 0)
    if room < _SMALLEST_PREVIEW:  # a note, such as that a write was not sent again, matters more than first rows
        text = dumps({"handle": call.handle, "help": "Too large to show. Use reach_read."})
    else:
        text = await in_thread(preview, reply.value, call.handle, room)
    return _with_notes(text, (notes,), is_json=True) if notes else text


def _with_notes(text: str, notes: tuple[str, ...], *, is_json: bool) -> str:
    if is_json:
        return f'{{"notes":{dumps(notes)},"result":{text}}}'
    return "\n".join([*(f"Note: {note}" for note in notes), text])


def _clip(text: str, size: int) -> str:
    return text if len(text) <= size else text[: max(size - 1, 0)] + "…"


def blocks(reply: Reply, text: str, *, whole: bool) -> list[Any]:
    """A reply's content blocks. If their text is too long, the preview takes its place beside the other blocks."""
    content = reply.content or []
    if whole:
        return [*({"type": "text", "text": f"Note: {note}"} for note in reply.warnings), *content]
    others = [block for block in content if isinstance(block, dict) and block.get("type") != "text"]
    return [{"type": "text", "text": text}, *others]
