"""A folder on this machine as the root."""

import os
import stat
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from langchain_reach.connectors.files.job import Job
from langchain_reach.connectors.files.roots import Entry, File, is_plain, missing, outside
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.core.errors import ErrorKind, ToolFailure


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def entries(self, path: str, after: str, count: int) -> list[Entry]:
        place, status = self._resolve(path, "folder")
        if not stat.S_ISDIR(status.st_mode):
            raise missing(path, "folder")
        start = f"{path}/" if path else ""
        with os.scandir(place) as found:
            shown = {start + item.name + "/" * item.is_dir(): item for item in found if self._shows(start, item)}
        names = sorted(name for name in shown if name > after)
        return list(islice(filter(None, (_entry(name, shown[name]) for name in names)), count))

    def find(self, path: str) -> File:
        place, status = self._resolve(path, "file")
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device would never end
            raise missing(path, "file")
        return File(path, place, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))

    def fetch(self, file: File, scratch: Scratch, job: Job) -> Path:
        return Path(file.location)

    def probe(self) -> None:
        if not os.path.isdir(self._root):  # noqa: PTH112 - Path.is_dir raises when access is denied
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The target's folder does not exist, or cannot be reached.")

    def close(self) -> None:
        pass

    def _shows(self, start: str, item: os.DirEntry[str]) -> bool:
        if item.is_symlink():
            try:
                self._resolve(start + item.name, "file")
            except ToolFailure:
                return False
        return is_plain(item.name) and (item.is_file() or item.is_dir())

    def _resolve(self, path: str, kind: str) -> tuple[str, os.stat_result]:
        # The root is resolved each time, since it may be a link that a deployment moves.
        root = os.path.realpath(self._root).rstrip(os.sep) + os.sep
        place = os.path.realpath(root + path)
        if not (place + os.sep).startswith(root) or not is_plain(place[len(root) :].replace(os.sep, "/")):
            raise outside(path)
        try:
            return place, Path(place).stat()
        except OSError:
            self.probe()
            raise missing(path, kind) from None


def _entry(path: str, item: os.DirEntry[str]) -> Entry | None:
    if path.endswith("/"):
        return {"path": path}
    try:
        status = item.stat()
    except FileNotFoundError:  # removed since the scan
        return None
    return {"path": path, "bytes": status.st_size, "modified": datetime.fromtimestamp(int(status.st_mtime), UTC)}
