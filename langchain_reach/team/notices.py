"""What the user is told of writes in code, whatever a draft says and in whatever language."""

from collections.abc import Iterator

from langchain_reach.plans.records import UNDONE, Record, calls_of, in_doubt, under_way
from langchain_reach.team.facts import confirms
from langchain_reach.team.findings import Results, call_in_words, for_user

_MOST_DONE = 10  # of one step


def notice(draft: str, results: Results) -> str:
    """What became of every write and failed read, unless all went as planned and the draft says so."""
    writes = {name: record for name, record in results.items() if record.get("writes")}
    as_planned = all(each["status"] not in ("failed", "not_run") for each in results.values())
    told = all(not is_skipped(each) and confirms(draft, each["tool"]) for each in writes.values())
    # "There are none left" reads as if it owned up to a look-up that failed.
    lost = [
        f"Failed: {call_in_words(each)}. {for_user(each['error']['message'])}"
        for name, each in results.items()
        if each["tool"] and each["status"] == "failed" and name not in writes
    ]
    return "" if as_planned and told else "\n".join(filter(None, [*lost, account(writes)]))


def account(writes: Results) -> str:
    return "\n".join(line for name, record in writes.items() for line in _lines(name, record))


def is_skipped(record: Record) -> bool:
    return record["status"] == "skipped" or record.get("items") == []


def _lines(name: str, record: Record) -> Iterator[str]:
    if record.get("items") == []:
        yield f"Not done: {record['tool']}. No item called for it."
    outcomes = [_outcome(call, record.get("undo", {}).get(each)) for each, call in calls_of(name, record)]
    plain = [each for each in outcomes if each.startswith(("Done", "Undone"))]
    yield from plain[:_MOST_DONE]
    if len(plain) > _MOST_DONE:
        yield f"And {len(plain) - _MOST_DONE} more calls of {record['tool']} like the last."
    yield from (each for each in outcomes if not each.startswith(("Done", "Undone")))
    if left := record.get("items", []).count(None):
        outcome = "Not confirmed" if record["status"] == "started" else "Not done"
        yield f"{outcome}: {left} more {'call' if left == 1 else 'calls'} of {record['tool']}."


def _outcome(call: Record, undoing: str | None) -> str:
    what = call_in_words(call)
    if under_way(call):
        return f"Still under way: {what}. It may yet happen, so check before you ask for it again."
    if in_doubt(call):
        return f"Outcome unknown: {what}. It may or may not have happened, so check before you ask for it again."
    if undoing:
        return f"Undone: {what}." if undoing == UNDONE else f"Not undone: {what}. {for_user(undoing)}"
    if call["status"] == "done":
        return f"Done: {what}."
    cause = for_user(call["error"]["message"] if "error" in call else call["text"])
    return f"{'Partly done' if call.get('achieved') else 'Not done'}: {what}. {cause}"
