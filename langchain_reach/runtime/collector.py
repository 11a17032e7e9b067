"""Parsing large data without the garbage collector at its heels."""

import gc
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_LARGE = 100_000


def parsed(parse: Callable[[bytes], T], data: bytes) -> T:
    """Python 3.11 scans the whole heap again and again while a parser makes rows, none of which can be garbage yet.

    That takes several times as long as the parsing. Later versions wait for a parser's end by themselves.
    """
    if len(data) < _LARGE or not gc.isenabled():
        return parse(data)
    gc.disable()
    try:
        return parse(data)
    finally:
        gc.enable()
