"""A call as an audit record."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import identity
from langchain_reach.core.result import Result
from langchain_reach.core.secrets import MASK, Secrets, is_secret_name
from langchain_reach.schemas.encoding import as_text, loads
from langchain_reach.schemas.masking import map_text, mask_fields

_LONGEST_ARGS = 4000
_LONGEST_RESULT = 500


def record_of(
    call: Call, result: Result, outcome: str, started: float, sensitive: Collection[str], secrets: Secrets
) -> Callable[[], dict[str, Any]]:
    """Take what the caller could still change, and leave the rest of the work to whoever writes the record."""
    try:
        args = as_text(result.args)
    except (ValueError, RecursionError):
        args = "[not JSON]"
    if len(args) > 100_000:
        args = MASK if sensitive else args[:_LONGEST_ARGS]
    # In a preview or a page, a field's value may stand without its name.
    is_part = result.handle or result.source == "reach_read"
    text = (MASK if is_part else result.text) if sensitive else result.text[: 2 * _LONGEST_RESULT]
    tenant, caller = identity(call.caller)
    record: dict[str, Any] = {
        "time": started,
        "trace_id": call.trace_id,
        "span_id": call.span_id,
        "thread": call.thread,
        "caller": caller,
        "tenant": tenant,
        "agent": agent_of(call),
        "tool": str(result.tool)[:200],
        "target": call.spec.target if call.spec else None,
        "endpoint": call.tries[-1]["endpoint"] if call.tries else None,
        "repairs": call.repairs[:20],
        "approval": call.approval,
        "outcome": outcome,
        "source": result.source,
        "write_id": call.write_id,
        "duration": result.elapsed,
    }
    tries, used = call.tries[:], call.secrets

    def finish() -> dict[str, Any]:
        data = _parsed(args)
        names = (
            {*sensitive, *(name for name in data if _is_credential(name))} if isinstance(data, dict) else {*sensitive}
        )
        hidden = [*used, *_values(data, names)] if names else used

        def clean(item: str) -> str:
            return secrets.clean(item, hidden)

        if sensitive and not isinstance(data, dict):
            data = MASK  # broken arguments have no fields to go by
        data = mask_fields(data, names)
        record["args"] = map_text(data, clean) if clean(args) is not args else data
        if len(args) > _LONGEST_ARGS:
            record["args"] = as_text(record["args"])[:_LONGEST_ARGS] + "…"
        short = clean(as_text(mask_fields(_parsed(text), sensitive)) if sensitive else text)
        record["result"] = short if len(short) <= _LONGEST_RESULT else short[:_LONGEST_RESULT] + "…"
        record["attempts"] = [
            {**each, "error": clean(each["error"])[:_LONGEST_RESULT]} if each["error"] else each for each in tries
        ]
        return record

    return finish


def agent_of(call: Call) -> str | None:
    metadata = call.config.get("metadata") if call.config else None
    return (metadata.get("lc_agent_name") or metadata.get("langgraph_node")) if metadata else None


def _is_credential(name: str) -> bool:
    lower = name.lower()
    return is_secret_name(name) and any(word in lower for word in ("passw", "secret", "api_key", "apikey"))


def _parsed(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return text


def _values(data: Any, names: Collection[str], inside: bool = False) -> Iterator[str]:
    """The text of sensitive arguments, which a server may echo in an error."""
    if isinstance(data, dict):
        for key, member in data.items():
            yield from _values(member, names, inside or key in names)
    elif isinstance(data, list):
        for member in data:
            yield from _values(member, names, inside)
    elif inside and data is not None and not isinstance(data, bool):
        yield str(data)
