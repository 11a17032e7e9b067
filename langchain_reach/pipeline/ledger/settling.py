"""What becomes of an entry once its write has been tried."""

from collections.abc import Iterable

from langchain_reach.core.errors import ReachError
from langchain_reach.pipeline.ledger.claiming import Request
from langchain_reach.pipeline.ledger.entry import Entry, Status, UnsettledWrite
from langchain_reach.pipeline.ledger.pages import Pages


def succeeded(pages: Pages, entry_id: str, reply: bytes | None, *, told: bool) -> None:
    """A success is a fact, whoever holds the entry and whatever was said of it."""
    entry = pages.entry(entry_id)
    if entry is None or (entry.status == "done" and not told):
        return
    if reply is not None:
        pages.keep_reply(entry, reply)
    entry.told, entry.error = told, None
    pages.move(entry, "done")
    if entry.group != entry.id and (parent := pages.entry(entry.group)) and parent.status == "unknown":
        succeeded(pages, parent.id, reply, told=False)
    for fallback in map(pages.entry, entry.fallbacks):
        if fallback and fallback.status == "unknown":  # the doubt was the fallback's, and `verify` has ended it
            pages.move(fallback, "done")


def ended(pages: Pages, entry_id: str, claim: str, status: Status, error: list[str] | None = None) -> None:
    """The call that held a claim ended without a success. Doubt from an earlier request stays."""
    entry = pages.entry(entry_id)
    if entry is None or entry.claim != claim:
        return
    if entry.is_open:
        entry.error = error or entry.error
        pages.move(entry, "unknown" if entry.sticky else status)


def unheard(pages: Pages, entry_id: str, claim: str) -> None:
    """The call was cancelled just as it got its success."""
    if (entry := pages.entry(entry_id)) and entry.claim == claim and entry.status == "done":
        entry.told = False
        pages.save(entry)


def taken_back(pages: Pages, entry_id: str, claim: str) -> None:
    """Its answer went back to the system, which will give it to the next call."""
    if (entry := pages.entry(entry_id)) and entry.claim == claim:
        pages.move(entry, "void")


def redirected(pages: Pages, entry_id: str, claim: str, endpoint: str | None) -> bool:
    """Note where a write goes next. False if the claim was lost, so that it must not go."""
    entry = pages.entry(entry_id)
    if entry is None or entry.claim != claim or entry.status != "running":
        return False
    entry.endpoint = endpoint
    pages.save(entry)
    return True


def undone(pages: Pages, entry_id: str) -> None:
    if (entry := pages.entry(entry_id)) and entry.status == "done":
        entry.undone = entry.told = True
        pages.save(entry)
        for fallback_id in entry.fallbacks:
            undone(pages, fallback_id)


def unsettled(pages: Pages, open_ids: Iterable[str]) -> list[UnsettledWrite]:
    """Oldest first. A write and its fallback count once."""
    unknown = {entry.id: entry for entry in map(pages.entry, open_ids) if entry and entry.status == "unknown"}
    shown = [entry for entry in unknown.values() if entry.group == entry.id or entry.group not in unknown]
    return [describe(entry) for entry in sorted(shown, key=lambda entry: entry.started)]


def settle(pages: Pages, entry_id: str, *, happened: bool) -> None:
    entry = pages.entry(entry_id)
    if entry is None or entry.status != "unknown":
        state = "is still being sent" if entry and entry.is_open else "is already settled" if entry else "is not known"
        raise ReachError(f"The write {entry_id!r} {state}. unsettled() lists those that can be settled.")
    for each in (entry, *map(pages.entry, entry.fallbacks)):
        if each and each.status == "unknown":
            each.told, each.error = False, None
            pages.move(each, "done" if happened else "void")


def describe(entry: Entry) -> UnsettledWrite:
    return UnsettledWrite(
        id=entry.id,
        tool=entry.tool,
        target=entry.target,
        args=entry.args,
        caller=entry.caller,
        tenant=entry.tenant,
        thread=entry.thread,
        started=entry.started,
        reason=entry.error[1] if entry.error else "",
        endpoint=entry.endpoint or None,
        idempotency_key=entry.idempotency_key,
    )


def has_past(pages: Pages, request: Request) -> bool:
    """Whether this call, or a write that it would stand for, has been or may have been carried out."""
    last = pages.follow(f"same/{request.entry.same}")
    if last and last.holds_key and (last.is_open or not last.told):
        return True
    keyed = (pages.follow(f"key/{key}") for key in request.entry.keys)
    return any(entry and entry.holds_key for entry in keyed) or was_made(pages, request.replay)


def was_made(pages: Pages, replay: str | None) -> bool:
    """Whether this very call has been, or may have been, carried out in an earlier run of its task."""
    entry = pages.follow(f"replay/{replay}") if replay else None
    return entry is not None and entry.holds_key
