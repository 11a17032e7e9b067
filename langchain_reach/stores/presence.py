"""Which owners of a SQLite store are running.

Each holds a lock on a file of its name. The system frees it the moment the process dies, so no process id is needed:
those are reused, linger as zombies and differ between containers.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from langchain_reach.runtime.forks import reset_on_fork

_OWNER = re.compile(r"[0-9a-f]{32}")


def _lock(descriptor: int) -> bool:
    """Take a file's lock. False if it is held, also by another descriptor of this process."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


class Presence:
    """Used under the database's write lock, so that nobody sees a file between its making and its locking."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._file = Path()
        self._held: int | None = None
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        """Close this copy of the descriptor: the parent's lock stays, and no longer outlives the parent."""
        held, self._held = self._held, None
        if held is not None:
            os.close(held)

    def announce(self, database: Path) -> None:
        """Hold this owner's file, anew if it was deleted, and clear away those of the dead."""
        if self._held is not None:
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(self._held), self._file.stat()):
                    return
            self.leave()
        folder = Path(f"{database.resolve()}-owners")
        folder.mkdir(0o700, exist_ok=True)
        self._file = folder / self._owner
        for file in folder.iterdir():
            with suppress(OSError):
                if _OWNER.fullmatch(file.name) and not self._is_locked(file):
                    file.unlink()
        self._held = os.open(self._file, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if not _lock(self._held):
                raise OSError(f"{self._file} is locked by another program")
        except OSError:
            self.leave()
            raise

    def alive(self, owner: str) -> bool:
        if owner == self._owner:
            return True
        return _OWNER.fullmatch(owner) is not None and self._is_locked(self._file.with_name(owner))

    def leave(self) -> None:
        if self._held is not None:
            self.reset_after_fork()
            with suppress(OSError):
                self._file.unlink()

    @staticmethod
    def _is_locked(file: Path) -> bool:
        try:
            descriptor = os.open(file, os.O_RDWR)
        except FileNotFoundError:
            return False
        try:
            return not _lock(descriptor)
        finally:
            os.close(descriptor)
