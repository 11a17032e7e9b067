"""What the real servers of the tests share: a folder, a free loopback port, and a process to kill."""

import signal
import socket
import tempfile
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A context manager. A subclass gives `start`, which may be called again after `kill`."""

    kill_signal = signal.SIGKILL
    _process = None

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix=f"{type(self).__name__.lower()}-")
        self.folder, self.port = Path(self._folder.name), free_port()
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def kill(self):
        """Stop it as a crash would."""
        if self._process:
            self._process.send_signal(self.kill_signal)
            self._process.wait()

    def _prepare(self):
        """Set `url`, and do what must be done once before the first start."""

    def _log(self):
        return (self.folder / "log").read_text()
