"""The quick server, but some requests get a 503, a 429, a cut connection, half an answer or none."""

import asyncio
import contextlib
import random
import subprocess
import sys

from benchmarks.quick_server import Answering, answer, serve

FAULT_SHARE = 0.03
_REFUSAL = b"HTTP/1.1 %d No\r\nRetry-After: 0\r\nContent-Length: 2\r\n\r\nno"
_random = random.Random(0)


class Unreliable:
    """Stands in for a connection, and spoils some of what is written to it."""

    def __init__(self, transport):
        self._transport = transport

    def write(self, reply):
        if _random.random() > FAULT_SHARE:
            self._transport.write(reply)
            return
        fault = _random.choices([503, 429, "cut", "half", "silence"], [8, 4, 4, 4, 1])[0]
        if isinstance(fault, int):
            self._transport.write(_REFUSAL % fault)
        elif fault != "silence":
            self._transport.write(answer(0)[:-20] if fault == "half" else b"")
            self._transport.close()


class Faulty(Answering):
    def connection_made(self, transport):
        super().connection_made(Unreliable(transport))


@contextlib.contextmanager
def faulty_server():
    with subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


if __name__ == "__main__":
    asyncio.run(serve(Faulty))
