"""Tables as people save them."""

import csv
import gzip
import io
import json
from datetime import date
from decimal import Decimal
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach.connectors.files import delimited
from tests.support.files import Files, refusal

CLEAN = "id,name,amount,day\n007,Zoë,1234.50,2024-01-25\n008,Bo,-0.10,2024-02-03\n"
ROWS = [
    {"id": "007", "name": "Zoë", "amount": Decimal("1234.50"), "day": date(2024, 1, 25)},
    {"id": "008", "name": "Bo", "amount": Decimal("-0.10"), "day": date(2024, 2, 3)},
]
LONG = "id,n,amount\n" + "".join(f"k{i},1,0.10\n" for i in range(5000))
SUMS = "SELECT count(*) AS rows, sum(n) AS n, sum(amount) AS amount FROM data"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    root, numbers = tmp_path_factory.mktemp("tables"), count()

    def ask(content, sql="FROM data", suffix="csv", **args):
        path = root / f"{next(numbers)}.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return files.query(path.name, sql, **args)

    with Files(root) as files:
        yield ask


@pytest.fixture(params=["copied", "in place"])
def either_size(request, monkeypatch):
    if request.param == "in place":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 20_000)


def column(result):
    return [next(iter(row.values())) for row in result.unwrap()]


SAVED = {
    "clean": (CLEAN, ""),
    "semicolons": ("id;name;amount;day\n007;Zoë;1.234,50;25.01.2024\n008;Bo;-0,10;03.02.2024\n", ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "spaces": (CLEAN.replace(",", " , "), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1), ""),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), ""),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), ""),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), ""),
    "sep line": ("sep=|\n" + CLEAN.replace(",", "|"), ""),
    "empty rows": ("\n" + CLEAN.replace("\n", "\n,,,\n \n"), ""),
    "trailing separators": (CLEAN.replace("\n", ",\n"), ""),
    "header twice": (CLEAN.replace("008", "id,name,amount,day\n008"), ""),
    "title": ("Sales, by person\nMade:,2024-05-01,,\n\n" + CLEAN, "above the header"),
    "units": (CLEAN.replace("007", ",,(EUR),\n007"), "(EUR)"),
    "totals": (CLEAN + "Total,,1234.40,\n", "totals row"),
    "totals with no label": (CLEAN + ",,1234.40,\n", "totals row"),
    "totals and a footnote": (CLEAN + "合计,,1234.40,\n\nMade by the till,,,\n", "the till"),
    "accounts": (CLEAN.replace("1234.50", '"$1,234.50"').replace("-0.10", "($0.10)"), "are in $"),
    "month first": (CLEAN.replace("2024-01-25", "1/25/2024").replace("2024-02-03", "2/3/2024"), ""),
    "short years": (CLEAN.replace("2024-01-25", "25-Jan-24").replace("2024-02-03", "3 February 2024"), "1969"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_saved_gives_the_clean_answer_and_says_what_was_left_out(ask, form):
    content, note = SAVED[form]
    result = ask(content)
    assert result.unwrap() == ROWS
    assert note in " ".join(result.warnings) if note else not result.warnings


def test_encoding_names_a_legacy_one(tmp_path):
    (tmp_path / "t.csv").write_bytes("名称,数量\n绿茶,3\n".encode("gbk"))
    with Files(tmp_path, encoding="GBK") as files:
        assert files.query("t.csv").value == [{"名称": "绿茶", "数量": 3}]


@pytest.mark.parametrize(
    "values",
    [["007", "12"], ["12345678901234567890123", "1"], ["12E3", "4E5"], ["+4915112345678"], ["NA", "DE"], ["1.2.10"]],
)
def test_codes_stay_as_written(ask, values):
    assert column(ask("code\n" + "\n".join(values))) == values


@pytest.mark.parametrize(("value", "note"), [("45306", "day numbers"), ("１２．５", "is text")])
def test_values_that_may_mislead_come_with_a_warning(ask, value, note):
    assert note in ask(f"name,day\nAnn,{value}\n").warnings[0]


def test_money_is_not_rounded(ask):
    result = ask("amount\n12345678901234567.89\n0.1\n0.2\n", "SELECT sum(amount) FROM data")
    assert column(result) == [Decimal("12345678901234568.19")]


def test_one_column_with_decimal_commas_is_one_column(ask):
    assert column(ask("amount\n1,5\n2,25\n")) == [Decimal("1.5"), Decimal("2.25")]


def test_a_firm_named_total_is_data(ask):
    result = ask("firm,sales\nShell,5\nBP,7\nTotal,9\n")
    assert column(result) == ["Shell", "BP", "Total"]
    assert "look like totals" in result.warnings[0]


def test_a_file_with_no_header_keeps_its_first_row(ask):
    assert ask("Ann,3\nBo,4\n").value == [{"column1": "Ann", "column2": 3}, {"column1": "Bo", "column2": 4}]


def test_what_is_ambiguous_stops_only_the_queries_that_use_it(ask):
    table = "n;day;amount\n1;01/02/2024;1.234\n"
    assert "'01/02/2024'" in refusal(ask(table, "SELECT count(*) FROM data WHERE day > '2024-01-15'"))
    assert "decimal_mark" in refusal(ask(table, "SELECT amount FROM data"))
    assert "decimal_mark" in refusal(ask(table, "SELECT sum(amount) FROM data"))
    assert column(ask(table, "SELECT n FROM data")) == [1]
    assert ask(table, date_order="dmy", decimal_mark=",").value == [{"n": 1, "day": date(2024, 2, 1), "amount": 1234}]


def test_a_late_date_settles_the_order(ask, either_size):
    table = "day\n" + "01/02/2024\n" * 3000 + "25/02/2024\n"
    assert column(ask(table, "SELECT min(day) FROM data")) == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("z,1.5,0.005\n", (5001, "5001.5", "500.005")),
        ("z,N/A,\n", (5001, "5000", "500")),
        ("z,15e-1,1.5\n", (5001, "5001.5", "501.5")),
        ("z,1,123456789012345678.10\n", (5001, "5001", "123456789012346178.10")),
        (",,\n\nid,n,amount\nz,1,0.10\n", (5001, "5001", "500.10")),
        (",1,0.10\nz,1,0.10\n", (5002, "5002", "500.20")),
        ("y,1\nz,1,0.10\n", (5002, "5002", "500.10")),
        ("y,1,0.10\r\nz,1,0.10\r\n", (5002, "5002", "500.20")),
        ("Total,5000,500.00\n", (5000, "5000", "500")),
    ],
)
def test_a_late_surprise_changes_no_sum(ask, either_size, late, expected):
    assert list(ask(LONG + late, SUMS).unwrap()[0].values()) == list(map(Decimal, expected))


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_column_that_starts_empty_gets_its_type_later(ask, either_size, blank):
    table = "k,n\n" + f"a,{blank}\n" * 9000 + "y,9\nz,10\n"
    assert column(ask(table, "SELECT sum(n) FROM data")) == [19]
    assert column(ask(table, "SELECT max(n) FROM data")) == [10]


