"""What a folder and a bucket have in common, and the paths that stay inside either."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.scratch import Scratch
from langchain_reach.core.errors import ToolFailure

Entry = dict[str, Any]

# Where a model or a server could see a separator, a drive or the end of the text.
_FOREIGN = re.compile(r"[\x00-\x1f\\\ud800-\udfff]|^/|^[A-Za-z]:/|://")


@dataclass(frozen=True)
class File:
    """One state of one file. `version` changes whenever the content does."""

    path: str
    location: str
    size: int
    version: Hashable


class Root(Protocol):
    """Paths are those that `inside` returns. Every method may block, and raises `ToolFailure`."""

    def entries(self, path: str, after: str, count: int) -> list[Entry]:
        """The first entries of a folder whose paths sort after `after`. A folder's path ends in a slash."""

    def find(self, path: str) -> File: ...

    def fetch(self, file: File, scratch: Scratch, job: Job) -> Path:
        """Where the content is on this machine."""

    def probe(self) -> None: ...

    def close(self) -> None: ...


def is_plain(path: str) -> bool:
    """Whether a path only goes down, and through nothing hidden, such as `.env` or `.git`."""
    return not _FOREIGN.search(path) and not any(part.startswith(".") for part in path.split("/"))


def inside(path: str) -> str:
    """The path from the root, without empty or `.` parts. The root itself is the empty path."""
    tidy = "/".join(part for part in path.split("/") if part not in ("", "."))
    if not is_plain(tidy) or (tidy and _FOREIGN.search(path)):
        raise outside(path)
    return tidy


def outside(path: str) -> ToolFailure:
    return rejected(f"{path!r} is outside the root, or hidden. Give a relative path as the listing shows it.")


def missing(path: str, kind: str) -> ToolFailure:
    return rejected(f"There is no {kind} {path!r}. Give one path as the listing shows it; patterns are not expanded.")
