"""How the ledger lies in a store.

write/ID      an entry                     same/DIGEST    the latest entry for that write
reply/ID      its recorded reply           key/DIGEST     the entry under a business key, and how many it has had
open/ID       there while it is open       replay/DIGEST  the entry, or the refusal, that a call in a graph got
lane/DIGEST   a lane's running entries, and the doubts that it has yet to be warned of
"""

import json
from typing import Any

from langchain_reach.pipeline.ledger.entry import Entry, Status
from langchain_reach.schemas.encoding import dumps, loads
from langchain_reach.stores.base import Transaction

KEPT_SECONDS = 30 * 86400
OPEN = "open/"


class Pages:
    """The ledger within one transaction.

    Attributes:
        doubted: Entries that turned unknown in it.
    """

    def __init__(self, txn: Transaction, now: float, owner: str) -> None:
        self.now = now
        self.doubted: list[Entry] = []
        self._txn = txn
        self._alive = {owner: True}

    def entry(self, entry_id: str) -> Entry | None:
        """An entry as it stands: a claim whose process has died is unknown."""
        stored = self._txn.get(f"write/{entry_id}")
        if stored is None:
            return None
        entry = Entry(**loads(stored))
        if entry.status == "running" and self._abandoned(entry.owner, entry.lease):
            entry.error = ["outcome_unknown", "The process that was sending it stopped before it had an answer."]
            self.move(entry, "unknown")
        return entry

    def pointer(self, key: str) -> dict[str, Any]:
        found: dict[str, Any] = json.loads(self._txn.get(key) or "{}")
        return found

    def follow(self, key: str) -> Entry | None:
        entry_id = self.pointer(key).get("entry")
        return self.entry(entry_id) if entry_id else None

    def point(self, key: str, entry: Entry, **more: Any) -> None:
        """Make a key lead to an entry. The entry must be saved afterwards."""
        self._put(key, {"entry": entry.id, **more}, None if entry.is_open else KEPT_SECONDS)
        if entry.is_open and key not in entry.pointers:
            entry.pointers.append(key)

    def note_refusal(self, key: str, error: list[str]) -> None:
        self._put(key, {"error": error}, KEPT_SECONDS)

    def reply(self, entry: Entry) -> bytes | None:
        return self._txn.get(f"reply/{entry.id}")

    def keep_reply(self, entry: Entry, reply: bytes) -> None:
        self._txn.put(f"reply/{entry.id}", reply, KEPT_SECONDS)

    def save(self, entry: Entry) -> None:
        # A settled entry goes 30 days after it was settled, however often it is looked at.
        seconds = None if entry.is_open else max(entry.changed + KEPT_SECONDS - self.now, 1)
        self._txn.put(f"write/{entry.id}", dumps(vars(entry)).encode(), seconds)

    def move(self, entry: Entry, status: Status) -> None:
        """Change an entry's status, and all that follows from it."""
        entry.status, entry.changed = status, self.now
        running, doubts = self._lane(entry.lane)
        running.pop(entry.id, None)
        doubts.pop(entry.id, None)
        if status == "running":
            running[entry.id] = [entry.owner, entry.lease]
        elif status == "unknown":
            doubts[entry.id] = self.now + entry.hold
            self.doubted.append(entry)
        self._save_lane(entry.lane, running, doubts)
        if entry.is_open:
            self._txn.put(OPEN + entry.id, b"1")
        else:
            self._txn.delete(OPEN + entry.id)
            for key in entry.pointers:
                if (pointer := self.pointer(key)).get("entry") == entry.id:
                    self._put(key, pointer, KEPT_SECONDS)
            entry.pointers = []
        self.save(entry)

    def doubts(self, lane: str) -> list[Entry]:
        """The unknown writes in a lane that no later call has been warned of."""
        for entry_id, (owner, lease) in self._lane(lane)[0].items():
            if self._abandoned(owner, lease):
                self.entry(entry_id)
        return [entry for entry_id in self._lane(lane)[1] if (entry := self.entry(entry_id))]

    def warned(self, lane: str, entries: list[Entry]) -> None:
        running, doubts = self._lane(lane)
        for entry in entries:
            doubts.pop(entry.id, None)
        self._save_lane(lane, running, doubts)

    def _abandoned(self, owner: str, lease: float) -> bool:
        if owner not in self._alive:
            self._alive[owner] = self._txn.alive(owner)
        return lease < self.now or not self._alive[owner]

    def _lane(self, lane: str) -> tuple[dict[str, Any], dict[str, float]]:
        running, doubts = json.loads(self._txn.get(f"lane/{lane}") or "[{}, {}]")
        return running, {entry_id: until for entry_id, until in doubts.items() if until > self.now}

    def _save_lane(self, lane: str, running: dict[str, Any], doubts: dict[str, float]) -> None:
        if running or doubts:
            self._put(f"lane/{lane}", [running, doubts], None if running else max(doubts.values()) - self.now + 1)
        else:
            self._txn.delete(f"lane/{lane}")

    def _put(self, key: str, value: Any, seconds: float | None) -> None:
        self._txn.put(key, json.dumps(value).encode(), seconds)
