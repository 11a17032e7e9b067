"""Reading server-sent events from chunks of bytes."""

from langchain_reach.connectors.http.messages import too_large


class Events:
    """One stream. An event of more than `limit` bytes is a `ToolFailure`.

    Attributes:
        last_id: Where the stream can be resumed.
        pause: Seconds that the server wants to pass before that.
    """

    def __init__(self, limit: int) -> None:
        self.last_id: str | None = None
        self.pause = 1.0
        self._limit = limit
        self.restart()

    def restart(self) -> None:
        """Forget an event that was cut off."""
        self._line = bytearray()
        self._fields: dict[bytes, list[bytes]] = {}
        self._size = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each message that this chunk completes."""
        fresh = chunk.removeprefix(b"\n") if self._after_return else chunk
        self._after_return = chunk.endswith(b"\r")
        found = []
        for piece in fresh.splitlines(keepends=True):
            self._size += len(piece)
            if self._size > self._limit:
                raise too_large(self._limit)
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                line, self._line = bytes(self._line).rstrip(b"\r\n"), bytearray()
                name, _, value = line.partition(b":")
                if name:
                    self._fields.setdefault(name.removeprefix(b"\xef\xbb\xbf"), []).append(value.removeprefix(b" "))
                elif not line and (data := self._finish()):
                    found.append(data)
        return found

    def _finish(self) -> bytes:
        fields, self._fields, self._size = self._fields, {}, 0
        if b"id" in fields:
            self.last_id = fields[b"id"][-1].decode(errors="replace")
        if (retry := fields.get(b"retry", [b""])[-1]).isdigit():
            self.pause = max(float(retry) / 1000, 0.05)
        is_message = fields.get(b"event", [b""])[-1] in (b"", b"message")
        return b"\n".join(fields.get(b"data", ())) if is_message else b""
