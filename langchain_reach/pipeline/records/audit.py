"""A call as an audit record."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import identity
from langchain_reach.core.result import Result
from langchain_reach.core.secrets import MASK, Secrets
from langchain_reach.pipeline.records.privacy import credential_fields, hints_at_credential, mask_in_text
from langchain_reach.pipeline.services import Services
from langchain_reach.schemas.encoding import as_text, dumps, loads
from langchain_reach.schemas.intake import excess
from langchain_reach.schemas.masking import field_values, map_text, mask_fields
from langchain_reach.stores.audit import Record

_LONGEST_ARGS = 4000
_LONGEST_RESULT = 500


def record_of(
    call: Call, result: Result, outcome: str, started: float, sensitive: Collection[str], services: Services
) -> Callable[[], Record]:
    """Take what the caller could still change, and leave the rest of the work to whoever writes the record."""
    try:
        # Arguments that were refused may be of any size.
        over = None if call.attempts or outcome == "ok" else excess(result.args, services.limits)
        args = f"[{over}]" if over else as_text(result.args)
    except (ValueError, RecursionError):
        args = "[not JSON]"
    if len(args) > 100_000:
        args = MASK if sensitive else args[:_LONGEST_ARGS]
    # In a preview or a page, a field's value may stand without its name.
    is_part = result.handle or result.source == "reach_read"
    text = (MASK if is_part else result.text) if sensitive else result.text[: 2 * _LONGEST_RESULT]
    tenant, caller = identity(call.caller)
    record: Record = {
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
    schema = call.spec.input_schema if call.spec else {}
    return partial(_masked, record, args, text, call.tries[:], sensitive, schema, services.secrets, call.secrets)


def _masked(
    record: Record,
    args: str,
    text: str,
    tries: list[dict[str, Any]],
    sensitive: Collection[str],
    schema: dict[str, Any],
    secrets: Secrets,
    used: list[str],
) -> Record:
    """The record with its arguments, result and attempts, as far as they may be kept."""
    data = _parsed(args)
    names = {*sensitive, *credential_fields(args), *credential_fields(text)}
    if sensitive and record["outcome"] != "ok":
        names.update(_unknown_names(data, dumps(schema)))
    hidden = [*used, *field_values(data, names)] if names else used

    def clean(item: str) -> str:
        return mask_in_text(secrets.clean(item, hidden), names)

    if not isinstance(data, dict) and (sensitive or hints_at_credential(args)):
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


def agent_of(call: Call) -> str | None:
    metadata = call.config.get("metadata") if call.config else None
    return (metadata.get("lc_agent_name") or metadata.get("langgraph_node")) if metadata else None


def _parsed(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return text


def _unknown_names(data: Any, schema: str) -> Iterator[str]:
    """In a call that failed, a sensitive value may stand under a misspelt name. `schema` is JSON text."""
    if isinstance(data, list):
        for member in data:
            yield from _unknown_names(member, schema)
    elif isinstance(data, dict):
        for key, member in data.items():
            yield from _unknown_names(member, schema) if f"{dumps(key)}:{{" in schema else [key]
