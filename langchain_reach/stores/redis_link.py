"""One connection to Redis, which never reconnects or resends by itself."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from redis.backoff import NoBackoff
from redis.connection import Connection, parse_url
from redis.exceptions import RedisError
from redis.retry import Retry

from langchain_reach.core.errors import ConfigError, StoreError
from langchain_reach.core.secrets import Secrets
from langchain_reach.runtime.forks import reset_on_fork

#: What a failed exchange raises.
FAULTS = (RedisError, OSError)

_TIMEOUT = 1.5
_PIECE = 256 * 1024
_BYTES_A_SECOND = 10 * 2**20  # the least that a server is expected to digest


class Address:
    """A checked URL. Neither it nor the client's complaints about it are ever shown."""

    def __init__(self, url: str, secrets: Secrets) -> None:
        secrets.add_url(url)
        self._secrets = secrets
        try:
            parts = urlsplit(url)
            given = parse_url(url)  # type: ignore[no-untyped-call]
            self._kind = given.pop("connection_class", Connection)
            self._options = {"socket_timeout": _TIMEOUT, "socket_connect_timeout": _TIMEOUT, **given}
            self._options |= {"retry": Retry(NoBackoff(), 0), "health_check_interval": 0}
            self._options |= {"protocol": 2, "decode_responses": False}
            self._options.pop("max_connections", None)  # a pool's option, in a URL that other programs share
            self.timeout = float(self._options["socket_timeout"])
            self.connection()
            if parts.scheme == "unix":
                self._name, sound = given["path"], parts.hostname is None and "@" not in parts.path
            else:
                self._name = f"{given['host']}:{given.get('port', 6379)}"
                sound = re.fullmatch(r"/?\d*/?", parts.path) is not None
            # An unescaped # or ? ends the host early, and a part of the password is then taken for it.
            sound = sound and not parts.fragment and not re.search(r"(?:^|&)[^=&]*@", parts.query)
        except (ValueError, TypeError, KeyError, RedisError):
            sound = False
        if not sound:
            raise ConfigError(
                "store: the Redis URL is malformed or has an unknown option. Write redis://[user:password@]host:6379/0 "
                "or unix:///path, and percent-encode any / ? # or @ in the password."
            )

    def connection(self) -> Any:
        return self._kind(**self._options)

    def explain(self, cause: object) -> StoreError:
        text = f"The Redis store at {self._name} cannot be used: {str(cause).rstrip('.')}."
        return StoreError(self._secrets.clean_error(text))


class Link:
    """Used by one thread at a time."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._connection: Any = None
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self.close()  # in a child the client closes only its copy of the socket, which must not outlive the parent

    def is_open(self) -> bool:
        """False also if the server has hung up. Costs no round trip."""
        try:
            if self._connection is not None and not self._connection.can_read():
                return True
        except FAULTS:
            pass
        self.close()
        return False

    def ask(self, *command: str | bytes | int) -> Any:
        try:
            if self._connection is None:
                self._connection = self._address.connection()
            packed = self._connection.pack_command(*command)
            self._connection.send_packed_command(_pieces(packed), check_health=False)
            if not self._connection.can_read(self._address.timeout + sum(map(len, packed)) / _BYTES_A_SECOND):
                raise TimeoutError("it did not answer in time")
            return self._connection.read_response()
        except BaseException:
            self.close()  # also after a refusal: a demoted primary is left behind this way
            raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.disconnect()


def _pieces(packed: list[bytes]) -> Iterator[memoryview]:
    """The timeout applies to each piece, so a large value on a slow network still gets through."""
    for part in packed:
        for start in range(0, len(part), _PIECE):
            yield memoryview(part)[start : start + _PIECE]
