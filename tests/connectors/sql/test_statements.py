"""Declared statements, and the values that go in and come out."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach import Caller, ConfigError
from tests.support.peers.sql import MariaDb, Postgres, Sqlite
from tests.support.sql import BINS, bins, on, query


def test_a_select_is_a_read_and_anything_else_a_write(connect, db):
    tools = {
        "get": {"sql": "/* update */ SELECT qty FROM bins WHERE id = :id OR label = 'delete';", "args": {"id": "int"}},
        "take": {"sql": "UPDATE bins SET qty = qty - :n WHERE id < 3", "args": {"n": "int"}},
        "drop": "DELETE FROM bins WHERE id = 3 RETURNING qty",
    }
    reach = connect(tools=tools)
    assert [spec.effect for spec in reach.specs() if spec.name in tools] == ["read", "write", "write"]
    assert reach.call("take", {"n": -1}).unwrap() == {"rows_affected": 2}
    assert reach.call("get", {"id": 1}).unwrap() == [{"qty": 11}]
    assert reach.call("drop", {}).unwrap() == {"rows_affected": 1, "rows": [{"qty": 30}]}
    assert bins(db) == [(1, "a", 11), (2, "b", 21)]


def test_what_is_declared_a_read_cannot_write(connect, db):
    tools = {
        "a": "DELETE FROM bins",
        "b": "WITH gone AS (DELETE FROM bins RETURNING id) SELECT count(*) FROM gone",
        "c": "DROP TABLE bins",
    }
    reach = connect(db.admin_url, tools, effect="read")
    assert [reach.call(name, {}).error.kind for name in tools] == ["rejected"] * 3
    assert bins(db) == BINS


@pytest.mark.parametrize(("test", "found"), [("IN :ids", [[1, 3], []]), ("not in ( :ids )", [[2], [1, 2, 3]])])
def test_a_list_fills_in_also_when_empty(connect, test, found):
    reach = connect(tools={"t": {"sql": f"SELECT id FROM bins WHERE id {test} ORDER BY 1", "args": {"ids": "array"}}})
    assert [[row["id"] for row in reach.call("t", {"ids": ids}).unwrap()] for ids in ([1, 3], [])] == found


def test_an_absent_argument_is_null_and_marks_in_strings_are_text(connect):
    sql = "SELECT count(*) AS n, '5% :x ?;' AS s FROM bins WHERE :label IS NULL OR label = :label -- :y"
    reach = connect(tools={"t": {"sql": sql, "args": {"label?": "string"}}})
    assert reach.call("t", {}).unwrap() == [{"n": 3, "s": "5% :x ?;"}]
    assert reach.call("t", {"label": "a"}).unwrap()[0]["n"] == 1
    assert reach.call("t", {"label": "' OR ''='"}).unwrap()[0]["n"] == 0


def test_any_text_comes_back_as_it_went(connect):
    reach = connect(tools={"t": {"sql": "SELECT :x AS x", "args": {"x": "string"}}})

    @settings(max_examples=40)
    @given(st.text("'\"\\%s:;$?-/*\n é😀"))
    def check(text):
        assert reach.call("t", {"x": text}).unwrap() == [{"x": text}]

    check()


def test_a_bound_parameter_comes_from_the_caller(connect):
    reach = connect(tools={"t": {"sql": "SELECT id FROM bins WHERE label = :me", "bind": {"me": "{{caller.id}}"}}})
    assert reach.call("t", {}, caller=Caller("b")).unwrap() == [{"id": 2}]
    assert reach.call("t", {"me": "a"}, caller=Caller("b")).error.kind == "invalid_arguments"


@on(Sqlite)
@pytest.mark.parametrize(
    ("tool", "said"),
    [
        ({"sql": "SELECT :idd", "args": {"id": "int"}}, "Did you mean 'id'"),
        ({"sql": "SELECT 1 WHERE 'a' LIKE '%:x%'", "args": {"x": "str"}}, "never uses :x"),
        ({"sql": "SELECT 1; DELETE FROM bins"}, "more than one statement"),
        ({"description": "No statement."}, "holds no statement"),
    ],
)
def test_a_wrong_declaration_is_named(connect, tool, said):
    with pytest.raises(ConfigError, match=rf"tools\.t\.sql: .*{said}"):
        connect(tools={"t": tool})


def test_bytes_and_columns_of_one_name_lose_nothing(connect):
    args = {"b": {"type": "string", "contentEncoding": "base64"}}
    reach = connect(tools={"t": {"sql": "SELECT :b AS x, 2 AS x, 3 AS x_2", "args": args}})
    assert json.loads(reach.call("t", {"b": "AP8="}).text) == [{"x": {"base64": "AP8="}, "x_3": 2, "x_2": 3}]


@on(Postgres, MariaDb)
@pytest.mark.parametrize("account", ["url", "admin_url"])
def test_decimals_and_dates_are_exact(connect, db, account):
    tool = {"sql": "SELECT :a + 0.2 AS sum", "args": {"a": "number"}}
    reach = connect(getattr(db, account), {"t": tool})
    values = "12345678901234567890.123456789 AS n, DATE '2024-02-29' AS d, TIMESTAMP '2024-02-29 01:02:03.000004' AS t"
    result = query(reach, f"SELECT {values}, TIME '24:00:00' AS e, '' AS s, NULL AS z")
    exact = [Decimal("12345678901234567890.123456789"), date(2024, 2, 29), datetime(2024, 2, 29, 1, 2, 3, 4)]
    assert list(result.unwrap()[0].values()) == [*exact, "24:00:00", "", None]
    assert "12345678901234567890.123456789" in result.text
    assert reach.call("t", {"a": 0.1}).unwrap() == [{"sum": Decimal("0.3")}]


@on(Postgres)
@pytest.mark.parametrize("account", ["url", "admin_url"])
def test_what_python_has_no_type_for_is_kept(connect, db, account):
    reach = connect(getattr(db, account))
    values = """'infinity'::date a, '1 mon'::interval b, '[0.10000000000000000001]'::jsonb c, '{"x,\\"y"}'::text[] d"""
    row = query(reach, f"SELECT {values}, true e, '\\x00ff'::bytea f").unwrap()[0]
    assert list(row.values()) == ["infinity", "1 mon", [Decimal("0.10000000000000000001")], ['x,"y'], True, b"\0\xff"]
    assert query(reach, "SELECT NULL AS x").unwrap() == [{"x": None}]


@on(Postgres)
def test_casts_arrays_and_dollar_quotes_are_told_from_parameters(connect):
    sql = "SELECT :n::int + 1 AS n, $q$ :x; $q$ AS s, 2 = ANY(:ids) AS has"
    reach = connect(tools={"t": {"sql": sql, "args": {"n": "string", "ids": "array"}}})
    assert reach.call("t", {"n": "4", "ids": [1, 2]}).unwrap() == [{"n": 5, "s": " :x; ", "has": True}]


def test_a_write_runs_to_its_end_past_the_row_limit(connect, db):
    result = connect(tools={"t": {"sql": "DELETE FROM bins RETURNING id", "max_rows": 1}}).call("t", {})
    assert (result.value["rows_affected"], len(result.value["rows"]), len(result.warnings), bins(db)) == (3, 1, 1, [])


def test_the_schema_lists_columns_and_keys(connect, db):
    db.ask("CREATE TABLE IF NOT EXISTS slots (bin int, FOREIGN KEY (bin) REFERENCES bins (id))")
    reach = connect()
    tables = reach.call("db_schema", {}).unwrap()
    assert list(tables["bins"]) == ["id", "label", "qty"]
    assert tables["bins"]["id"].endswith("primary key") and tables["bins"]["qty"].endswith("not null")
    assert tables["slots"]["bin"].endswith("references bins.id")
    assert list(reach.call("db_schema", {"table": "BINS"}).unwrap()) == ["bins"]
    assert "'bins'" in reach.call("db_schema", {"table": "bin"}).text