def test_times_keep_their_instant(ask):
    table = "a,b,c\n2024-01-25T10:30,2024-01-25T12:30:00+02:00,1/25/2024 10:30 AM\n"
    assert column(ask(table, "SELECT a = b AND b = c AND hour(a) = 10 FROM data")) == [True]


def test_a_late_code_keeps_its_zeros_also_when_rows_have_been_fetched(ask, either_size):
    table = "k,n\n" + "a,1\n" * 9000 + "z,007\n"
    assert column(ask(table, "SELECT n FROM data")) == ["1"] * 9000 + ["007"]


@pytest.mark.parametrize(
    ("late", "cause"),
    [("z,many,0.10\n", "'many'"), ("z,1,0,10\ny,1,0.10\n", "Line 5002"), ('z,"1,0.10\ny,1,0.10\n', "line 5002")],
)
def test_a_late_fault_is_named(ask, either_size, late, cause):
    assert cause in refusal(ask(LONG + late, SUMS))


@pytest.mark.parametrize("late", ["Subtotal,5000,500.00", "GESAMT:,1,1", "Razem,1,1", "合计,1,1", ",Total,500.00"])
def test_a_late_row_that_looks_like_a_total_is_never_counted_in_silence(ask, either_size, late):
    result = ask(f"{LONG}{late}\nz,1,0.10\n", "SELECT count(*) FROM data")
    assert column(result) == [5002]
    assert f"Rows that look like totals are kept; filter them out if so: {late!r}." in result.warnings


@pytest.mark.parametrize(("early", "sql"), [("01/02/2024", "max(day)"), ("", "max(day) + 0")])
def test_a_short_row_does_not_stop_the_search_for_a_columns_type(ask, either_size, early, sql):
    table = "k,day,n\n" + f"a,{early},1\n" * 9000 + "b,\nc,25/03/2024,1\n"
    assert column(ask(table, f"SELECT {sql} FROM data")) == [date(2024, 3, 25)]


