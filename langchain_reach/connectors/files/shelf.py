"""The files that were used last, kept ready while they stay unchanged."""

import threading
from pathlib import Path

from langchain_reach.connectors.files.job import Job
from langchain_reach.connectors.files.roots import File, Root
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.connectors.files.settings import FilesSettings
from langchain_reach.connectors.files.table import Table, format_of
from langchain_reach.runtime.forks import inherited, reset_on_fork

_KEPT = 8


class Opened:
    """A file on this machine. Its copies last as long as it does."""

    def __init__(self, file: File, root: Root, settings: FilesSettings, most_bytes: int) -> None:
        self.file, self._root, self._settings, self._most_bytes = file, root, settings, most_bytes
        self._ready: tuple[Path, Table] | None = None
        self._lock = threading.Lock()

    def ready(self, job: Job) -> tuple[Path, Table]:
        with self._lock:
            if self._ready is None:
                scratch = Scratch(self._settings.disk_mb)
                path = self._root.fetch(self.file, scratch, job)
                kind = format_of(self.file.path) or "csv"
                self._ready = path, Table(path, kind, scratch, self._settings, self._most_bytes)
            return self._ready


class Shelf:
    def __init__(self, settings: FilesSettings, most_bytes: int) -> None:
        self._settings, self._most_bytes = settings, most_bytes
        self._opened: dict[tuple[Root, str], Opened] = {}
        self._lock = threading.Lock()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        inherited.append(self._opened)
        self._opened, self._lock = {}, threading.Lock()

    def open(self, root: Root, path: str, job: Job) -> tuple[Path, Table]:
        """Where a file is, and its table. The path is good only while the table is held."""
        file = root.find(path)
        with self._lock:
            opened = self._opened.pop((root, path), None)
            if opened is None or opened.file != file:
                opened = Opened(file, root, self._settings, self._most_bytes)
            self._opened[root, path] = opened
            if len(self._opened) > _KEPT:
                del self._opened[next(iter(self._opened))]
        return opened.ready(job)

    def clear(self) -> None:
        with self._lock:
            self._opened = {}
