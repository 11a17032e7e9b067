"""A private folder for copies and spilled work."""

import os
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from langchain_reach.connectors.files.job import rejected


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child leaves its parent's files alone
        shutil.rmtree(path, ignore_errors=True)


class Scratch:
    """Made at first use, and removed when nothing refers to it or the process ends."""

    def __init__(self, disk_mb: int) -> None:
        self._disk_mb = disk_mb

    @cached_property
    def _folder(self) -> Path:
        path = tempfile.mkdtemp(prefix=".reach-")  # the dot hides it from a root that holds the temporary folder
        weakref.finalize(self, _remove, path, os.getpid())
        return Path(path)

    def new_path(self) -> Path:
        return self._folder / uuid4().hex

    def allow(self, size: int) -> None:
        if size > self._disk_mb * 1_000_000:
            raise rejected(f"The file needs a temporary copy larger than the target's disk_mb ({self._disk_mb:,}).")