def test_a_small_file_may_have_many_columns(tmp_path):
    (tmp_path / "survey.csv").write_text(",".join(f"q{i}" for i in range(800)) + f"\n{','.join('1' * 800)}" * 2)
    with Files(tmp_path, memory_mb=100) as files:
        assert column(files.query("survey.csv", "SELECT sum(q799) FROM data")) == [2]


def test_a_span_of_time_keeps_its_months(ask):
    sql = "SELECT age(day, DATE '2022-11-25') AS age, id FROM data ORDER BY day DESC;"
    assert ask(CLEAN, sql).unwrap() == [
        {"age": "1 year 2 months 8 days", "id": "008"},
        {"age": "1 year 2 months", "id": "007"},
    ]
    nested = "SELECT [INTERVAL 1 MONTH] AS list, {span: INTERVAL 14 MONTH, n: 1} AS struct"
    assert ask(CLEAN, nested).unwrap() == [{"list": ["1 month"], "struct": {"span": "1 year 2 months", "n": 1}}]


@pytest.mark.parametrize("before", [0, 1500])
@pytest.mark.parametrize("number", ["1.5e400", "-1.5e400", "1.5e-400"])
def test_a_number_beyond_a_float_stays_text(ask, number, before):
    result = ask("n,m\n" + "2.5e3,1\n" * before + f"{number},2\n", "SELECT n FROM data WHERE m = 2")
    assert (column(result), result.warnings) == ([number], [f"Column 'n' is text, because it holds {number!r}."])


def test_the_ends_of_a_floats_range_are_numbers(ask):
    numbers = ["1.7976931348623157e308", "5e-324", "-0.0e+000"]
    assert column(ask("\n".join(["n", *numbers]))) == list(map(float, numbers))


def test_an_indented_total_is_noticed(ask, either_size):
    assert "look like totals" in ask(f"{LONG}  Subtotal,5000,500.00\nz,1,0.10\n", SUMS).text


def test_json_keys_that_differ_only_in_case_keep_their_values(ask):
    result = ask('{"id": 1}\n{"ID": 2}\n', "SELECT json->>'ID' FROM data", "jsonl")
    assert column(result) == [None, "2"]
    assert "differ only in case" in result.warnings[0]
    assert ask('{"id": 1, "id_1": 2}', suffix="json").unwrap() == [{"id": 1, "id_1": 2}]


@pytest.mark.parametrize("suffix", ["json", "jsonl", "jsonl.gz"])
def test_json_keeps_late_keys_long_ids_and_cents(ask, suffix):
    rows = [{"id": 1, "amount": 0.1, "day": "2024-01-25"}] * 30_000 + [{"id": 10**22 + 1, "amount": 0.005, "late": [1]}]
    text = json.dumps(rows) if suffix == "json" else "\n".join(map(json.dumps, rows))
    content = gzip.compress(text.encode()) if suffix.endswith("gz") else text.encode("utf-16")
    result = ask(content, "SELECT max(id), sum(amount), max(day), count(late) FROM data", suffix)
    assert list(result.unwrap()[0].values()) == [str(10**22 + 1), Decimal("3000.005"), date(2024, 1, 25), 1]


def test_json_says_when_a_number_is_rounded_and_where_its_rows_are(ask):
    assert "12345678901234567.89" in ask('[{"amount": 12345678901234567.89}]', suffix="json").warnings[0]
    wrapped = '{"items": [{"n": 1}, {"n": 2}]}'
    advice = ask(wrapped, suffix="json").warnings[0].rpartition(": ")[2]
    assert ask(wrapped, advice, "json").value == [{"n": 1}, {"n": 2}]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.text("ab ,;\t\"'\né", max_size=6), st.decimals(-(10**20), 10**20, places=2), st.dates(date(1900, 1, 1))
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([str, lambda n: f"{n:,}", lambda n: f"{n:,}".translate({44: 46, 46: 44})]),
)
def test_what_a_spreadsheet_writes_comes_back(ask, rows, separator, spell):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(["name", "amount", "day"])
    writer.writerows((f"x{name}x", spell(amount), day) for name, amount, day in rows)
    assert [tuple(row.values()) for row in ask(text.getvalue()).unwrap()] == [(f"x{n}x", a, d) for n, a, d in rows]
