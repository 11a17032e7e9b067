import os
import signal
import tempfile
from pathlib import Path

from tests.support.mcp import PLAIN_SERVER, HttpServer, alive, lines, until
from tests.support.peers import SECRET, TEXT, Peer


class _Mcp(Peer):
    read = ("echo", {"text": TEXT})
    write = ("add", {})
    refused = ("missing", {})
    slow_read = ("slow", {})
    slow_write = ("slow_add", {})

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._files = {name: str(Path(self._folder.name, name)) for name in ("EFFECTS", "PIDS", "DOWN")}

    def effects(self):
        return lines(self._files["EFFECTS"]).count("write")

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()


class McpStdio(_Mcp):
    """Each test starts a process, so this is the server that starts at once."""

    def declare(self, reach, secret=SECRET):
        Path(self._files["PIDS"]).unlink(missing_ok=True)
        reach.add_target("peer", protocol="mcp", command=PLAIN_SERVER, env=self._files)

    def start(self):
        Path(self._files["DOWN"]).unlink(missing_ok=True)

    def stop(self):
        Path(self._files["DOWN"]).touch()
        for pid in filter(alive, lines(self._files["PIDS"])[-1:]):
            os.kill(int(pid), signal.SIGKILL)
            until(lambda pid=pid: not alive(pid))


class McpHttp(_Mcp):
    has_credentials = True
    revision = None

    def __init__(self):
        super().__init__()
        self._server = HttpServer(AUTHORIZATION=f"Bearer {SECRET}", **self._files)
        self.start, self.stop = self._server.start, self._server.stop

    def declare(self, reach, secret=SECRET):
        auth = {"type": "bearer", "token": secret}
        reach.add_target("peer", protocol="mcp", endpoint=self._server.url, auth=auth, revision=self.revision)


class McpHttpSession(McpHttp):
    revision = "2025-11-25"


PEERS = [McpStdio, McpHttp, McpHttpSession]
