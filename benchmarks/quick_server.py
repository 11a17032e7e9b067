"""An HTTP server in another process that costs as little as it can, so that the clients are what is timed."""

import asyncio
import contextlib
import functools
import json
import re
import subprocess
import sys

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
            rows = re.match(rb"GET /rows/(\d+)", head)
            self.buffer = b""
            self.transport.write(answer(int(rows[1]) if rows else 0))


@contextlib.contextmanager
def quick_server():
    with subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


async def serve(protocol=Answering):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(protocol, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await loop.run_in_executor(None, sys.stdin.read)  # until the benchmark ends


if __name__ == "__main__":
    asyncio.run(serve())
