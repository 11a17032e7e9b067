"""A real MariaDB on a free loopback port, which a test can kill and restart with its data."""

import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import needs


class MariaDbServer:
    """Use as `with MariaDbServer() as server`. The user `root` needs no password, and has the database `shop`."""

    def __init__(self):
        self._program = needs.program("mariadbd", "/usr/sbin")
        self._installer = needs.program("mariadb-install-db")
        self._process = None

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="mariadb-")
        self.folder = Path(self._folder.name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mysql://root@127.0.0.1:{self.port}/shop"
        self._options = ["--no-defaults", f"--datadir={self.folder / 'data'}", f"--tmpdir={self.folder}"]
        self._options += ["--innodb-log-file-size=8M", "--innodb-buffer-pool-size=16M", "--debug-no-sync"]
        self._options += ["--skip-name-resolve", *(["--user=root"] if os.geteuid() == 0 else [])]
        try:
            if self._spawn(self._installer, "--auth-root-authentication-method=normal", "--skip-test-db").wait():
                raise RuntimeError(f"mariadb-install-db failed:\n{self._log()}")
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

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

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen([program, *self._options, *arguments], cwd=self.folder, stdout=log, stderr=log)

    def _log(self):
        return (self.folder / "log").read_text()
