import os
import shutil
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from langchain_reach.core.errors import StoreError
from langchain_reach.stores import sqlite
from tests.support.stores import alive, bump, get, put, run


@pytest.fixture
def store(opened):
    return opened()


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_its_files_are_private_and_ignored_by_git(store):
    put(store, "a")
    folder = store.path.parent
    assert {"store.db-wal", "store.db-shm"} < {file.name for file in folder.iterdir()}
    assert [file for file in (folder, *folder.rglob("*")) if file.stat().st_mode & 0o077] == []
    assert (folder / ".gitignore").read_text() == "*\n"


def test_a_users_own_folder_is_not_hidden_from_git(opened, tmp_path):
    put(opened("ledger.db"), "a")
    assert not (tmp_path / ".gitignore").exists()


def test_waiting_changes_share_one_commit_and_reading_makes_none(store):
    def commits():
        log = Path(f"{store.path}-wal").read_bytes()
        frames = range(32, len(log), 24 + int.from_bytes(log[8:12]))
        return sum(any(log[at + 4 : at + 8]) for at in frames)  # only a commit's frame records the database's size

    put(store, "a")
    before, entered, go = commits(), threading.Event(), threading.Event()
    store.submit(lambda t: (entered.set(), go.wait(10), t.get("a")))
    entered.wait(10)
    futures = [store.submit(bump) for _ in range(100)]
    go.set()
    assert futures[-1].result() == 100
    get(store, "a")
    assert commits() == before + 1


def test_expired_rows_are_cleared_a_few_at_a_time(store, clock):
    store.submit(lambda t: [t.put(f"old/{n}", b"", 60) for n in range(300)]).result()
    clock.ahead = 61
    put(store, "new")
    assert 200 < sql(store.path, "SELECT count(*) FROM entries")[0][0] < 300
    for _ in range(10):
        put(store, "new")
    assert sql(store.path, "SELECT key FROM entries") == [(b"new",)]


def newer(path):
    sql(path, "PRAGMA user_version = 2")


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE customers (name)")
    sql(path, "PRAGMA user_version = 1")


def garbage(path):
    path.write_bytes(b"not a database\n" * 100)


def corrupt(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(newer, "newer version"), (foreign, "another program's"), (garbage, "not a database"), (corrupt, "corrupt")],
)
def test_a_file_it_cannot_use_is_named_left_alone_and_usable_once_restored(store, spoil, cause):
    def careless(t):
        try:
            return t.get("a")
        except Exception:
            return "absent"

    put(store, "a")
    store.close()
    good = store.path.read_bytes()
    spoil(store.path)
    bad = store.path.read_bytes()
    for future in (store.submit(bump), store.submit(careless), store.scan("")):
        with pytest.raises(StoreError, match=cause) as caught:
            future.result()
        assert str(store.path) in str(caught.value)
    assert store.path.read_bytes() == bad
    store.path.write_bytes(good)
    assert get(store, "a") == b"1"


def test_an_upgrade_by_another_process_is_noticed_while_open(store):
    put(store, "a")
    newer(store.path)
    with pytest.raises(StoreError, match="newer version"):
        put(store, "b")


def test_a_file_where_the_folder_should_be_is_an_error(store):
    store.path.parent.write_text("")
    with pytest.raises(StoreError, match="Not a directory"):
        put(store, "a")


def test_a_full_disk_fails_only_what_does_not_fit_and_loses_nothing(store):
    code = """
        import resource
        put("before").result()
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, hard))
        store.submit(lambda t: time.sleep(0.05))
        small, large, later = put("small"), put("large", bytes(5_000_000)), put("later")
        print(large.exception())
        small.result(), later.result()
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))
        print(put("refused").exception())
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
        put("after").result()
    """
    errors = run(".reach", code).splitlines()
    assert [str(store.path) in error and "disk may be full" in error for error in errors] == [True, True]
    assert set(store.scan("").result()) == {"before", "small", "later", "after"}


def test_a_read_only_folder_is_an_error_until_it_is_writable():
    code = """
        import fcntl
        if os.getuid() == 0:
            os.setuid(65534)
        folder = store.path.parent
        for locked in (folder.parent, folder):
            locked.chmod(0o500)
            print(store.submit(bump).exception())
            locked.chmod(0o700)
            print(store.submit(bump).result())
            store.close()
    """
    with tempfile.TemporaryDirectory() as top:
        if os.getuid() == 0:
            os.chown(top, 65534, -1)
        unmade, first, made, second = run(f"{top}/state", code).splitlines()
    assert (first, second) == ("1", "2")
    assert top in unmade and "Permission denied" in unmade
    assert top in made and "read-only" in made


def test_the_wait_for_anothers_lock_is_bounded_and_never_blocks_the_caller(store, monkeypatch):
    put(store, "a")
    with closing(sqlite3.connect(store.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setattr(sqlite, "LOCK_WAIT", 0.1)
            with pytest.raises(StoreError, match="Another process"):
                store.submit(bump).result()
        waiting = store.submit(bump)
        assert not waiting.done()
    assert waiting.result() == 1


def test_after_its_folder_is_deleted_it_writes_where_others_can_see(store, opened):
    put(store, "old")
    shutil.rmtree(store.path.parent)
    other = opened()
    put(other, "theirs")
    put(store, "new")
    assert set(other.scan("").result()) == {"theirs", "new"}
    assert alive(other, store.owner)


def test_a_change_during_which_the_folder_is_deleted_is_not_confirmed(store):
    with pytest.raises(StoreError, match="deleted"):
        store.submit(lambda t: (shutil.rmtree(store.path.parent), bump(t))).result()


@pytest.mark.parametrize("folder_is_old", [False, True])
def test_a_change_whose_log_is_replaced_is_not_confirmed(store, folder_is_old):
    def replace_log(t):
        log = Path(f"{store.path}-wal")
        log.unlink()
        log.touch()
        bump(t)

    put(store, "a")
    if folder_is_old:
        os.utime(store.path.parent, (0, 0))
    with pytest.raises(StoreError, match="replaced"):
        store.submit(replace_log).result()


def test_a_link_to_the_file_is_the_same_store(store, opened, tmp_path):
    put(store, "a")
    (tmp_path / "link.db").symlink_to(store.path)
    assert alive(opened("link.db"), store.owner)


def test_the_files_of_dead_owners_are_cleared(store):
    run(".reach", "put('a').result(); os._exit(0)")
    put(store, "b")
    assert [file.name for file in Path(f"{store.path}-owners").iterdir()] == [store.owner]
