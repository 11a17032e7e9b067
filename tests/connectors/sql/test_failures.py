"""Whether a write that failed may have happened, and what becomes of connections."""

import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from langchain_reach import ConfigError, Reach
from tests.support.peers import SECRET
from tests.support.peers.sql import MariaDb, Postgres, Sqlite
from tests.support.sql import BINS, bins, cut_at, eventually, on, query

ADD = "INSERT INTO effects VALUES (1)"


def outcome(result):
    return result.error.kind, result.error.sent


def test_a_broken_constraint_is_rejected_and_changes_nothing(connect, db):
    reach = connect(tools={"t": "INSERT INTO bins VALUES (4, 'd', 0), (1, 'again', 0)"})
    assert outcome(reach.call("t", {})) == ("rejected", False)
    assert bins(db) == BINS


@on(Sqlite, Postgres)
def test_a_commit_that_is_refused_did_not_happen(connect, db):
    db.ask("CREATE TABLE IF NOT EXISTS late (bin int REFERENCES bins DEFERRABLE INITIALLY DEFERRED)")
    assert outcome(connect(tools={"t": "INSERT INTO late VALUES (9)"}).call("t", {})) == ("rejected", False)
    assert db.ask("SELECT * FROM late") == []


def test_a_write_that_times_out_before_its_commit_never_happens(connect, db):
    reach = connect(tools={"t": {"sql": "UPDATE bins SET qty = 0", "timeout": 0.3}, "add": ADD}, concurrency=1)
    with closing(db.connect()) as other, closing(other.cursor()) as cursor:
        cursor.execute("BEGIN")
        cursor.execute("UPDATE bins SET qty = qty + 1 WHERE id = 3")
        assert outcome(reach.call("t", {})) == ("timeout", False)
        cursor.execute("ROLLBACK")
    assert reach.call("add", {}).ok
    assert (bins(db), reach.unsettled()) == (BINS, [])


@on(Postgres, MariaDb)
@pytest.mark.parametrize(("word", "kind", "count"), [(b"INSERT", "unavailable", 0), (b"COMMIT", "outcome_unknown", 1)])
def test_a_lost_connection_is_in_doubt_only_after_the_commit(connect, db, word, kind, count):
    with cut_at(db.server.port, word) as port:
        reach = connect(db.url.replace(str(db.server.port), str(port)), {"t": ADD})
        assert reach.call("t", {}).error.kind == kind
    assert db.effects() == count


@on(Postgres)
def test_a_commit_that_answers_late_settles_its_doubt(connect, db):
    db.ask(
        "CREATE TABLE lazy (n int)",
        "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.2); RETURN NULL; END'",
        "CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON lazy INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION nap()",
    )
    reach = connect(tools={"t": {"sql": "INSERT INTO lazy VALUES (1)", "timeout": 0.8}})
    assert reach.call("t", {}).error.kind == "outcome_unknown"
    assert eventually(lambda: not reach.unsettled())
    assert db.ask("SELECT * FROM lazy") == [(1,)]


@on(MariaDb)
def test_what_mysql_cannot_roll_back_is_in_doubt(connect, db):
    db.ask(
        "CREATE OR REPLACE TABLE loose (id int PRIMARY KEY) ENGINE = MyISAM",
        f"CREATE OR REPLACE PROCEDURE pay(early bool) BEGIN {ADD}; IF early THEN COMMIT; END IF; SELECT 1; "
        "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no funds'; END",
    )
    tools = {"a": "CALL pay(false)", "b": "CALL pay(true)", "c": "INSERT INTO loose VALUES (1), (1)"}
    reach = connect(tools=tools)
    assert [reach.call(name, {}).error.kind for name in tools] == ["rejected", "outcome_unknown", "outcome_unknown"]
    assert (db.effects(), db.ask("SELECT * FROM loose")) == (1, [(1,)])


