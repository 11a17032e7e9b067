"""Where a refresh token is kept. A server may replace it at each use, and then accepts only the newest."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import in_thread

_MOST_BYTES = 65_536

logger = logging.getLogger(__name__)


class InMemory:
    """Serves one process, until it ends. Its turns are taken on the background loop."""

    advice = (
        "The refresh token may be spent: a server that rotates them accepts each only once, and a restart or "
        "another worker has only the configured one. Get a new one, and keep it in auth.refresh_token_file."
    )

    def __init__(self, value: str, server: str) -> None:
        self.value, self._server = value, server
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Inside, `value` is the newest token, nobody else spends it, and its successor may be put there."""
        async with self._lock:
            before = self.value
            yield
            if self.value != before:
                _warn_once(self._server)


@lru_cache(maxsize=256)
def _warn_once(server: str) -> None:
    logger.warning(
        "%s replaced an OAuth2 refresh token, and the new one is only in this process's memory. "
        "For a restart or another worker to have it, use auth.refresh_token_file.",
        server,
    )


class InFile:
    """Serves every process that can lock the file. It is written in place, so it keeps its owner and mode."""

    advice = "The token in auth.refresh_token_file may be expired, revoked or spent elsewhere. Put a new one there."

    def __init__(self, path: Path) -> None:
        self._path = path
        self.value = self._saved = ""
        self._content: bytes | None = None  # the file as this process last saw or left it

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """As `InMemory.turn`. The file is opened for writing first, so no token is spent that cannot be replaced."""
        with contextlib.ExitStack() as held:
            try:
                file = await in_thread(self._read, held)
            except (OSError, ValueError, ImportError) as error:
                problem = f"auth.refresh_token_file {self._path} cannot be used: {getattr(error, 'strerror', error)}"
                raise ToolFailure(ErrorKind.AUTH_FAILED, problem) from None
            try:
                yield
            finally:  # the token is spent, even if the rest of the answer is of no use
                if self.value != self._saved:
                    await in_thread(self._save, file)

    def _read(self, held: contextlib.ExitStack) -> BinaryIO:
        import fcntl  # Windows has none

        file = held.enter_context(self._path.open("r+b", buffering=0))
        fcntl.flock(file, fcntl.LOCK_EX)
        held.callback(fcntl.flock, file, fcntl.LOCK_UN)  # closing would leave it locked in a child forked meanwhile
        content = file.read(_MOST_BYTES)
        if content != self._content:  # otherwise `value` is the same, or newer after a save that failed
            # Only the first line counts, as a crash in `_save` can leave the end of a longer token behind it.
            found = content.decode("utf-8-sig").strip().partition("\n")[0].strip()
            if not found:
                raise ValueError("it is empty")
            self.value, self._saved, self._content = found, found, content
        return file

    def _save(self, file: BinaryIO) -> None:
        try:
            file.seek(0)
            rest = f"{self.value}\n".encode()
            while rest:  # a disk that is nearly full takes a part, and raises only for the next
                rest = rest[file.write(rest) :]
            file.truncate()
            os.fsync(file)
            self._saved = self.value
        except OSError as error:
            logger.warning("A new OAuth2 refresh token is only in memory, as %s was not saved: %s", self._path, error)
        with contextlib.suppress(OSError):
            file.seek(0)
            self._content = file.read(_MOST_BYTES)
