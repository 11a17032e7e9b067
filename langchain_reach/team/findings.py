"""The results of a task in words: for the models, for the checks, and for the user when no draft will do."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_reach.plans.records import UNDONE, Record, calls_of, in_doubt
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.sketch import sketch
from langchain_reach.schemas.wording import shorten
from langchain_reach.team.facts import Trouble
from langchain_reach.team.state import Status

Results = Mapping[str, Record]

#: The most that a model reads of all results together.
ALL_CHARS = 24_000
_ADVICE = re.compile(r"(?<=[.!?。] )[^.!?。]*(?:the user|Do not )[^.!?。]*\.\s*")


def listed(results: Results, heading: str = "Results:") -> str:
    """A line for each step. The short ones stay whole, and the long ones share the room that is left."""
    left, shown = ALL_CHARS, {}
    for served, name in enumerate(sorted(results, key=lambda name: len(results[name]["text"]))):
        shown[name] = _text(results[name], max(200, left // (len(results) - served)))
        left -= len(shown[name])
    lines = [f"{name} {call_in_words(record)}: {shown[name]}{_undoing(record)}" for name, record in results.items()]
    return "\n".join([heading, *lines]) if lines else ""


def evidence_in(results: Results) -> list[Any]:
    """What systems were sent and what they said. A judgement is a model's word, and proves nothing."""
    calls = [call for name, record in results.items() if record["tool"] for _, call in calls_of(name, record)]
    found = [call[part] for call in calls for part in ("args", "value") if part in call]
    previews = [call["text"] for call in calls if "handle" in call or "kept" in call]
    return [*found, *previews, *(note for call in calls for note in call.get("warnings", ()))]


def troubles_in(results: Results) -> list[Trouble]:
    found = []
    for name, record in results.items():
        tool = record["tool"] or "judgement"
        if "error" in record:
            kind = "outcome_unknown" if in_doubt(record) else record["error"]["kind"]
            found.append(Trouble(name, tool, kind, record["error"]["message"]))
        elif record["status"] == "not_run":
            found.append(Trouble(name, tool, "not_run", record["text"]))
        if UNDONE in record.get("undo", {}).values():
            found.append(Trouble(name, tool, "undone", "It was done, and then undone."))
    return found


def status_of(results: Results, *, answered: bool) -> Status:
    if answered and not troubles_in(results):
        return "done"
    if any("undo" in record for record in results.values()):
        standing = any(how != UNDONE for record in results.values() for how in record.get("undo", {}).values())
        return "partial" if standing else "failed"
    got = any(each["status"] == "done" or each.get("achieved") or in_doubt(each) for each in results.values())
    return "partial" if got else "failed"


def report(results: Results, why: str = "") -> str:
    """The true results and what is missing, in no model's words."""
    known, missing = [], []
    for record in results.values():
        if record["tool"] and (record["status"] == "done" or record.get("achieved")):
            text = dumps(sketch(record["value"], 1_000)) if record.get("value") else shorten(record["text"], 1_000)
            known.append(
                f"- {call_in_words(record)}: {text}{' (undone)' if UNDONE in record.get('undo', {}).values() else ''}"
            )
        in_notice = record.get("writes") or (record["tool"] and record["status"] == "failed")
        if record["status"] != "done" and not in_notice:
            cause = record["error"]["message"] if "error" in record else record["text"]
            missing.append(f"- {call_in_words(record)} was not done. {for_user(cause)}")
    parts = [why or "I could not write an answer that passed my checks."]
    parts += ["\n".join([title, *lines]) for title, lines in (("Results:", known), ("Missing:", missing)) if lines]
    return "\n\n".join(parts)


def for_user(message: str) -> str:
    """Without the advice that is meant for a model."""
    return shorten(_ADVICE.sub("", message[:1_000]).strip(), 300)


def call_in_words(record: Record) -> str:
    return f"{record['tool'] or 'judgement'}{_arguments(record)}"


def _arguments(record: Record) -> str:
    return f"({dumps(sketch(record['args'], 300))})" if record.get("args") else ""


def _text(record: Record, room: int) -> str:
    text: str = record["text"]
    if len(text) > room and "value" in record:
        return dumps(sketch(record["value"], room))
    return text if len(text) <= room else dumps(sketch(text, room))


def _undoing(record: Record) -> str:
    outcomes = dict.fromkeys(record.get("undo", {}).values())
    return "".join(" Then it was undone." if how == UNDONE else f" NOT undone: {how}" for how in outcomes)
