"""The `serve` key of a `Reach`'s configuration."""

from typing import Any

from langchain_reach.config.errors import validated
from langchain_reach.config.settings import Serve
from langchain_reach.reach import Reach


def settings_of(reach: Reach, **keys: Any) -> Serve:
    """With these keys in place of the configuration's own."""
    return validated(Serve, {**dict(reach._parts.catalog.loaded.settings.serve), **keys}, "serve")
