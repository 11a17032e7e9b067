"""The files that a target's keys name."""

import os
from pathlib import Path
from typing import Any

from langchain_reach.connectors.base import Target


def path_of(target: Target[Any], name: str | Path) -> Path:
    """A relative name starts at the configuration's folder, and `~` at the home folder."""
    return (target.folder / os.path.expanduser(name)).absolute()  # noqa: PTH111 (Path's own raises for `~old.yaml`)
