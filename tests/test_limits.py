"""Each limit at its real size, in a child that the system stops if it takes too much memory or CPU time."""

import contextlib
import functools
import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage

from langchain_reach import ConfigError, PlanError, Reach, create_team
from langchain_reach.testing import ScriptedModel
from tests.support import needs
from tests.support.service import Response, Service

resource = needs.library("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not cap memory")

MB = 1_000_000


def in_a_child(test):
    @functools.wraps(test)
    def parent(**arguments):
        start = f"import runpy; runpy.run_path({__file__!r})[{test.__name__!r}].__wrapped__(**{arguments!r})"
        root = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
        child = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", root + start], capture_output=True, text=True
        )
        assert child.returncode == 0, child.stderr[-3000:]

    return parent


@contextlib.contextmanager
def capped(seconds=3, megabytes=200):
    """On top of what the process has used so far. The defaults are for a refusal."""
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    caps = {resource.RLIMIT_CPU: int(time.process_time()) + 1 + seconds, resource.RLIMIT_DATA: used + megabytes * MB}
    before = {kind: resource.getrlimit(kind) for kind in caps}
    for kind, most in caps.items():
        resource.setrlimit(kind, (most, before[kind][1]))
    yield
    for kind, limits in before.items():
        resource.setrlimit(kind, limits)


def echoing(**limits):
    """A `Reach` with one tool, and the values that reached it."""
    seen = []

    async def echo(value: object) -> int:
        """Take a value."""
        seen.append(value)
        return len(seen)

    return Reach([echo], defaults={"effect": "read"}, limits=limits), seen


def shop(url, **limits):
    tools = {"get": {"description": "Get it.", "request": "GET /{name}", "args": {"name": "string"}}}
    return Reach.from_config(
        {"limits": limits, "targets": {"s": {"protocol": "rest", "endpoint": url, "tools": tools}}}
    )


def nested(depth, width=1):
    return functools.reduce(lambda inner, _: [inner] * width, range(depth), 0)


def assert_refused(result, kind, limit):
    assert (result.ok, result.error and result.error.kind) == (False, kind), result.text
    assert f"limits.{limit}" in result.text, result.text


