"""One endpoint: its URL, its driver and its pools."""

import os
import weakref
from importlib import import_module
from typing import Any, get_args

from sqlalchemy import URL, QueuePool, make_url
from sqlalchemy.exc import ArgumentError

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.paths import path_of
from langchain_reach.connectors.sql.link import Link, Mode
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.runtime.forks import inherited, reset_on_fork

_IDLE_CONNECTIONS = 20
_RECYCLE_SECONDS = 600

# By a URL's scheme: SQLAlchemy's name for the driver, our module and class, and what to install.
_POSTGRES = ("postgresql+psycopg", "postgres", "PostgresLink", "'psycopg[binary]'")
_MYSQL = ("mysql+pymysql", "mysql", "MysqlLink", "pymysql")
_DRIVERS = {
    "sqlite": ("sqlite", "sqlite", "SqliteLink", ""),
    "postgresql": _POSTGRES,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}
EXAMPLES = "sqlite:///shop.db, postgresql://user:password@host/shop or mysql://user:password@host/shop"


class Database:
    """Making one checks the URL and opens nothing. No error quotes the URL, which may hold a password.

    Attributes:
        address: The URL with every special character escaped, so that its password can be told from the rest.
    """

    def __init__(self, target: Target[Any], endpoint: str) -> None:
        try:
            url = make_url(endpoint.strip())
            driver, module, name, package = _DRIVERS[url.get_backend_name().lower()]
        except (ArgumentError, ValueError, KeyError):
            raise target.error("endpoint", f"expected a URL such as {EXAMPLES}") from None
        target.secrets.add(url.password)
        for key, values in url.normalized_query.items():
            for value in values if is_secret_name(key) else ():
                target.secrets.add(value)
        if driver != "sqlite" and "@" in f"{url.host}{url.database}":
            raise target.error("endpoint", "has more than one '@'. In a password, write it as %40.")
        try:
            self.link_type: type[Link] = getattr(import_module(f"{__package__}.{module}"), name)
        except ImportError:
            raise target.error("endpoint", f"this database needs its driver: pip install {package}") from None
        self.address = url.render_as_string(hide_password=False)
        self._url = _file_url(target, url) if driver == "sqlite" else url.set(drivername=driver)
        self._max_bytes = target.limits.reply_bytes
        self.pools = self._new_pools()
        reset_on_fork(self)

    def _new_pools(self) -> dict[Mode, QueuePool]:
        # No call waits for a connection: the target's `concurrency` is the bound.
        options: Any = {"max_overflow": -1, "recycle": _RECYCLE_SECONDS, "reset_on_return": None, "use_lifo": True}
        openers = {mode: _opener(self.link_type, self._url, mode, self._max_bytes) for mode in get_args(Mode)}
        pools = {mode: QueuePool(opener, _IDLE_CONNECTIONS, **options) for mode, opener in openers.items()}
        self._dispose = weakref.finalize(self, _dispose, pools, os.getpid())
        return pools

    def reset_after_fork(self) -> None:
        inherited.append(self.pools)
        self.pools = self._new_pools()

    def close(self) -> None:
        """Close the idle connections. Those in use are closed when their jobs end."""
        dispose = self._dispose
        self.pools = self._new_pools()
        dispose()


def _opener(link_type: type[Link], url: URL, mode: Mode, max_bytes: int) -> Any:
    return lambda: link_type(url, mode, max_bytes)


def _dispose(pools: dict[Mode, QueuePool], owner: int) -> None:
    if owner == os.getpid():
        for pool in pools.values():
            pool.dispose()


def _file_url(target: Target[Any], url: URL) -> URL:
    if url.host or url.query or url.database in {None, "", ":memory:"}:
        raise target.error("endpoint", "expected a file and no options: sqlite:///near.db or sqlite:////from/root.db")
    return url.set(database=str(path_of(target, str(url.database))))
