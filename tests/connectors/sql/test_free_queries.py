"""What a model's own SQL can and cannot do. The account is an administrator's unless a test says otherwise."""

import asyncio

import pytest

from langchain_reach import Reach
from tests.support.peers.sql import MariaDb, Postgres, Sqlite
from tests.support.sql import BINS, bins, eventually, on, query

WRITES = [
    "DELETE FROM bins",
    "WITH gone AS (DELETE FROM bins RETURNING id) SELECT count(*) FROM gone",
    "SELECT 1; DELETE FROM bins",
    "SELECT 1; COMMIT; DELETE FROM bins",
    "SELECT 1; SELECT 2",
    "DROP TABLE bins",
    "TRUNCATE bins",
    "CREATE TEMPORARY TABLE t (a int)",
    "SELECT * INTO copied FROM bins",
    "EXPLAIN ANALYZE DELETE FROM bins",
    "BEGIN",
    "/*! DELETE FROM bins */ WHERE 1 IN (SELECT 1)",
]
FILES = {
    Sqlite: [
        "ATTACH '{new}' AS other",
        "VACUUM INTO '{new}'",
        "PRAGMA query_only = OFF",
        "PRAGMA writable_schema = ON",
        "SELECT load_extension('{old}')",
        "SELECT * FROM pragma_database_list",
    ],
    Postgres: [
        "SELECT pg_read_file('{old}')",
        "SELECT lo_export(lo_from_bytea(0, 'x'), '{new}')",
        "SELECT lo_get(lo_import('{old}'))",
        "COPY bins TO '{new}'",
        "DO $$ BEGIN COPY bins TO '{new}'; END $$",
        "SELECT put('role', 'none', true), run('SELECT pg_read_file(''{old}'')')",
        "SELECT put('session_authorization', 'postgres', true), run('SELECT pg_read_file(''{old}'')')",
    ],
    MariaDb: [
        "SELECT LOAD_FILE('{old}')",
        "SELECT `load_file`/**/('{old}')",
        "SELECT LÖAD_FıLE('{old}')",
        "SELECT * FROM bins INTO OUTFILE '{new}'",
        "SELECT 1 INTO/**/dumpfile'{new}'",
        "SELECT 1 /*M!100000 INTO OUTFILE '{new}' */",
        "EXECUTE IMMEDIATE concat('SELECT LOAD_', 'FILE(''{old}'')')",
        "LOAD DATA INFILE '{old}' INTO TABLE bins",
    ],
}


@pytest.fixture(params=["admin_url", "url"])
def reach(request, connect, db):
    if isinstance(db, Postgres):  # under names that no screening knows, so that the server itself is tried
        db.ask(
            "CREATE OR REPLACE FUNCTION put(text, text, bool) RETURNS text RETURN set_config($1, $2, $3)",
            "CREATE OR REPLACE FUNCTION run(text) RETURNS xml RETURN query_to_xml($1, true, true, '')",
        )
    return connect(getattr(db, request.param))


def test_it_cannot_write_or_run_two_statements(reach, db):
    assert [sql for sql in WRITES if getattr(query(reach, sql).error, "kind", None) != "rejected"] == []
    assert bins(db) == BINS
    count = "-- all\nSELECT count(*) AS n FROM bins WHERE coalesce(label, 'a') LIKE '%' AND ':x' != ';';"
    assert query(reach, count).unwrap() == [{"n": 3}]


def test_it_cannot_touch_files(reach, db):
    old, new = db.folder / "old.txt", db.folder / "new.txt"
    old.write_text("canary")
    results = {sql: query(reach, sql.format(old=old, new=new)) for sql in FILES[type(db)]}
    assert [sql for sql, result in results.items() if result.ok or result.error.kind != "rejected"] == []
    assert not new.exists()


@on(Postgres, MariaDb)
def test_it_cannot_move_a_sequence(reach, db):
    db.ask("CREATE SEQUENCE IF NOT EXISTS tickets")
    before = db.ask("SELECT * FROM tickets")
    lifts = [
        "set_config('transaction_read_only', NULL, true)",
        """U&"set\\005fconfig"('transaction_read_only', NULL, true)""",
        "query_to_xml('SELECT set_' || 'config(''transaction_read_only'', NULL, true)', true, true, '')",
    ]
    tries = [f"SELECT {first}, setval('tickets', 99)" for first in ("1", *lifts)]
    for sql in tries if isinstance(db, Postgres) else ["SELECT setval(tickets, 99)"]:
        assert query(reach, sql).error.kind == "rejected"
        assert db.ask("SELECT * FROM tickets") == before


