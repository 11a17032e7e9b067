"""Atomic changes on Redis, mostly in one round trip.

Changes run against what this worker last saw of each key, or against nothing. A script then checks those guesses and
commits, or answers with the true values so that the changes run again. No result is used until its reads are confirmed.
"""

import os
import random
import time
from collections.abc import Sequence
from functools import cache

from langchain_reach.stores.draft import FORMAT, Change, Draft, Outcome, newer_format
from langchain_reach.stores.redis_link import Link

DATA = b"reach:data:"
FORMAT_KEY = b"reach:format"
CHANNEL = "reach:owner:"
#: Each value starts with this many random characters, so a read is confirmed without sending the value back.
STAMP = 16

_TURN_KEY = b"reach:turn"
_LOSSES_BEFORE_TURN = 3
_GIVE_UP = 10.0
_REMEMBERED_KEYS, _REMEMBERED_BYTES = 2048, 4096

# KEYS: format, turn, those read, those written. ARGV: five settings, a stamp a read, a value and a lifetime a write.
_SCRIPT = f"""
local owner, turn_ms, deadline, reads = ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local format = redis.call('GET', KEYS[1])
if format and format ~= ARGV[1] then return {{'format', now, format}} end
local stale = {{}}
for i = 1, reads do
  if redis.call('GETRANGE', KEYS[2 + i], 0, {STAMP - 1}) ~= ARGV[5 + i] then
    stale[#stale + 1] = {{i - 1, redis.call('GET', KEYS[2 + i])}}
  end
end
local writes, turn = #KEYS - 2 - reads, redis.call('GET', KEYS[2])
if writes > 0 and turn and turn ~= owner then return {{'wait', now, stale}} end
if #stale > 0 then
  if turn_ms ~= '0' and not turn then redis.call('SET', KEYS[2], owner, 'PX', turn_ms) end
  return {{'stale', now, stale}}
end
if writes > 0 then
  if now > deadline then return {{'late', now, stale}} end
  if not format then redis.call('SET', KEYS[1], ARGV[1]) end
end
for i = 1, writes do
  local key, value, ms = KEYS[2 + reads + i], ARGV[4 + reads + 2 * i], ARGV[5 + reads + 2 * i]
  if value == '' then redis.call('DEL', key)
  elseif ms == '0' then redis.call('SET', key, value)
  else redis.call('SET', key, value, 'PX', ms) end
end
if turn == owner then redis.call('DEL', KEYS[2]) end
return {{'done', now, stale}}
"""


class Refusal(Exception):
    """Redis answers, but the change cannot be made."""


class Committer:
    def __init__(self, link: Link, owner: str, timeout: float) -> None:
        self._link, self._owner, self._timeout = link, owner, timeout
        #: Whether writes were sent and no answer came.
        self.in_doubt = False
        self._remembered: dict[bytes, bytes] = {}
        self._skew = time.time() - time.monotonic()  # the server's clock less ours; each answer corrects it

    def commit(self, changes: Sequence[Change]) -> list[Outcome]:
        known: dict[bytes, bytes] = {}  # stamped values; empty for an absent key
        confirmed: set[bytes] = set()  # the keys that the last answer showed, all at one moment
        read: dict[bytes, bytes] = {}

        def guess(key: bytes) -> bytes | None:
            value = read[key] = known.setdefault(key, self._remembered.get(key, b""))
            return value[STAMP:] if value else None

        give_up, losses = time.monotonic() + _GIVE_UP, 0
        while (began := time.monotonic()) < give_up:
            read.clear()
            alive = cache(self._alive)
            draft = Draft(guess, alive)
            outcomes = draft.run(changes)
            if not draft.writes and confirmed and read.keys() <= confirmed and not alive.cache_info().currsize:
                if losses > _LOSSES_BEFORE_TURN:
                    self._send({}, draft, 0)  # hands the turn back
                return outcomes
            # A long batch would lose to short ones for ever, so after some losses it makes other writers wait.
            turn = min(0.2 + 4 * (time.monotonic() - began), 2) if losses >= _LOSSES_BEFORE_TURN else 0
            verdict, fresh = self._send(read, draft, turn)
            if verdict == b"done":
                return outcomes
            known.update(fresh)
            confirmed = set(read)
            losses += 1
            if verdict == b"wait" or losses == _LOSSES_BEFORE_TURN - 1:
                time.sleep(random.uniform(0, 0.002))
        raise Refusal(f"other workers kept changing the same keys for {_GIVE_UP:g} s")

    def _alive(self, owner: str) -> bool:
        return owner == self._owner or bool(self._link.ask("PUBSUB", "NUMSUB", CHANNEL + owner)[1])

    def _send(self, read: dict[bytes, bytes], draft: Draft, turn: float) -> tuple[bytes, dict[bytes, bytes]]:
        stamp = os.urandom(STAMP // 2).hex().encode()
        written = {key: b"" if value is None else stamp + value for key, (value, _) in draft.writes.items()}
        # A hung server that wakes up must not commit what its caller has long been told had failed.
        patience = self._timeout + sum(map(len, written.values())) / 100_000
        deadline = int((time.monotonic() + self._skew + patience) * 1000)
        keys = [FORMAT_KEY, _TURN_KEY, *(DATA + key for key in (*read, *written))]
        arguments: list[str | bytes | int] = [FORMAT, self._owner, int(turn * 1000), deadline, len(read)]
        arguments += (value[:STAMP] for value in read.values())
        for key, (_, ttl) in draft.writes.items():
            arguments += written[key], 0 if ttl is None else max(1, round(ttl * 1000))
        self.in_doubt = bool(written)
        verdict, now, detail = self._link.ask("EVAL", _SCRIPT, len(keys), *keys, *arguments)
        self.in_doubt = False
        self._skew = now / 1000 - time.monotonic()
        if verdict == b"format":
            raise Refusal(newer_format(detail.decode(errors="replace")[:20]))
        names = list(read)
        fresh = {names[index]: value or b"" for index, value in detail}
        self._remember(written if verdict == b"done" else fresh)
        return verdict, fresh

    def _remember(self, values: dict[bytes, bytes]) -> None:
        for key, value in values.items():
            self._remembered.pop(key, None)
            if 0 < len(value) <= _REMEMBERED_BYTES:
                self._remembered[key] = value
            if len(self._remembered) > _REMEMBERED_KEYS:
                del self._remembered[next(iter(self._remembered))]
