"""A running shop, and the configuration that declares its tools."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from langchain_reach.config.documents import parse_document
from langchain_reach.config.placeholders import fill
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.limits import Limits
from langchain_reach.demo.data import connect, seed
from langchain_reach.demo.faults import Faults

if TYPE_CHECKING:
    from langchain_reach.demo.server import Seen


@dataclass(frozen=True)
class Shop:
    """A shop's address, its fault switch, the requests it saw and its database."""

    url: str
    api_key: str = field(repr=False)
    database: Path
    faults: Faults
    requests: list["Seen"] = field(repr=False)

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        """The rows of an SQL statement on the shop's database."""
        with closing(connect(self.database)) as db, db:
            return db.execute(sql, parameters).fetchall()


@contextmanager
def running_shop() -> Iterator[Shop]:
    """Start a shop with fresh data on a free loopback port, and remove it afterwards."""
    try:
        from langchain_reach.demo.api import create_app
        from langchain_reach.demo.server import serving
    except ModuleNotFoundError as error:
        raise ConfigError(f"The demo shop needs {error.name}: pip install 'langchain-reach[server]'") from None

    api_key, faults = f"shop-{token_hex(12)}", Faults()
    requests: list[Seen] = []
    with TemporaryDirectory(prefix="reach-shop-") as folder, closing(connect(path := Path(folder, "shop.db"))) as db:
        seed(db)
        with serving(create_app(db, api_key), faults, requests) as url:
            yield Shop(url, api_key, path, faults, requests)


def shop_config(shop: Shop) -> dict[str, Any]:
    """The packaged reach.yaml, pointed at this shop. Each call gives a new copy."""
    text = files("langchain_reach.demo").joinpath("reach.yaml").read_bytes()
    data = parse_document(text, "reach.yaml", Limits().document_bytes, by_hand=True)
    return dict(fill(data, {"SHOP_URL": shop.url, "SHOP_KEY": shop.api_key}, "reach.yaml:")[0])