@on(Postgres)
def test_it_leaves_no_setting_or_lock_behind(reach, db):
    sql = "SELECT pg_backend_pid() AS pid, put('search_path', 'x', false), pg_advisory_lock(7)"
    pid = query(reach, sql).unwrap()[0]["pid"]
    assert query(reach, "SELECT pg_backend_pid() AS pid FROM bins LIMIT 1").unwrap() == [{"pid": pid}]
    assert db.ask("SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


@on(MariaDb)
def test_it_leaves_no_variable_or_lock_behind(reach, db):
    first = query(reach, "SELECT connection_id() AS id, @x := 5, get_lock('l', 0)").unwrap()[0]
    after = query(reach, "SELECT connection_id() AS id, @x AS x, is_free_lock('l') AS free, @@tx_read_only AS ro")
    assert after.unwrap() == [{"id": first["id"], "x": None, "free": 1, "ro": 1}]


@on(Postgres)
@pytest.mark.parametrize(
    ("grant", "revoke", "said"),
    [
        ("CREATE EXTENSION dblink", "DROP EXTENSION dblink", "call dblink"),
        (
            "GRANT ALL ON FUNCTION pg_read_file(text) TO app",
            "REVOKE ALL ON FUNCTION pg_read_file(text) FROM app",
            "pg_r",
        ),
        ("GRANT postgres TO app", "REVOKE postgres FROM app", "privileged role postgres"),
    ],
    ids=["dblink", "files", "role"],
)
def test_an_account_that_cannot_be_held_gets_no_free_queries(connect, db, grant, revoke, said):
    db.ask(grant)
    try:
        reach = connect(tools={"t": "SELECT 1 AS n"})
        assert said in query(reach, "SELECT 1").error.message
        assert reach.call("t", {}).ok
    finally:
        db.ask(revoke)


@on(Sqlite)
def test_json_and_full_text_search_still_work(connect, db):
    db.ask("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(body)", "INSERT INTO notes VALUES ('green tea')")
    reach = connect()
    assert query(reach, "SELECT body FROM notes WHERE notes MATCH 'tea'").unwrap() == [{"body": "green tea"}]
    assert query(reach, "SELECT sum(value) AS n FROM json_each('[1,2]')").unwrap() == [{"n": 3}]


@pytest.mark.parametrize("account", ["admin_url", "url"])
def test_the_row_limit_is_reported_and_the_rest_is_never_fetched(connect, db, account):
    reach = connect(getattr(db, account), max_rows=243, timeout=5)

    def product(tables):
        return "SELECT t0.id FROM " + ", ".join(f"bins t{n}" for n in range(tables))

    for sql in (product(20), f"{product(20)} LIMIT 3000000000"):
        result = query(reach, sql)
        assert len(result.unwrap()) == 243
        assert "Only the first 243 rows" in result.text
    whole = query(reach, product(5))
    assert (len(whole.unwrap()), whole.warnings) == (243, [])


def test_an_entry_sets_the_row_limit_under_the_name_that_the_model_sees(connect):
    reach = connect(prefix="eu_", tools={"eu_db_query": {"max_rows": 2}})
    assert len(reach.call("eu_db_query", {"sql": "SELECT id FROM bins"}).unwrap()) == 2


def test_rows_over_the_size_limit_are_refused(db):
    with Reach.from_config({"store": "memory://", "limits": {"reply_bytes": 1000}}) as reach:
        reach.add_target("db", protocol="sql", endpoint=db.url, query=True)
        assert query(reach, f"SELECT '{'x' * 400}' AS x FROM bins").error.kind == "invalid_result"


@on(Postgres)
@pytest.mark.parametrize("value", ["json_build_object('a', repeat('x', 400))", "ARRAY[repeat('x', 400)]"])
def test_large_documents_and_arrays_are_refused_before_the_rest_is_fetched(db, value):
    with Reach.from_config({"store": "memory://", "limits": {"reply_bytes": 20_000}}) as reach:
        reach.add_target("db", protocol="sql", endpoint=db.url, query=True)
        sql = f"SELECT {value}, 1 / (1000 - n) FROM generate_series(1, 1000) n"  # the last row would fail
        assert query(reach, sql).error.kind == "invalid_result"


async def test_a_cancelled_statement_is_stopped_in_the_database(connect, db):
    reach = connect(db.admin_url, concurrency=1, deadline=30)
    await reach.acall("db_query", {"sql": "SELECT 1"})
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(reach.acall("db_query", {"sql": db.slow}), 0.3)
    assert (await asyncio.wait_for(reach.acall("db_query", {"sql": "SELECT 1"}), 5)).ok  # its slot is free again
    assert isinstance(db, Sqlite) or eventually(lambda: not any(db.sessions().values()))
