"""Parsing large data without the garbage collector at its heels."""

import gc
from collections.abc import Callable
from typing import TypeVar

from langchain_reach.runtime.forks import reset_on_fork

T = TypeVar("T")

_LARGE = 100_000


class _Pause:
    """A child that is forked during a pause lacks the thread that would end it."""

    def __enter__(self) -> None:
        self._is_on = True
        reset_on_fork(self)
        gc.disable()

    def __exit__(self, *_: object) -> None:
        gc.enable()
        self._is_on = False

    def reset_after_fork(self) -> None:
        if self._is_on:
            self.__exit__()


def parsed(parse: Callable[[bytes], T], data: bytes) -> T:
    """Python 3.11 scans the whole heap again and again while a parser makes rows, none of which can be garbage yet.

    That takes several times as long as the parsing. Later versions wait for a parser's end by themselves.
    """
    if len(data) < _LARGE or not gc.isenabled():
        return parse(data)
    with _Pause():
        return parse(data)
