"""A reply as bytes, for the ledger and a shared cache."""

import contextlib
import json
from typing import Any

from langchain_reach.core.result import Reply
from langchain_reach.schemas.encoding import loads
from langchain_reach.schemas.values import Conversion


def pack(reply: Reply) -> bytes:
    """A line of JSON, then whatever the reply's text does not give back, in LangGraph's checkpoint format."""
    head: dict[str, Any] = {"text": reply.text, "is_text": isinstance(reply.value, str)}
    head |= {"warnings": reply.warnings, "source": reply.source, "parts": []}
    extras = {"content": reply.content, "artifact": reply.artifact, "control": reply.control}
    if not head["is_text"] and not _is_plain(reply.value):
        extras["value"] = reply.value
    body = b""
    for name, extra in extras.items():
        if extra is not None:
            # What a checkpoint could not hold either is left out: the text still tells the outcome.
            with contextlib.suppress(Exception):
                form, data = _serializer().dumps_typed(extra)
                head["parts"].append([name, form, len(data)])
                body += data
    return json.dumps(head).encode() + b"\n" + body


def unpack(packed: bytes) -> Reply:
    line, _, body = packed.partition(b"\n")
    head = json.loads(line)
    value = head["text"]
    if not head["is_text"]:
        with contextlib.suppress(ValueError):  # deeper, or with a longer number, than can be read back
            value = loads(value)
    reply = Reply(value, warnings=tuple(head["warnings"]), text=head["text"], source=head["source"])
    for name, form, size in head["parts"]:
        data, body = body[:size], body[size:]
        # A class may have changed since, and that must not turn a recorded success into an exception.
        with contextlib.suppress(Exception):
            if (extra := _serializer().loads_typed((form, data))) is not None:
                setattr(reply, name, extra)
    return reply


def _is_plain(value: Any) -> bool:
    """Whether its JSON gives it back as it is. A Decimal may come back as a float."""
    conversion = Conversion()
    return conversion.run(value) is value and not conversion.decimals


def _serializer() -> Any:
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    return JsonPlusSerializer()
