"""Starting afresh in a forked child, which inherits objects but none of the threads that served them."""

import codecs
import os
import weakref
from typing import Protocol


class Forkable(Protocol):
    def reset_after_fork(self) -> None: ...


_watched: weakref.WeakSet[Forkable] = weakref.WeakSet()

# What a child inherited and must neither use nor close: closing would also end it for the parent.
inherited: list[object] = []


def reset_on_fork(thing: Forkable) -> None:
    _watched.add(thing)


def _reset_all() -> None:
    for thing in list(_watched):
        thing.reset_after_fork()


# Python loads this codec at the first connection. A child forked while one of our threads does so could never connect.
codecs.lookup("idna")

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
