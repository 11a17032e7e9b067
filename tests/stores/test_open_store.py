import sys
from pathlib import Path

import pytest

from langchain_reach.core.errors import ConfigError


@pytest.mark.parametrize(
    ("given", "file"),
    [
        (None, ".reach/store.db"),
        ("state", "state/store.db"),
        (" my state/账本.SQLite3\n", "my state/账本.SQLite3"),
        (Path("a:b"), "a:b/store.db"),
        ("sqlite:///data/ledger.db", "data/ledger.db"),
        ("sqlite:////srv/reach", "/srv/reach/store.db"),
        ("~/ledger.sqlite", Path.home() / "ledger.sqlite"),
    ],
)
def test_a_path_names_a_file_or_its_folder_and_nothing_is_made(opened, tmp_path, given, file):
    assert opened(given).path == tmp_path / file
    assert list(tmp_path.iterdir()) == []


def test_a_store_is_taken_as_it_is(opened):
    store = opened("memory://")
    assert opened(store) is store


@pytest.mark.parametrize("url", ["redis://127.0.0.1", "REDISS://u:p%40@127.0.0.1:1/2", "unix:///tmp/r.sock?db=1"])
def test_a_redis_url_gives_a_shared_store(opened, url):
    assert opened(url).shared


@pytest.mark.parametrize(
    "given",
    [
        *("", " ", 5, b"hunter2", ":memory:", "memory://x", "sqlite://x.db", "sqlite:///:memory:", "sqlite:///"),
        *("a\0b", "a\ud800"),
        *("postgres://u:hunter2@db/x", "redis:/:hunter2@db", "redis//:hunter2@db", "hunter2@db:6379", "db:6379"),
        *("redis://:hunter2/x@db", "redis://u:1#hunter2@db", "redis://u:1?hunter2@db", "redis://:hunter2@db:port"),
        *("redis://:hunter2@db/one", "redis://:hunter2@db?colour=red", "redis://:hunter2@[db", "redis://", "unix://"),
    ],
)
def test_anything_else_is_refused_without_showing_a_password(opened, given):
    with pytest.raises(ConfigError, match=r"^store: ") as caught:
        opened(given)
    assert "hunter2" not in str(caught.value)
    assert caught.value.__context__ is None


def test_a_misspelt_scheme_gets_the_nearest(opened):
    with pytest.raises(ConfigError, match="Did you mean 'redis'"):
        opened("reds://db")


def test_a_missing_extra_names_its_install_command(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(ConfigError, match=r"pip install 'langchain-reach\[redis\]'"):
        opened("redis://127.0.0.1")
