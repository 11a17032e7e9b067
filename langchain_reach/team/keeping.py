"""Keeping the large parts of a record out of checkpoints. Under `kept`, it has a handle for each."""

import re
from contextlib import suppress

from langchain_core.runnables import RunnableConfig

from langchain_reach.adapters.access import Access
from langchain_reach.core.errors import StoreError, ToolFailure
from langchain_reach.plans.records import Record
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.sketch import size, sketch
from langchain_reach.team.findings import ALL_CHARS

_PARTS = ("args", "value", "items")
_MOST_CHARS = 10_000
# LangGraph's serializer takes neither an integer of over 64 bits nor half of a surrogate pair.
_UNSAVEABLE = re.compile(r"(?:^|[:,\[])-?\d{19}|[\ud800-\udfff]|\\ud[89a-f]")


async def packed(record: Record, access: Access, config: RunnableConfig) -> Record:
    if len(record["text"]) > ALL_CHARS and "value" in record:  # as a tool's max_chars may allow
        notes = record.get("warnings")
        whole = {"notes": notes, "result": record["value"]} if notes else record["value"]
        record = record | {"text": dumps(sketch(whole, ALL_CHARS))}
    kept = dict(record.get("kept", {}))
    for part in _PARTS:
        if part in record and part not in kept and not _is_small(record[part]):
            handle = record.get("handle") if part == "value" else None
            kept[part] = handle or await access.gateway.keep(access.prepare("", None, config), record[part])
    return {key: value for key, value in record.items() if key not in kept} | {"kept": kept} if kept else record


async def unpacked(record: Record, access: Access, config: RunnableConfig) -> Record:
    """A part whose handle has expired stays missing."""
    whole = dict(record)
    for part, handle in record.get("kept", {}).items():
        with suppress(ToolFailure, StoreError):
            whole[part] = await access.gateway.recall(access.prepare("", None, config), handle or "")
    return whole


def _is_small(value: object) -> bool:
    return size(value, _MOST_CHARS) <= _MOST_CHARS and not _UNSAVEABLE.search(dumps(value))
