"""A real Redis on a free loopback port, which a test can kill, freeze and restart with its data."""

import signal
import subprocess
import time
from contextlib import contextmanager

from tests.support import needs
from tests.support.servers import Server


class RedisServer(Server):
    """Use as `with RedisServer() as server`. `options` are further arguments of redis-server."""

    def __init__(self, *options, password=None):
        self._program = needs.program("redis-server")
        self._options = [*options, *(["--requirepass", password] if password else [])]
        self._password = password

    def _prepare(self):
        self.url = f"redis://{f':{self._password}@' if self._password else ''}127.0.0.1:{self.port}/0"

    def start(self):
        """Start it, on the same port and data as before, and wait until it answers."""
        from redis import ConnectionError

        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder, "--logfile", "log"]
        durable = ["--save", "", "--appendonly", "yes", "--appendfsync", "always"]
        self._process = subprocess.Popen([self._program, *place, *durable, *self._options], cwd=self.folder)
        deadline = time.monotonic() + 20
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.ask("DBSIZE")
                return
            except ConnectionError:
                time.sleep(0.01)
        raise RuntimeError(f"redis-server did not start:\n{self._log()}")

    def restart(self):
        self.kill()
        self.start()

    @contextmanager
    def frozen(self):
        """It accepts connections and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def ask(self, *command):
        """Run one command on a connection of its own."""
        from redis import Redis

        with Redis("127.0.0.1", self.port, password=self._password, retry=None, socket_timeout=60) as client:
            return client.execute_command(*command)
