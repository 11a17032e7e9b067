"""Skipping a test whose server or data is missing. With `REACH_TEST_STRICT` set, as in CI, it fails instead."""

import importlib
import os
import shutil
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("REACH_TEST_STRICT"):
        pytest.fail(f"{reason}, and REACH_TEST_STRICT allows no skip")
    pytest.skip(reason, allow_module_level=True)


def program(name, *also_in):
    """The path of a program on PATH or in one of the given folders."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    return found or missing(f"{name} is not installed")


def library(name):
    """An optional package, imported."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        return missing(f"{error.name} is not installed")


def data(*parts):
    """A path under the folder of real documents that `REACH_TEST_DATA` names."""
    folder = os.environ.get("REACH_TEST_DATA") or missing("REACH_TEST_DATA is not set")
    return Path(folder, *parts)
