"""Random histories of writes, faults, deaths and replays, compared with what really happened.

A thread wants one more of a write until it hears of a success. So it may be owed one effect, and never two.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from langchain_reach import Reach, ToolFailure
from langchain_reach.core.call import Call, new_id
from langchain_reach.stores.base import Store
from langchain_reach.stores.memory import MemoryStore
from langchain_reach.testing import ManualClock
from tests.support.writes import kind

TOOLS = {"plain": {"effect": "write"}, "keyed": {"effect": "write", "key": "to"}, "resent": {"effect": "idempotent"}}
# Whether the system carries the request out, and how the attempt ends.
MISHAPS = [(False, "refuse"), *((done, end) for done in (False, True) for end in ("drop", "cancel", "die"))]
fates = st.lists(st.sampled_from(MISHAPS), max_size=2)


class Process(Store):
    """One process's view of a store that outlives it. Once dead, it changes nothing."""

    def __init__(self, disk, living):
        self._disk, self._living, self._owner = disk, living, new_id()
        living.add(self._owner)

    owner = property(lambda self: self._owner)

    def submit(self, change):
        def view(txn):
            seen = SimpleNamespace(get=txn.get, put=txn.put, delete=txn.delete, alive=self._living.__contains__)
            return change(seen) if self._owner in self._living else (None, [])

        return self._disk.submit(view)

    def scan(self, prefix):
        return self._disk.scan(prefix)

    def exists(self):
        return True

    def close(self):
        pass


@dataclass
class Turn:
    """A model's turn with one call, as the pipeline sees it."""

    tool: str
    thread: str
    to: str
    turn: str
    turns: dict | None = None  # all of them, by id
    answer: str | None = None  # as the thread has saved it
    fresh: bool = True

    def replay_id(self, what, peek=False):
        return self.turn + what

    async def kept(self, name):
        return []

    def mark(self):
        return {"turn": self.turn}

    async def was_told(self, mark):
        return self.turns[mark["turn"]].answer == "ok"

    @property
    def wish(self):
        return self.tool, None if self.tool == "keyed" else self.thread, self.to


class Writes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop, self.clock = asyncio.new_event_loop(), ManualClock()
        self.disk, self.living = MemoryStore(self.clock), set()
        self.effects, self.heard, self.keys_seen = Counter(), Counter(), set()
        self.turns, self.latest = {}, {}
        self.restart()

    def teardown(self):
        self.loop.close()

    async def system(self, to: str):
        done, end = self.fates.pop(0) if self.fates else (True, "answer")
        if done and not (self.call.name == "resent" and self.call.idempotency_key in self.keys_seen):
            self.keys_seen.add(self.call.idempotency_key)
            self.effects[self.call.scene.wish] += 1
        if end == "die":
            self.living.clear()
        if end in ("die", "cancel"):
            self.task.cancel()
            await asyncio.Event().wait()
        if end != "answer":
            raise ToolFailure("unavailable", end, sent=end == "drop")

    def run(self, turn, fates, saved):
        self.fates, self.call = list(fates), Call(turn.tool, {"to": turn.to}, thread=turn.thread, scene=turn)
        before, wish = self.effects.copy(), turn.wish
        self.task = self.loop.create_task(self.reach.gateway.execute(self.call))
        try:
            answer = kind(self.loop.run_until_complete(self.task))
        except asyncio.CancelledError:
            return None if self.living else self.restart()
        if turn.answer not in (None, "outcome_unknown"):
            assert (answer, self.effects) == (turn.answer, before), "a replay gets its recorded outcome"
        elif answer == "ok":
            assert self.effects[wish] == self.heard[wish] + 1, "a success happened, once"
            self.heard[wish] += saved and turn.tool != "keyed"
        elif answer != "outcome_unknown" and turn.fresh:
            assert self.effects[wish] == self.heard[wish], "a plain failure did not happen"
        turn.answer = answer if saved else turn.answer
        return None

    @rule(
        tool=st.sampled_from(list(TOOLS)),
        thread=st.sampled_from("st"),
        to=st.sampled_from("ab"),
        fates=fates,
        saved=st.booleans(),
    )
    def new_call(self, tool, thread, to, fates, saved):
        turn = Turn(tool, thread, to, new_id(), self.turns)
        self.turns[turn.turn] = self.latest[tool, thread, to] = turn
        self.run(turn, fates, saved)
        turn.fresh = tool != "keyed"  # another thread may have used the key since

    @precondition(lambda self: self.latest)
    @rule(data=st.data(), fates=fates, saved=st.booleans())
    def repeat(self, data, fates, saved):
        self.new_call(*data.draw(st.sampled_from(list(self.latest))), fates, saved)

    @precondition(lambda self: self.latest)
    @rule(data=st.data(), fates=fates, saved=st.booleans())
    def replay(self, data, fates, saved):
        self.run(self.latest[data.draw(st.sampled_from(list(self.latest)))], fates, saved)

    @rule()
    def restart(self):
        self.living.clear()
        store = Process(self.disk, self.living)
        self.reach = Reach(store=store, clock=self.clock, defaults={"retries": 1, "breaker": False})
        for name, policy in TOOLS.items():
            self.reach.add(self.system, name=name, **policy)

    @rule()
    def wait(self):
        self.clock.advance(1000)  # past any lease, and within the hold

    @rule()
    def settle_the_oldest_truthfully(self):
        for write in self.unsettled()[:1]:
            wish = Turn(write.tool, write.thread, write.args["to"], "").wish
            happened = self.effects[wish] > self.heard[wish]
            self.loop.run_until_complete(self.reach.asettle(write.id, happened=happened))

    def unsettled(self):
        return self.loop.run_until_complete(self.reach.aunsettled())

    @invariant()
    def nothing_happens_twice(self):
        assert all(count <= self.heard[wish] + 1 for wish, count in self.effects.items())


TestWrites = Writes.TestCase
TestWrites.settings = settings(max_examples=40, stateful_step_count=30)
