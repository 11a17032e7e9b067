"""A service that counts each payment it makes, and fails in every way that it can. It runs in its own process."""

import asyncio
import json
import random
import socket
from collections import Counter
from typing import Any

#: Seconds that clients wait for an answer. A hang lasts longer.
TIMEOUT = 0.6
HANG = 0.9

FAULTS = ("429", "409", "503 before", "500 after", "drop before", "drop after", "hang before", "hang after")
FAULT_RATE = 0.16


class Bank:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._requests: Counter[int] = Counter()
        self._effects: Counter[int] = Counter()
        self._faults: Counter[str] = Counter()
        self._keys: set[str] = set()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self._connection, sock=listener)
        await server.serve_forever()

    async def _connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while answer := await self._request(reader):
                body = json.dumps(answer[1]).encode()
                head = f"HTTP/1.1 {answer[0]} X\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                writer.write(head.encode() + b"\r\n\r\n" + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass  # the client timed out, or was killed
        finally:
            writer.close()

    async def _request(self, reader: asyncio.StreamReader) -> tuple[int, Any] | None:
        """A status and a body, or None to drop the connection."""
        line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().lower().split("\r\n")
        headers = dict(each.split(": ", 1) for each in lines)
        if line.startswith("get"):
            await asyncio.sleep(HANG)  # for payments that are still to be made
            return 200, {"effects": self._effects, "faults": self._faults, "reached": len(self._requests)}
        invoice = json.loads(await reader.readexactly(int(headers["content-length"])))["invoice"]
        self._requests[invoice] += 1
        dice = random.Random(f"{self._seed} {invoice} {self._requests[invoice]}")
        fault = dice.choice(FAULTS) if dice.random() < FAULT_RATE else "none"
        self._faults[fault] += 1

        if fault == "hang before":
            await asyncio.sleep(HANG)
        if fault not in ("429", "409", "503 before", "drop before"):
            self._pay(invoice, headers.get("idempotency-key"))
        if fault == "hang after":
            await asyncio.sleep(HANG)
        if fault.startswith("drop"):
            return None
        return (int(fault[:3]), {"message": "Not now."}) if fault[0].isdigit() else (200, {"paid": invoice})

    def _pay(self, invoice: int, key: str | None) -> None:
        if key not in self._keys:
            self._effects[invoice] += 1
        if key:
            self._keys.add(key)
