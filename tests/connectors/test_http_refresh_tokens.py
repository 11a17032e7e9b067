"""Refresh tokens, against a server that accepts each only once."""

import asyncio
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from langchain_reach import ConfigError, Reach
from langchain_reach.connectors.http.refresh_tokens import _warn_once
from tests.support.service import Response

WORKER = """
import json, sys
from langchain_reach import Reach
reach = Reach.from_config({"store": "memory://", "targets": {"shop": json.loads(sys.argv[1])}})
for _ in range(5):
    reach.call("t", {}).unwrap()
"""


class Rotating:
    """Its access tokens are due at once, so each call spends a refresh token. It quotes one that it refuses."""

    def __init__(self, service):
        self.url, self.uses, self.seconds, self.access = service.url, 0, 0.02, "access"
        self.first = self.good = f"canary-{os.urandom(20).hex()}"
        service.on("POST /token", self._grant).on("GET /x", "ok")

    def _grant(self, request):
        given = dict(parse_qsl(request.body.decode()))["refresh_token"]
        if given != self.good:
            return Response(400, {"error": "invalid_grant", "error_description": f"Not valid: {given}"})
        self.uses, self.good = self.uses + 1, f"canary-{self.uses}-next"
        time.sleep(self.seconds)  # so that two who do not take turns meet
        return {"access_token": self.access, "expires_in": 0, "refresh_token": self.good}

    def target(self, **auth):
        auth = {"type": "oauth2", "token_endpoint": f"{self.url}/token", "client_id": "id", **auth}
        tools = {"t": {"request": "GET /x"}}
        return {"protocol": "rest", "endpoint": self.url, "auth": auth, "tools": tools, "health": {"path": "/x"}}

    def reach(self, **auth):
        return Reach.from_config({"store": "memory://", "targets": {"shop": self.target(**auth)}})


@pytest.fixture
def server(service):
    return Rotating(service)


def test_a_spent_token_is_named_as_the_cause(server):
    server.good = "what another process was given"
    with server.reach(refresh_token=server.first) as reach:
        result = reach.call("t", {})
    assert (result.error.kind, result.error.sent) == ("auth_failed", False)
    assert all(words in result.text for words in ("may be spent", "refresh_token_file", "invalid_grant"))


def test_a_rotated_token_is_not_written_and_not_shown_by_a_call_or_a_probe(server, caplog):
    _warn_once.cache_clear()
    with server.reach(refresh_token=server.first) as reach:
        assert reach.call("t", {}).ok and reach.call("t", {}).ok
        server.good = "revoked"
        shown = [reach.call("t", {}).text, str(reach.health())]
    assert all("Not valid: [hidden]" in text and "canary" not in text for text in shown)
    assert (caplog.text.count("only in this process's memory"), "canary" in caplog.text) == (1, False)
    assert not list(Path().iterdir())


async def test_targets_that_differ_in_scope_take_turns_with_one_token(server):
    one, other = (server.reach(refresh_token=server.first, scope=scope) for scope in "ab")
    async with one, other:
        results = await asyncio.gather(one.acall("t", {}), other.acall("t", {}))
    assert ([result.ok for result in results], server.uses) == ([True, True], 2)


def test_workers_and_restarts_share_the_token_in_a_file(server):
    file = Path("token")
    file.write_text(f"\ufeff\r\n {server.first} \r\n")
    file.chmod(0o600)
    command = [sys.executable, "-c", WORKER, json.dumps(server.target(refresh_token_file="token"))]
    workers = [subprocess.Popen(command) for _ in range(2)]
    assert [worker.wait(30) for worker in workers] == [0, 0]
    with server.reach(refresh_token_file=file) as reach:
        assert reach.call("t", {}).ok
    assert (server.uses, file.read_text(), file.stat().st_mode & 0o777) == (11, f"{server.good}\n", 0o600)


def test_a_new_token_in_the_file_is_used_without_a_restart(server):
    Path("token").write_text("canary-revoked")
    with server.reach(refresh_token_file="token") as reach:
        text = reach.call("t", {}).text
        assert "Put a new one there" in text and "canary" not in text
        Path("token").write_text(server.good)
        assert reach.call("t", {}).ok


@pytest.mark.parametrize("room", [0, 2, 6])
def test_a_token_that_is_saved_only_in_part_stays_in_use_and_is_saved_next_time(server, room):
    server.good = "a"
    Path("token").write_text("\ufeffa\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with server.reach(refresh_token_file="token") as reach:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            first = reach.call("t", {})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (first.ok, reach.call("t", {}).ok, Path("token").read_text()) == (True, True, f"{server.good}\n")


def test_the_successor_is_saved_though_the_access_token_is_of_no_use(server):
    server.access = "two\nlines"
    Path("token").write_text(server.good)
    with server.reach(refresh_token_file="token") as reach:
        assert reach.call("t", {}).error.kind == "auth_failed"
    assert Path("token").read_text() == f"{server.good}\n"


def test_closing_waits_for_a_refresh_that_outlasts_its_call(server):
    server.seconds = 0.8
    Path("token").write_text(server.good)
    target = {**server.target(refresh_token_file="token"), "timeout": 0.3, "retries": 0}
    with Reach.from_config({"store": "memory://", "targets": {"shop": target}}) as reach:
        assert reach.call("t", {}).error.kind == "timeout"
    assert (server.uses, Path("token").read_text()) == (1, f"{server.good}\n")


@pytest.mark.parametrize(("content", "said"), [(None, "No such file"), (b"\n", "empty"), (b"\xff\xfea\x00", "utf-8")])
def test_a_file_that_is_of_no_use_is_named_and_nothing_is_sent(server, service, content, said):
    if content:
        Path("token").write_bytes(content)
    with server.reach(refresh_token_file="token") as reach:
        error = reach.call("t", {}).error
    assert (error.kind, "refresh_token_file" in error.message, said in error.message) == ("auth_failed", True, True)
    assert not service.requests


@pytest.mark.parametrize(
    ("auth", "said"),
    [
        ({"refresh_token": "a", "refresh_token_file": "b"}, "not both"),
        ({"refresh_token_file": "{{caller.id}}"}, "takes no"),
    ],
)
def test_a_wrong_declaration_is_named(server, auth, said):
    with pytest.raises(ConfigError, match=said):
        server.reach(**auth)