@in_a_child
def test_the_size_of_arguments():
    reach, seen = echoing()
    under = ["x" * (MB - 20), "緑" * (MB // 3 - 10), [0] * (MB // 2 - 20)]
    with capped(10):
        assert all(reach.call("echo", {"value": value}).ok for value in under)
    over = ["x" * MB, "緑" * (MB // 3), "x" * (300 * MB), [0] * (20 * MB), nested(50, width=2), b"x" * (300 * MB)]
    over += [(0,) * (30 * MB), {"x" * (300 * MB): 1}]
    for args in [*({"value": value} for value in over), "[" * (300 * MB)]:
        with capped():
            assert_refused(reach.call("echo", args), "invalid_arguments", "argument_bytes")
    assert seen == under
    assert echoing(argument_bytes=11 * MB)[0].call("echo", {"value": "x" * (10 * MB)}).ok


@in_a_child
def test_the_depth_of_arguments():
    reach, seen = echoing()
    circle = []
    circle.append(circle)
    with capped():
        assert reach.call("echo", {"value": nested(63)}).ok
        for value in (nested(64), nested(100_000), circle):
            assert_refused(reach.call("echo", {"value": value}), "invalid_arguments", "argument_depth")
        assert "nested too deeply" in reach.call("echo", '{"value":' + "[" * 900_000).text
        assert seen == [nested(63)]
        assert echoing(argument_depth=200)[0].call("echo", {"value": nested(199)}).ok


@in_a_child
def test_the_size_of_a_reply():
    def zipped(megabytes):
        return Response(200, gzip.compress(b"x" * MB) * megabytes, {"Content-Encoding": "gzip"})

    with Service() as service:
        service.on("GET /under", "x" * (50 * MB - 10))
        service.on("GET /over", "x" * (50 * MB + 1))
        service.on("GET /bomb", zipped(5_000))
        reach = shop(service.url)
        with capped(20, 600):
            assert len(reach.call("get", {"name": "under"}).unwrap()) == 50 * MB - 10
        for name in ("over", "bomb"):
            with capped():
                assert_refused(reach.call("get", {"name": name}), "invalid_result", "reply_bytes")
        assert len(service.requests) == 3
        assert len(shop(service.url, reply_bytes=51 * MB).call("get", {"name": "over"}).unwrap()) == 50 * MB + 1


@in_a_child
def test_the_size_of_what_a_function_returns():
    values = {"over": "x" * (50 * MB + 1), "wide": "緑" * (17 * MB), "far": "x" * (400 * MB)}

    def get(name: str) -> object:
        """Get it."""
        return values[name]

    reach = Reach([get], defaults={"effect": "read"})
    for name in values:
        with capped(megabytes=300):
            assert_refused(reach.call("get", {"name": name}), "invalid_result", "reply_bytes")


@in_a_child
def test_the_calls_in_a_turn():
    from langchain.agents import create_agent

    def turn(count):
        return AIMessage("", tool_calls=[{"name": "echo", "args": {"value": n}, "id": f"c{n}"} for n in range(count)])

    def by_node(reach, message):
        return reach.node().invoke({"messages": [message]})["messages"]

    def by_middleware(reach, message):
        agent = create_agent(ScriptedModel([message, "done"]), middleware=[reach.middleware()])
        return agent.invoke({"messages": [("user", "go")]})["messages"]

    for way in (by_node, by_middleware):
        reach, seen = echoing()
        for count in (1_001, 20_000):
            message = turn(count)
            with capped(10):
                answers = [each for each in way(reach, message) if each.type == "tool"]
            assert len(answers) == count
            assert all("over the limit of 1,000" in answer.text for answer in answers)
        assert not seen
        with capped(30, 500):
            way(reach, turn(1_000))
        assert sorted(seen) == list(range(1_000))
    reach, seen = echoing(calls_per_turn=1_001)
    by_node(reach, turn(1_001))
    assert len(seen) == 1_001


@in_a_child
def test_the_steps_of_a_plan():
    def chain(count):
        return [{"id": f"s{n}", "tool": "echo", "args": {"value": n and f"{{{{s{n - 1}}}}}"}} for n in range(count)]

    reach, seen = echoing()
    for plan in (chain(101), chain(100_000)):
        with capped(), pytest.raises(PlanError, match=r"limits\.plan_steps is 100"):
            reach.run(plan)
    model = ScriptedModel(lambda request: {"steps": chain(10_000)} if request.output == "Plan" else "I cannot.")
    team = create_team(model, reach)
    with capped(10):
        assert team.invoke({"messages": [("user", "go")]})["status"] == "failed"
    assert not seen
    with capped(10):
        assert reach.run(chain(100)).ok
        assert seen == list(range(100))
        assert echoing(plan_steps=1_500)[0].run(chain(1_500)).ok


@in_a_child
def test_the_items_of_a_for_each():
    def each(items):
        return {"id": "each", "tool": "echo", "for_each": items, "args": {"value": "{{item}}"}}

    def numbers(count: int) -> list:
        """Count."""
        return [0] * count

    reach, seen = echoing()
    reach.add(numbers)
    for count in (1_001, 5 * MB):
        with capped(), pytest.raises(PlanError, match=r"limits\.for_each_items is 1000"):
            reach.run([each([0] * count)])
    with capped(10):
        outcome = reach.run([{"id": "n", "tool": "numbers", "args": {"count": 100_000}}, each("{{n}}")])
        assert "limits.for_each_items" in outcome.results["each"].text
        assert not seen
        assert reach.run([each([0] * 1_000)]).ok
        assert len(seen) == 1_000
        assert echoing(for_each_items=2_000)[0].run([each([0] * 2_000)]).ok


@in_a_child
def test_the_arguments_in_a_plan():
    reach, seen = echoing()
    for value, limit in [(nested(100_000), "depth"), (nested(50, width=2), "bytes"), ([0] * (20 * MB), "bytes")]:
        with capped(), pytest.raises(PlanError, match=rf"limits\.argument_{limit}"):
            reach.run([{"id": "s", "tool": "echo", "args": {"value": value}}])
    assert not seen


@in_a_child
@pytest.mark.parametrize("kind", ["configuration", "openapi"])
def test_the_size_of_a_document(kind):
    file = Path("document.yaml")

    def load(document, size, **limits):
        if kind == "configuration":
            document = {"limits": limits}
        file.write_text(json.dumps(document).ljust(size))
        return read(**limits)

    def read(**limits):
        target = {"protocol": "rest", "endpoint": "http://127.0.0.1", "openapi": str(file)}
        return Reach.from_config(file if kind == "configuration" else {"limits": limits, "targets": {"s": target}})

    api = {"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "a"}}}}
    with capped(20, 600):
        assert len(load(api, 100 * MB).specs()) == (kind == "openapi")
        with pytest.raises(ConfigError, match=r"limits\.document_bytes"):
            load(api, 100 * MB + 1)
        assert len(load(api, 100 * MB + 1, document_bytes=101 * MB).specs()) == (kind == "openapi")
    with file.open("wb") as sparse:
        sparse.truncate(20_000 * MB)
    with capped(), pytest.raises(ConfigError, match=r"limits\.document_bytes"):
        read()
    file.write_text("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)))
    with capped(), pytest.raises(ConfigError, match=r"aliases written out.*limits\.document_bytes"):
        read()


@in_a_child
def test_entities_and_remote_references_are_never_fetched():
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(60))
    with Service() as service, Service() as elsewhere:
        entities = {"laughs": laughs, "outside": f'<!ENTITY e60 SYSTEM "{elsewhere.url}/entity">'}
        reach = shop(service.url)
        for name, declared in entities.items():
            body = f"<!DOCTYPE a [{declared}]><a>&e60;</a>"
            service.on(f"GET /{name}", Response(200, body.encode(), {"Content-Type": "application/xml"}))
            with capped():
                assert "entities" in reach.call("get", {"name": name}).error.message
        schema = {"type": "object", "properties": {"a": {"$ref": f"{elsewhere.url}/schema.json"}}}
        tools = {"put": {"description": "Put it.", "request": "POST /", "input_schema": schema}}
        with capped(), pytest.raises(ConfigError, match=r"schema\.json"):
            reach.add_target("other", protocol="rest", endpoint=service.url, tools=tools)
            reach.warm()
        assert not elsewhere.requests
