"""A real peer for each connector, as the contract suite needs it. Each module here has one or more in `PEERS`."""

import pkgutil
from abc import ABC, abstractmethod
from importlib import import_module

SECRET = "canary-Zx81-secret"
TEXT = "Łódź 緑茶 '\"; -- {{x}} $1 %s <b>&\\"


class Peer(ABC):
    """A call is a tool's name and its arguments. What a protocol does not have stays None.

    The peer is a context manager, and one serves many tests: `start` must work on a running peer too.
    """

    read = None  # a call whose answer holds TEXT
    write = None  # a call that adds one to `effects()`
    refused = None  # a call that the system understands and refuses
    slow_read = None  # a call that takes at least two seconds
    slow_write = None  # adds one to `effects()`, then takes at least two seconds to answer
    has_credentials = False  # whether `declare(secret=...)` matters; the right one is SECRET
    effects = None  # with a write, a method: how many the system has carried out, asked of the system itself
    can_stop = True

    @abstractmethod
    def declare(self, reach, secret=SECRET):
        """Add a target named `peer`."""

    def stop(self):  # noqa: B027
        """Die, as by a crash."""

    def start(self):  # noqa: B027
        """Run, at the same address as before."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


def all_peers():
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [peer for module in modules for peer in module.PEERS]