@on(Postgres, MariaDb)
def test_a_deadlock_is_transient_and_was_not_sent(connect, db):
    postgres = isinstance(db, Postgres)
    reach = connect(tools={"t": "UPDATE bins SET qty = qty + 1"})
    with closing(db.connect()) as other, closing(other.cursor()) as cursor, ThreadPoolExecutor() as pool:
        cursor.execute("BEGIN")
        # Either makes the database choose the tool's transaction as the one to give up.
        cursor.execute("SET deadlock_timeout = '30s'" if postgres else "INSERT INTO effects SELECT * FROM seq_1_to_99")
        cursor.execute("UPDATE bins SET qty = qty + 100 WHERE id = 3")
        call = pool.submit(reach.call, "t", {})
        assert eventually(lambda: db.ask("SELECT id FROM bins FOR UPDATE SKIP LOCKED") == [])
        cursor.execute("UPDATE bins SET qty = qty + 100 WHERE id = 1")
        cursor.execute("ROLLBACK")
        assert outcome(call.result()) == ("unavailable", False)
    assert bins(db) == BINS


@on(Postgres, MariaDb)
def test_connections_are_reused_replaced_when_stale_and_closed(connect, db):
    assert eventually(lambda: not db.sessions())
    reach = connect(tools={"t": ADD})
    assert reach.call("t", {}).ok and reach.call("t", {}).ok
    (only,) = db.sessions()
    db.end_session(only)
    assert reach.call("t", {}).ok
    assert db.effects() == 3
    reach.close()
    assert eventually(lambda: not db.sessions())


@on(Postgres)
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_has_connections_of_its_own(connect):
    reach = connect()
    mine = query(reach, "SELECT pg_backend_pid()").unwrap()
    if not (child := os.fork()):
        theirs = query(reach, "SELECT pg_backend_pid()")
        reach.close()
        os._exit(0 if theirs.ok and theirs.value != mine else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert query(reach, "SELECT pg_backend_pid()").unwrap() == mine


def test_a_sqlite_path_starts_at_the_configuration_and_is_never_created(tmp_path):
    (folder := tmp_path / "my #1 shop").mkdir()
    (folder / "reach.yaml").write_text("targets: {db: {protocol: sql, endpoint: 'sqlite:///shop.db', query: true}}")
    with Reach.from_config(folder / "reach.yaml", store="memory://", defaults={"retries": 0}) as reach:
        assert str(folder / "shop.db") in query(reach, "SELECT 1").error.message
        assert not (folder / "shop.db").exists()
        for value in (1, 2):  # the second file takes the place of the first
            with closing(sqlite3.connect(folder / "new.db")) as made:
                made.execute(f"CREATE TABLE t AS SELECT {value} AS n")
            (folder / "new.db").replace(folder / "shop.db")
            assert query(reach, "SELECT n FROM t").unwrap() == [{"n": value}]


@pytest.mark.parametrize(
    "endpoint",
    [f"oracle://u:{SECRET}@127.0.0.1/x", f"postgresql://u:p@{SECRET}@127.0.0.1/x", f"mysql://u:{SECRET}", "sqlite://"],
)
def test_a_wrong_url_is_refused_without_being_quoted(endpoint):
    with pytest.raises(ConfigError, match="endpoint: ") as caught:
        Reach(store="memory://").add_target("db", protocol="sql", endpoint=endpoint, query=True)
    assert "canary" not in str(caught.value)


@on(Postgres, MariaDb)
def test_a_password_with_special_characters_never_shows(connect, db):
    reach = connect(db.url.replace(SECRET, "canary/#?x"))
    result = query(reach, "SELECT 1")
    assert result.error.kind == "auth_failed"
    assert "canary" not in f"{result} {reach.health()} {reach.stats()}"


@pytest.mark.parametrize(("scheme", "driver"), [("postgres", "psycopg"), ("mysql", "pymysql")])
def test_a_missing_driver_names_its_install_command(monkeypatch, scheme, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"langchain_reach.connectors.sql.{scheme}", raising=False)
    with pytest.raises(ConfigError, match=f"pip install '?{driver}"):
        Reach(store="memory://").add_target("db", protocol="sql", endpoint=f"{scheme}://127.0.0.1/x", query=True)
