"""What a job needs from one connection, whichever database is behind it."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sqlalchemy import URL

from langchain_reach.connectors.sql.statement import Syntax
from langchain_reach.core.errors import ToolFailure

# Each has its own connections, so nothing that a free query does to one can touch a declared statement.
Mode = Literal["write", "read", "free"]
Rows = tuple[Sequence[str] | None, Iterable[Sequence[Any]]]

CONNECT_SECONDS = 10
CANCEL_SECONDS = 2
ONLY_QUERIES = "Only one read-only SELECT can be run here."


@dataclass(frozen=True, slots=True)
class Work:
    """One statement to run. `values` is None for text that has no placeholders to fill."""

    mode: Mode
    sql: str
    values: list[Any] | None
    max_rows: int
    seconds: float


class Link(ABC):
    """An open connection. One thread works with it, and another may call `interrupt` and `sever`.

    Attributes:
        catalog: Lists `table`, `column`, `type`, `nullable`, `primary` and `refers`, a row for each column.
        changed: How many rows the last statement changed, once its own rows have been read.
        used: Whether it has served before, and so may have gone stale in the pool.
    """

    title: ClassVar[str]
    syntax: ClassVar[Syntax]
    catalog: ClassVar[str]
    ping: ClassVar[str] = "SELECT 1"

    changed = 0
    used = False

    @abstractmethod
    def __init__(self, url: URL, mode: Mode, max_bytes: int) -> None: ...

    @classmethod
    def screen(cls, sql: str) -> str | None:
        """Why a free query is refused, where the database itself would let it pass."""
        return None

    @staticmethod
    @abstractmethod
    def failure(error: Exception) -> ToolFailure | None:
        """Translate a driver's error. `sent` is True unless the database answered that it refuses."""

    @abstractmethod
    def is_alive(self) -> bool:
        """As far as is known without asking the database."""

    @abstractmethod
    def begin(self, work: Work) -> None:
        """Start a transaction with its limits. This changes nothing, so it also finds a dead connection."""

    @abstractmethod
    def run(self, work: Work) -> Rows:
        """The names of the columns, if there are any, and rows that are fetched as they are read."""

    def is_atomic(self, work: Work) -> bool:
        """Whether a write surely has no effect until it is committed."""
        return True

    def undo(self, work: Work) -> bool:
        """After a write has failed: whether nothing of it remains. The connection is reset or closed next."""
        return True

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def reset(self) -> bool:
        """End what is open. False if the connection cannot serve again."""

    @abstractmethod
    def interrupt(self) -> None:
        """Ask the database to stop the statement."""

    @abstractmethod
    def sever(self) -> None:
        """Free the thread that waits for a database which no longer answers."""

    @abstractmethod
    def close(self) -> None: ...


def shut_down(descriptor: int) -> None:
    """End a socket's traffic, and leave closing it to its owner."""
    with suppress(OSError), socket.socket(fileno=socket.dup(descriptor)) as twin:
        twin.shutdown(socket.SHUT_RDWR)
