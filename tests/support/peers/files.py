import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.support.peers import SECRET, TEXT, Peer
from tests.support.servers import free_port

TABLE = 'id,text\n1,"' + TEXT.replace('"', '""') + '"\n'


class Folder(Peer):
    read = ("peer_query", {"path": "t.csv", "sql": "SELECT text FROM data"})
    refused = ("peer_read", {"path": "missing.txt"})
    slow_read = ("peer_query", {"path": "t.csv", "sql": "SELECT sum(hash(i)) FROM range(20000000000) AS r(i)"})

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory()
        self._root, self._away = Path(self._home.name, "docs"), Path(self._home.name, "away")
        self._away.mkdir()
        (self._away / "t.csv").write_text(TABLE, encoding="utf-8")
        return super().__enter__()

    def __exit__(self, *_):
        self._home.cleanup()

    def declare(self, reach, secret=SECRET):
        reach.add_target("peer", protocol="files", endpoint=str(self._root))

    def start(self):
        if self._away.exists():
            self._away.rename(self._root)

    def stop(self):
        self._root.rename(self._away)


class S3(Peer):
    """moto's server, which takes any key."""

    read, refused, slow_read = Folder.read, Folder.refused, Folder.slow_read

    def __init__(self):
        self._process, self._port = None, 0
        self._environment = mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true")

    def __enter__(self):
        self._environment.start()
        return super().__enter__()

    def __exit__(self, *_):
        self.stop()
        self._environment.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    def keys(self, secret=SECRET):
        return {"access_key_id": "dummy-key", "secret_access_key": secret, "region": "us-east-1", "s3_url": self.url}

    def client(self):
        import boto3

        keys = {"aws_access_key_id": "dummy-key", "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
        return boto3.Session(**keys).client("s3", endpoint_url=self.url)

    def declare(self, reach, secret=SECRET):
        reach.add_target("peer", protocol="files", endpoint="s3://bucket/docs", **self.keys(secret))

    def start(self):
        if self._process:
            return
        if not self._port:
            self._port = free_port()
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self._port)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        give_up = time.monotonic() + 60
        while not self._listens():
            assert self._process.poll() is None and time.monotonic() < give_up, "moto's server did not start"
            time.sleep(0.05)
        with closing(self.client()) as s3:
            s3.create_bucket(Bucket="bucket")
            s3.put_object(Bucket="bucket", Key="docs/t.csv", Body=TABLE.encode())

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


PEERS = [Folder, S3]
