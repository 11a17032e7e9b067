"""The quick server, but it fails as it is told to and logs what it was asked."""

import asyncio
import json
import random
import time

from benchmarks.quick_server import Answering, serve, spawn


class Server:
    """Modes: `ok`, `down` (503), `flaky` (503 for one in five), `hang`, and `stuck`, in which only probes pass."""

    def __init__(self, mode="ok"):
        self._process, self.url = spawn(__name__)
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


class Failing(Answering):
    mode, log, chance = "ok", [], random.Random(4)

    def reply(self, head):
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


def hear(line):
    if line != "log":
        Failing.mode = line
    print(json.dumps(Failing.log), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(Failing, hear))
