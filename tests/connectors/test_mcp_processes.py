"""No process is left behind, though the server ignores its closed input and SIGTERM, and has a child."""

import gc
import subprocess
import sys

import pytest

from langchain_reach import Reach
from tests.support.mcp import PLAIN_SERVER, alive, until

TARGET = {"protocol": "mcp", "command": [*PLAIN_SERVER, "stubborn"]}

START = f"""
import os, sys, warnings
from langchain_reach import Reach
warnings.filterwarnings("ignore", ".*use of fork")
reach = Reach(store="memory://")
reach.add_target("it", **{TARGET!r})
def pids():
    found = reach.call("about", {{}}).unwrap()["pids"]
    print(*found, flush=True)
    return found
first = pids()
"""
FORK = """
for leave in (os._exit, sys.exit):
    if os.fork() == 0:
        assert pids() != first
        leave(0)
    assert os.wait()[1] == 0
    assert pids() == first
"""


def started():
    reach = Reach(store="memory://")
    reach.add_target("it", **TARGET)
    pids = reach.call("about", {}).unwrap()["pids"]
    assert all(map(alive, pids))
    return reach, pids


def test_none_after_close():
    reach, pids = started()
    reach.close()
    assert not alive(pids[0])
    until(lambda: not alive(pids[1]), 1)


def test_none_after_the_reach_is_dropped():
    pids = started()[1]
    until(lambda: gc.collect() is None or not any(map(alive, pids)))


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)", FORK], ids=["exit", "kill", "fork"])
def test_none_and_no_warning_after_a_script_that_never_closes(ending):
    done = subprocess.run(
        [sys.executable, "-W", "always::ResourceWarning", "-c", START + ending], capture_output=True, text=True
    )
    assert (done.stderr, done.returncode) == ("", -9 if "kill" in ending else 0)
    pids = set(done.stdout.split())
    assert len(pids) == (6 if ending is FORK else 2)
    until(lambda: not any(map(alive, pids)))
