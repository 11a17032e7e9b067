"""A real MariaDB on a free loopback port, which a test can kill and restart with its data."""

import os
import subprocess
import time

from tests.support import needs
from tests.support.servers import Server


class MariaDbServer(Server):
    """Use as `with MariaDbServer() as server`. The user `root` needs no password, and has the database `shop`."""

    def __init__(self):
        self._program = needs.program("mariadbd", "/usr/sbin")
        self._installer = needs.program("mariadb-install-db")

    def _prepare(self):
        self.url = f"mysql://root@127.0.0.1:{self.port}/shop"
        self._options = ["--no-defaults", f"--datadir={self.folder / 'data'}", f"--tmpdir={self.folder}"]
        self._options += ["--innodb-log-file-size=8M", "--innodb-buffer-pool-size=16M", "--debug-no-sync"]
        self._options += ["--skip-name-resolve", *(["--user=root"] if os.geteuid() == 0 else [])]
        if self._spawn(self._installer, "--auth-root-authentication-method=normal", "--skip-test-db").wait():
            raise RuntimeError(f"mariadb-install-db failed:\n{self._log()}")

    def start(self):
        """Start it, on the same port and data as before, and wait until it accepts queries."""
        import pymysql

        place = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        self._process = self._spawn(self._program, *place, "--character-set-server=utf8mb4")
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                with pymysql.connect(host="127.0.0.1", port=self.port, user="root") as db:
                    db.query("CREATE DATABASE IF NOT EXISTS shop")
                return
            except pymysql.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"mariadbd did not start:\n{self._log()}")

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen([program, *self._options, *arguments], cwd=self.folder, stdout=log, stderr=log)
