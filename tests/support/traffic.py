"""A scriptable system behind the real pipeline, with no sockets, so that a ManualClock decides all timing."""

import asyncio
from functools import partial
from typing import NamedTuple

import pytest
from pydantic import Field

from langchain_reach import Reach, ToolFailure
from langchain_reach.config.settings import TargetSettings, ToolSettings
from langchain_reach.connectors.base import Connector, Operation
from langchain_reach.core.result import Reply
from langchain_reach.testing import ManualClock
from tests.support.redis import RedisServer


def fails(kind="unavailable", sent=True, retry_after=None):
    def answer():
        raise ToolFailure(kind, f"It said {kind}.", sent, retry_after)

    return answer


class Sent(NamedTuple):
    at: float
    tool: str
    endpoint: str
    args: dict


class World:
    """The system `shop`, with the reads `get` and `find` and the write `put`.

    `answers` holds, by endpoint, a value or a function that gives one. `sick` holds the endpoints that fail probes.
    """

    def __init__(self, store):
        self.store, self.clock = store, ManualClock()
        self.answers, self.sick, self.sent, self.events = {}, set(), [], []
        self.listing = lambda: None
        self.connectors, self.reaches = [], []

    def reach(self, config=None, **keys):
        config = config or {"targets": {"shop": {"protocol": "fake", "endpoint": "a", **keys}}}
        made = Reach.from_config(config, store=self.store, clock=self.clock)
        for name in ("retry", "failure", "breaker", "failover", "unknown_write"):
            made.on(name, self.events.append)
        self.reaches.append(made)
        return made

    def heard(self, name):
        return [event.data for event in self.events if event.name == name]

    @property
    def times(self):
        return [round(request.at, 3) for request in self.sent]

    @property
    def places(self):
        return "".join(request.endpoint for request in self.sent)

    def gate(self, endpoint="a"):
        """Hold this endpoint's answers until the event is set."""
        opened = asyncio.Event()
        self.answers[endpoint] = opened.wait
        return opened


class Settings(TargetSettings):
    tools: dict[str, ToolSettings] = Field(default_factory=dict)


class Fake(Connector):
    def __init__(self, world, target):
        super().__init__(target)
        self.world, self.closed = world, False
        self.per_caller = "per-caller" in target.settings.endpoint
        world.connectors.append(self)

    def operations(self):
        self.world.listing()
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
        return [Operation(name, name, schema, "write" if name == "put" else "read") for name in ("get", "find", "put")]

    async def send(self, attempt):
        world = self.world
        world.sent.append(Sent(world.clock.monotonic(), attempt.operation.name, attempt.endpoint, attempt.args))
        answer = world.answers.get(attempt.endpoint, {"from": attempt.endpoint})
        answer = answer() if callable(answer) else answer
        return Reply(await answer if asyncio.iscoroutine(answer) else answer)

    async def probe(self, endpoint):
        if endpoint in self.world.sick:
            fails()()

    async def aclose(self):
        self.closed = True


def open_world(store, monkeypatch):
    made = World(store)
    kind = partial(Fake, made)
    kind.settings_type = Settings
    monkeypatch.setattr("langchain_reach.pipeline.catalog.catalog.connector_type", lambda *_: kind)
    yield made
    for reach in made.reaches:
        reach.close()


@pytest.fixture
def world(monkeypatch):
    yield from open_world("memory://", monkeypatch)


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def on_redis(redis, monkeypatch):
    redis.ask("FLUSHALL")
    yield from open_world(redis.url, monkeypatch)


@pytest.fixture(params=["sqlite", "redis"])
def on_each_store(request, tmp_path, monkeypatch):
    if request.param == "redis":
        yield request.getfixturevalue("on_redis")
    else:
        yield from open_world(tmp_path / "store", monkeypatch)


def kind(result):
    return result.error.kind.value if result.error else "ok"


async def in_turn(reach, count, name="get", **options):
    return [kind(await reach.acall(name, {"n": n}, **options)) for n in range(count)]


async def together(reach, count, name="get", **options):
    return list(map(kind, await asyncio.gather(*(reach.acall(name, {"n": n}, **options) for n in range(count)))))


async def until(condition):
    """Wait for another task or thread to get somewhere."""
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)
