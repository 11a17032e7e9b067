"""A light HTTP server in another process, which fails as it is told to and logs what it was asked."""

import asyncio
import json
import random
import re
import subprocess
import sys
import time


class Server:
    """Modes: `ok`, `down` (503), `flaky` (503 for one in five), `hang`, and `stuck`, in which only probes pass."""

    def __init__(self, mode="ok"):
        self._process = subprocess.Popen([sys.executable, __file__], stdin=-1, stdout=-1, text=True)
        self.url = f"http://127.0.0.1:{int(self._process.stdout.readline())}"
        self.set(mode)

    def set(self, mode):
        self._ask(mode)

    def times(self, method="GET"):
        """When each request for an order or a refund arrived."""
        return [at for at, seen in self._ask("log") if seen == method]

    def kill(self):
        self._process.kill()

    def _ask(self, line):
        print(line, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._process.__exit__(*exception)


class Answering(asyncio.Protocol):
    mode, log, chance = "ok", [], random.Random(4)

    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        head, found, body = self.buffer.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if not found or len(body) < (int(length[1]) if length else 0):
            return
        self.buffer = b""
        method, path, _ = head.decode().split(" ", 2)
        if path != "/":
            self.log.append((time.time(), method))
        if self.mode == "hang" or (self.mode == "stuck" and path != "/"):
            return
        fails = self.mode == "down" or (self.mode == "flaky" and self.chance.random() < 0.2)
        status = b"503 Unavailable" if fails else b"200 OK"
        self.transport.write(
            b'HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: 8\r\n\r\n{"id":7}' % status
        )


async def serve():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Answering, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    while line := (await loop.run_in_executor(None, sys.stdin.readline)).strip():
        if line != "log":
            Answering.mode = line
        print(json.dumps(Answering.log), flush=True)


if __name__ == "__main__":
    asyncio.run(serve())
