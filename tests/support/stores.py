"""Small changes and real child processes, for the tests of the stores."""

import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

from langchain_reach.core.clock import Clock

_PRELUDE = """
import os, sys, time
from pathlib import Path
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.core.secrets import Secrets
from langchain_reach.stores import open_store

store = open_store(sys.argv[1], Path.cwd(), Clock(), Secrets())

def put(key, value=b"1"):
    return store.submit(lambda t: t.put(key, value))

def bump(t):
    count = int(t.get("count") or 0) + 1
    t.put("count", b"%d" % count)
    return count
"""


class SteppedClock(Clock):
    ahead = 0

    def now(self):
        return super().now() + self.ahead


def put(store, key, value=b"1", ttl=None):
    store.submit(lambda t: t.put(key, value, ttl)).result()


def get(store, key):
    return store.submit(lambda t: t.get(key)).result()


def alive(store, owner):
    return store.submit(lambda t: t.alive(owner)).result()


def bump(t):
    count = int(t.get("count") or 0) + 1
    t.put("count", b"%d" % count)
    return count


def eventually(condition):
    """Wait until a condition holds, and fail if it never does."""
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


@contextmanager
def child(location, code):
    """A running script that has `store`, `put` and `bump`."""
    flags = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]  # Python's own, on a fork with threads
    command = [sys.executable, *flags, "-c", _PRELUDE + textwrap.dedent(code), str(location)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    """What a script printed. It must end well and without a warning."""
    out, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (0, "")
    return out


def run(location, code):
    with child(location, code) as process:
        return finish(process)
