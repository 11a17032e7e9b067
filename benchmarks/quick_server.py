"""An HTTP server in another process that costs as little as it can, so that the clients are what is timed."""

import asyncio
import contextlib
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

ORDER = {"id": "7", "status": "shipped", "sku": "KETTLE-1", "cents": 4999, "parcels": [{"id": "P1"}, {"id": "P2"}]}


@functools.cache
def answer(rows):
    body = json.dumps([{**ORDER, "id": str(n)} for n in range(rows)] if rows else ORDER).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class Answering(asyncio.Protocol):
    """`/rows/N` gives N orders, and any other path one."""

    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        head, found, body = self.buffer.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if found and len(body) >= (int(length[1]) if length else 0):
            self.buffer = b""
            self.reply(head)

    def reply(self, head):
        rows = re.match(rb"GET /rows/(\d+)", head)
        self.transport.write(answer(int(rows[1]) if rows else 0))


async def serve(protocol, hear=print):
    """Until standard input ends, which it does with the benchmark. `hear` gets each line of it."""
    loop = asyncio.get_running_loop()
    server = await loop.create_server(protocol, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    while line := await loop.run_in_executor(None, sys.stdin.readline):
        hear(line.strip())


def spawn(module):
    """Start a module that calls `serve`. Gives its process and its URL."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-m", module], cwd=Path(__file__).parent.parent, **pipes)
    return process, f"http://127.0.0.1:{int(process.stdout.readline())}"


@contextlib.contextmanager
def quick_server(module=__name__):
    process, url = spawn(module)
    with process:
        yield url


if __name__ == "__main__":
    asyncio.run(serve(Answering))
