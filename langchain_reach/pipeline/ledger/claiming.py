"""Whether a write may be sent. This is the one place that decides it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from langchain_reach.pipeline.ledger.entry import Entry
from langchain_reach.pipeline.ledger.pages import Pages
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.encoding import dumps


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        entry: The entry that the write gets, if it proves to be a new one.
        replay: The same each time that LangGraph runs this call.
        resend_to: The endpoints where an unknown write of this tool may be sent again.
        resend_for: For how many seconds after its first request that is safe.
        told: Answers to earlier `ask_thread` verdicts, by the entry's claim.
    """

    entry: Entry
    replay: str | None = None
    resend_to: Collection[str] = ()
    resend_for: float = math.inf
    told: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """
    send        Claimed. If the entry is sticky, this is a resend.
    wait        The same write is on its way now.
    ask_thread  The same write succeeded; whether this is a new one depends on whether the thread was told.
    replayed    This very call has run: here is its reply.
    repeated    This write has been done for another call: here is its reply.
    doubt       This write may have been done.
    refuse      Not sent, with `error`.
    """

    action: Literal["send", "wait", "ask_thread", "replayed", "repeated", "doubt", "refuse"]
    entry: Entry
    reply: bytes | None = None
    error: list[str] | None = None


def claim(pages: Pages, request: Request) -> Verdict:
    return (
        _as_replay(pages, request)
        or _under_key(pages, request)
        or _as_repeat(pages, request)
        or _after_doubt(pages, request)
        or _as_new(pages, request)
    )


def _as_replay(pages: Pages, request: Request) -> Verdict | None:
    if request.replay is None:
        return None
    if error := pages.pointer(f"replay/{request.replay}").get("error"):
        return Verdict("refuse", request.entry, error=error)
    old = pages.follow(f"replay/{request.replay}")
    if old is None or old.status == "void":
        return None
    if (old.caller, old.tenant) != (request.entry.caller, request.entry.tenant):
        message = "Not sent again: this call was already made, for another caller than the run has now."
        return Verdict("refuse", old, error=["outcome_unknown", message])
    if old.status == "failed":
        return Verdict("refuse", old, error=old.error)
    return _join(pages, request, old, replayed=True)


def _under_key(pages: Pages, request: Request) -> Verdict | None:
    holders = [old for key in request.entry.keys if (old := pages.follow(f"key/{key}")) and old.holds_key]
    if any(old.what != request.entry.what for old in holders):
        message = "Not sent: this key was already used, with other arguments or by another caller."
        return _refuse(pages, request, "rejected", message)
    return _join(pages, request, holders[0]) if holders else None


def _as_repeat(pages: Pages, request: Request) -> Verdict | None:
    new = request.entry
    old = pages.follow(f"same/{new.same}")
    if old is None or old.status == "void" or old.undone:
        return None
    if old.status == "running":
        return Verdict("wait", old)
    twin = new.turn is not None and new.turn == old.turn
    # Keys that no entry holds say that this is another piece of business, however alike it looks.
    distinct = twin or bool(new.keys and old.keys)
    held = pages.now < old.changed + old.hold
    if old.status == "failed":
        kind, cause = old.error or ("rejected", "")
        message = f"Not sent, because the identical call before it failed: {cause}"
        return _refuse(pages, request, kind, message) if twin else None
    if old.status == "unknown":
        if held and distinct:
            message = "Not sent, because an identical write before it may or may not have happened."
            return _refuse(pages, request, "outcome_unknown", message)
        old.owed = old.prior
        return _join(pages, request, old) if held else None
    return None if new.keys and old.keys else _after_success(pages, request, old)


def _after_success(pages: Pages, request: Request, last: Entry) -> Verdict | None:
    """A turn that was lost with several identical writes in it gets as many recorded results, and no more."""
    new = request.entry
    old: Entry | None = last
    if new.is_beside(last) and (last.told or new.turn is not None):
        old = pages.entry(last.owed) if last.owed else None
    if old is None or old.status != "done" or old.undone:
        return None
    if not old.told:
        if pages.now >= old.changed + old.hold:
            return None
    elif old.mark is None or new.mark is None or request.told.get(old.claim):
        return None
    elif old.claim not in request.told:
        return Verdict("ask_thread", old)
    last.owed = old.prior
    pages.save(last)
    return _join(pages, request, old)


def _after_doubt(pages: Pages, request: Request) -> Verdict | None:
    """A model that is refused a repeat tends to change an argument and try again. Stop it once."""
    new = request.entry
    candidates = pages.doubts(new.lane)
    just_found = {old.id for old in pages.doubted}
    doubts = [
        old
        for old in candidates
        # Calls made side by side with the doubtful one are no reaction to it.
        if (old.turn is None or old.turn != new.turn) and (old.id in just_found or old.changed <= new.started)
    ]
    if not doubts:
        return None
    pages.warned(new.lane, doubts)
    earlier = "; ".join(dumps(old.args)[:300] for old in doubts[:3])
    message = (
        f"Not sent: an earlier call to {new.tool}, with {earlier}, may or may not have happened. "
        "If this call is meant to replace it, do not make it. If it is a separate matter, call again."
    )
    return _refuse(pages, request, "rejected", message)


def _as_new(pages: Pages, request: Request) -> Verdict:
    entry = replace(request.entry, pointers=[])
    for key in reversed(entry.keys):
        uses = pages.pointer(f"key/{key}").get("uses", 0) + 1
        pages.point(f"key/{key}", entry, uses=uses)
        # Workers that do not share a store still agree on this, and a freed key does not get its old answer.
        entry.idempotency_key = digest(key, uses)
    if (last := pages.follow(f"same/{entry.same}")) and entry.is_beside(last):
        entry.prior = last.id
    pages.point(f"same/{entry.same}", entry)
    if request.replay:
        pages.point(f"replay/{request.replay}", entry)
    if entry.group != entry.id and (parent := pages.entry(entry.group)):
        parent.fallbacks.append(entry.id)
        pages.save(parent)
    pages.move(entry, "running")
    return Verdict("send", entry)


def _join(pages: Pages, request: Request, old: Entry, *, replayed: bool = False) -> Verdict:
    """This call is the write that `old` records."""
    new = request.entry
    if old.status == "running":
        return Verdict("wait", old)
    if request.replay:
        pages.point(f"replay/{request.replay}", old)
    for key in new.keys:
        if key not in old.keys and not replayed:
            old.keys.append(key)
            pages.point(f"key/{key}", old, uses=pages.pointer(f"key/{key}").get("uses", 0))
    if old.same == new.same:
        old.mark, old.turn = new.mark, new.turn
    if old.status == "done":
        if old.same == new.same:
            old.told, old.claim = True, new.claim
        pages.save(old)
        return Verdict("replayed" if replayed else "repeated", old, reply=pages.reply(old))
    if old.endpoint not in request.resend_to or pages.now >= old.started + request.resend_for:
        pages.save(old)
        return Verdict("doubt", old)
    old.claim, old.owner, old.lease, old.sticky = new.claim, new.owner, new.lease, True
    pages.move(old, "running")
    return Verdict("send", old)


def _refuse(pages: Pages, request: Request, kind: str, message: str) -> Verdict:
    if request.replay:
        pages.note_refusal(f"replay/{request.replay}", [kind, message])
    return Verdict("refuse", request.entry, error=[kind, message])
