"""Commands for the MCP servers of the tests, and ways to watch processes."""

import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.support.servers import free_port

SDK_SERVER = [sys.executable, "-P", str(Path(__file__).with_name("mcp_server.py"))]
PLAIN_SERVER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("mcp_plain.py"))]


def until(test, seconds=20):
    """Wait for something to become true, and return it."""
    give_up = time.monotonic() + seconds
    while not (found := test()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


def lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class HttpServer:
    """The SDK's server on loopback. It keeps its port when it is started again."""

    def __init__(self, **env):
        self._port = free_port()
        self.url, self._env, self._process = f"http://127.0.0.1:{self._port}/mcp", env, None

    def start(self):
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen([*SDK_SERVER, "http", str(self._port)], env=self._env)
            until(self._listens, 60)
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
