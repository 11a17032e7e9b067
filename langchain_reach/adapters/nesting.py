"""The tasks that a nested graph runs inside, and which attempt at each this is.

A node that is retried gives the agent inside it a new namespace, just as a node that runs the agent twice on purpose
does. Only the scratchpads of the outer tasks tell the two apart.
"""

import threading
from typing import Any
from weakref import WeakKeyDictionary

from langchain_reach.core.call import new_id

# A task keeps its `get_null_resume` through its retries, and gets a new `interrupt_counter` for each.
_seen: WeakKeyDictionary[Any, tuple[str, list[Any]]] = WeakKeyDictionary()
_lock = threading.Lock()


def enclosing(scratchpad: Any) -> list[Any]:
    """The scratchpads of the tasks around this one, nearest first. Each holds the next in a closure."""
    for cell in scratchpad.get_null_resume.__closure__ or ():
        if type(outer := cell.cell_contents) is type(scratchpad):
            return [outer, *enclosing(outer)]
    return []


def attempts(scratchpads: list[Any]) -> dict[str, int]:
    """For each task, an id of this run of it, and a number that changes when it is retried."""
    found = {}
    with _lock:
        for scratchpad in scratchpads:
            name, counters = _seen.setdefault(scratchpad.get_null_resume, (new_id(), []))
            if (counter := scratchpad.interrupt_counter) not in counters:
                counters.append(counter)
            found[name] = counters.index(counter)
    return found
