"""What became of a step, as plain data that a checkpoint can hold.

A record has `tool`, `status` and `text`. A call that was made adds `args`, and `value` or `error`. A step with
`for_each` has a record for each call under `items`, and `achieved` if it failed after some had succeeded.
A step whose tool writes has `writes`, whether or not it ran. The team moves large parts to handles under `kept`.

    done       It succeeded.
    failed     It did not, or not surely: `error` has `kind` and `message`.
    skipped    Its condition was false, or it needed a step that was skipped.
    not_run    A failure kept it from running.
    refused    Its arguments were not valid, and may yet be mended.
    started    Some of its calls are still to be made.
"""

from collections.abc import Iterator
from typing import Any

from langchain_reach.core.errors import UNDECIDED, ErrorKind, ToolFailure
from langchain_reach.core.result import PERSON, Result
from langchain_reach.schemas.encoding import as_text, to_data

Record = dict[str, Any]

OVER = frozenset({"done", "failed", "skipped", "not_run"})
#: Once an atomic plan has stopped, a record has under `undo`, for each of its writes, this or the reason why not.
UNDONE = "undone"


def not_done(result: Result, *, writes: bool) -> ToolFailure | None:
    """Why a call did not do its job. A person's answer stands in for a read, but makes no write happen."""
    if result.ok and writes and result.source == PERSON:
        return ToolFailure(ErrorKind.DECLINED, f"Not sent. A person answered in its place: {as_text(result.value)}")
    return result.error


def record_of(result: Result, *, writes: bool) -> Record:
    error = not_done(result, writes=writes)
    record = failed(result.tool, error) if error else {"tool": result.tool, "status": "done", "text": result.text}
    record["args"] = to_data(result.args)
    if not error:
        record["value"] = to_data(result.value)
    extras = {name: getattr(result, name) for name in ("source", "write_id", "repeated", "handle", "warnings")}
    return record | {name: value for name, value in (extras | {"writes": writes}).items() if value}


def failed(tool: str | None, error: ToolFailure) -> Record:
    fault = {"kind": error.kind.value, "message": error.message}
    return {"tool": tool, "status": "failed", "text": f"Error ({error.kind}): {error.message}", "error": fault}


def passed_over(tool: str | None, status: str, why: str) -> Record:
    return {"tool": tool, "status": status, "text": why}


def calls_of(name: str, record: Record) -> Iterator[tuple[str, Record]]:
    """Each call of a step, with a name such as `etas[2]` where there are several."""
    if "items" not in record:
        yield name, record
    for index, item in enumerate(record.get("items", ())):
        if item:
            yield f"{name}[{index}]", item


def value_of(record: Record) -> Any:
    if "items" in record:
        return [item["value"] for item in record["items"] if item and item["status"] == "done"]
    return record["value"]


def was_tried(record: Record) -> bool:
    """Whether it is a write, and got as far as a call."""
    return bool(record.get("writes")) and not {"args", "items", "kept"}.isdisjoint(record)


def has_lost_items(record: Record) -> bool:
    """Whether the records of its calls were too large for a checkpoint, and their handle has expired."""
    return "items" in record.get("kept", {}) and "items" not in record


def error_kind(record: Record) -> str | None:
    return record["error"]["kind"] if "error" in record else None


def in_doubt(record: Record) -> bool:
    return bool(record.get("writes")) and error_kind(record) in UNDECIDED


def under_way(record: Record) -> bool:
    """Whether it is a write that had no answer by its deadline, and is still being carried out."""
    return in_doubt(record) and error_kind(record) == ErrorKind.PENDING
