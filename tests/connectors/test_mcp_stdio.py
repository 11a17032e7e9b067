"""Starting a server, and what comes over its pipes."""

import asyncio
import io
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from langchain_reach import ConfigError, Reach
from tests.support import needs
from tests.support.mcp import PLAIN_SERVER, SDK_SERVER, alive, lines, until

FILES = {"EFFECTS": "effects", "SEEN": "seen", "PIDS": "pids", "DOWN": "down"}


def connect(limits=None, **keys):
    target = {"protocol": "mcp", "command": PLAIN_SERVER, "env": FILES, **keys}
    return Reach.from_config({"targets": {"it": target}, "limits": limits or {}}, store="memory://")


def names(reach):
    return {spec.name for spec in reach.specs()}


def seen(method):
    return [message for message in map(json.loads, lines("seen")) if message.get("method") == method]


def test_it_starts_when_stderr_is_no_file_as_in_a_notebook(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with connect() as reach:
        assert reach.call("echo", {"text": "hi"}).value == "hi"


def test_a_child_gets_its_keys_and_not_our_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("OUR_OWN", "private")
    (tmp_path / "my place").mkdir()
    env = {"PORT": 80, "DEBUG": True, "API_KEY": "canary-1234", "DB": "postgres://me:canary-5678@db/x"}
    args = ["$HOME; `id`", 7, "--token", "canary-9012", "--header", "X-Api-Key: canary-3456"]
    with connect(command=" ".join(PLAIN_SERVER) + " 'a b'", args=args, env=env, cwd="my place") as reach:
        result = reach.call("about", {})
    about = result.unwrap()
    assert (about["args"][:3], Path(about["cwd"]).name) == (["a b", "$HOME; `id`", "7"], "my place")
    assert (about["env"]["PORT"], about["env"]["DEBUG"]) == ("80", "true")
    assert "OUR_OWN" not in about["env"]
    assert "canary" not in result.text


def test_a_program_whose_path_has_spaces_needs_no_quotes(tmp_path):
    (tmp_path / "my python").symlink_to(Path(sys.executable).resolve())
    with connect(command=str(tmp_path / "my python"), args=PLAIN_SERVER[1:]) as reach:
        assert "echo" in names(reach)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"command": None}, "either command"),
        ({"endpoint": "http://127.0.0.1:1"}, "either command"),
        ({"command": "run 'this"}, "No closing quotation"),
        ({"command": " "}, "names no program"),
        ({"headers": {"A": "b"}}, "headers cannot be used with command"),
        ({"args": [1.10]}, "in quotes"),
        ({"env": {"TOKEN": "{{caller.values.token}}"}}, "share one process"),
    ],
)
def test_a_wrong_declaration_names_its_cause(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        connect(**keys)


def test_of_three_targets_the_one_whose_command_is_missing_is_named_and_two_load():
    good = {"protocol": "mcp", "command": PLAIN_SERVER}
    targets = {"a": {**good, "prefix": "a_"}, "b": {**good, "command": "no-such-server"}, "c": good}
    with Reach.from_config({"targets": targets}, store="memory://") as reach:
        assert {"a_echo", "echo"} <= names(reach)
        assert "no-such-server: no such program" in reach.health()["b"]["error"]


def test_a_failed_start_is_explained_by_its_stderr_and_tried_again():
    Path("down").touch()
    with connect(env={**FILES, "API_KEY": "canary-1234"}) as reach:
        assert "down for repairs [hidden]" in reach.health()["it"]["error"]
        Path("down").unlink()
        until(lambda: "echo" in names(reach))


def test_a_program_that_never_answers_is_given_up_on():
    with connect(command=["sh", "-c", "echo Log in first >&2; cat >/dev/null"], start_timeout=0.3) as reach:
        assert "(start_timeout). Its last output: Log in first" in reach.health()["it"]["error"]


@pytest.mark.parametrize("manner", ["strict", "deaf"])
def test_an_old_server_that_dies_of_discovery_or_ignores_it_still_works(manner):
    with connect(args=[manner], start_timeout=3) as reach:
        assert reach.call("echo", {"text": "hi"}).value == "hi"


def test_pages_of_tools_are_all_read_and_a_circle_of_them_is_refused():
    with connect() as reach:
        assert len(names(reach) & {"echo", "raw", "die"}) == 3
    with connect(args=["circle"]) as reach:
        assert "never ends" in reach.health()["it"]["error"]


def test_a_new_tool_appears():
    with connect() as reach:
        reach.call("grow", {"text": "fresh"}).unwrap()
        until(lambda: "fresh" in names(reach))


def test_a_change_made_while_another_target_starts_is_not_missed():
    quick = {"protocol": "mcp", "command": [*PLAIN_SERVER, "restless"]}
    slow = {"protocol": "mcp", "command": ["sh", "-c", "sleep 0.7"], "revision": "2025-11-25"}
    with Reach.from_config({"targets": {"quick": quick, "slow": slow}}, store="memory://") as reach:
        until(lambda: "fresh" in names(reach))


def test_a_server_that_died_between_calls_is_started_again_with_the_tools_it_has_now():
    with connect() as reach:
        reach.call("grow", {"text": "fresh"}).unwrap()
        until(lambda: "fresh" in names(reach))
        os.kill(int(lines("pids")[0]), signal.SIGKILL)
        until(lambda: not alive(lines("pids")[0]))
        assert reach.call("add", {}).ok
        until(lambda: "fresh" not in names(reach))
    assert (lines("effects"), len(lines("pids"))) == (["write"], 2)


def test_a_write_lost_in_flight_is_not_replayed():
    with connect() as reach:
        errors = [reach.call("die", {}, thread="t").error for _ in range(2)]
        assert reach.call("echo", {"text": "back"}).value == "back"
    assert [error.kind for error in errors] == ["outcome_unknown"] * 2
    assert "exited with code 3" in errors[0].message
    assert lines("effects") == ["write"]


async def test_cancellation_reaches_the_server():
    async with connect() as reach:
        call = asyncio.create_task(reach.acall("slow", {}))
        await asyncio.to_thread(until, lambda: seen("tools/call"))
        call.cancel()
        notices = await asyncio.to_thread(until, lambda: seen("notifications/cancelled"))
    assert notices[0]["params"]["requestId"] == seen("tools/call")[0]["id"]


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("size", [600, 1_000_000])
def test_a_reply_over_the_limit_fails_only_its_own_call(size, last):
    with connect(limits={"reply_bytes": 500}) as reach:
        error = reach.call("big", {"size": size, "last": last}).error
        assert (error.kind, reach.call("echo", {"text": "hi"}).value) == ("invalid_result", "hi")
    assert "limits.reply_bytes" in error.message
    assert len(lines("pids")) == 1


def test_a_broken_answer_fails_at_once_and_a_ping_is_answered():
    with connect() as reach:
        assert reach.call("raw", {"text": '{"id":ID,"result":{'}).error.kind == "invalid_result"
        both = '[{"id":"p","method":"ping"},{"id":ID,"result":{"content":[]}}]'
        assert reach.call("raw", {"text": both}).ok
        assert until(lambda: seen(None)) == [{"jsonrpc": "2.0", "id": "p", "result": {}}]


def test_state_lasts_between_sync_calls_on_the_sdk_and_its_new_tools_appear():
    with connect(command=[*SDK_SERVER, "stdio"]) as reach:
        reach.call("cart_add", {"item": "tea"}).unwrap()
        assert reach.call("cart_list", {}).value == ["tea"]
        reach.call("grow", {"name": "fresh"}).unwrap()
        until(lambda: "fresh" in names(reach))


FASTMCP = """
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
server = FastMCP("shop")
@server.tool
async def cart_add(item: str, context: Context) -> list[str]:
    if item == "gold":
        raise ToolError("sold out")
    assert item
    await context.set_state("cart", [*(await context.get_state("cart") or []), item])
    return await context.get_state("cart")
server.run(show_banner=False)
"""


def test_fastmcp_keeps_its_session_state_and_its_refusals_are_told_from_crashes():
    with connect(command=[sys.executable, "-c", FASTMCP], env={"FASTMCP_CHECK_FOR_UPDATES": "off"}) as reach:
        results = [reach.call("cart_add", {"item": item}) for item in ("tea", "jam", "gold", "")]
    assert results[1].value == ["tea", "jam"]
    assert [result.error.kind for result in results[2:]] == ["rejected", "outcome_unknown"]


def test_the_reference_server_works_from_sync_and_async_code():
    with connect(command=needs.program("mcp-server-everything"), args=["stdio"], exclude="gzip*") as reach:
        assert reach.call("echo", {"message": "緑茶"}).value == "Echo: 緑茶"
        assert "5" in asyncio.run(reach.acall("get-sum", {"a": 2, "b": 3})).value
        assert "humidity" in reach.call("get-structured-content", {"location": "Chicago"}).value
        assert [block["type"] for block in reach.call("get-tiny-image", {}).content] == ["text", "image"]
        assert "demo://" in reach.call("get-resource-links", {"count": 2}).text
        assert reach.health()["it"]["status"] == "up"
