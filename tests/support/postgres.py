"""A real PostgreSQL on a free loopback port, which a test can kill and restart with its data."""

import os
import signal
import subprocess
import time
from pathlib import Path

from tests.support import needs
from tests.support.servers import Server

_NOBODY = 65534


class PostgresServer(Server):
    """Use as `with PostgresServer() as server`. The user `postgres` needs no password."""

    kill_signal = signal.SIGQUIT  # unlike SIGKILL, it also ends the process of every open connection

    def __init__(self):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(needs.program("initdb", *folders)).resolve().parent
        # PostgreSQL refuses to run as root.
        self._user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

    def _prepare(self):
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        if self._user:
            os.chown(self.folder, _NOBODY, _NOBODY)
        options = ["-U", "postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        if self._spawn("initdb", "-D", "data", *options).wait():
            raise RuntimeError(f"initdb failed:\n{self._log()}")

    def start(self):
        """Start it, on the same port and data as before, and wait until it accepts queries."""
        place = ["-h", "127.0.0.1", "-p", str(self.port)]
        self._process = self._spawn("postgres", "-D", "data", *place, "-k", "", "-F")
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            if self._spawn("pg_isready", *place, "-U", "postgres", "-q").wait() == 0:
                return
            time.sleep(0.05)
        raise RuntimeError(f"postgres did not start:\n{self._log()}")

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            command = [self._programs / program, *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._user)
