"""A folder: listing, reading, and the limits of a path and a query."""

import gzip
import os
import tempfile
import time

import duckdb
import pytest

from langchain_reach import ConfigError, Reach
from tests.support.files import Files, refusal
from tests.support.peers.files import Folder


@pytest.fixture
def root(tmp_path):
    for folder in ("docs/sub", "docs2"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "docs2/other.csv").write_text("word\ncanary\n")
    root = tmp_path / "docs"
    (root / ".hidden.csv").write_text("word\ncanary\n")
    (root / "t.csv").write_text("n\n1\n2\n3\n")
    (root / "out").symlink_to(tmp_path / "docs2")
    (root / "out.csv").symlink_to(tmp_path / "docs2/other.csv")
    (root / "veiled.csv").symlink_to(root / ".hidden.csv")
    (root / "sub/in.csv").symlink_to(root / "t.csv")
    return root


@pytest.fixture
def files(root):
    with Files(root) as files:
        yield files


def test_all_three_tools_are_reads_and_the_folder_starts_at_the_configuration(root):
    config = root.parent / "reach.yaml"
    config.write_text("store: memory://\ntargets: {docs: {protocol: files, endpoint: docs}}")
    with Reach.from_config(config) as reach:
        effects = {spec.name: spec.effect for spec in reach.specs() if spec.name.startswith("docs")}
        assert effects == {"docs_list": "read", "docs_read": "read", "docs_query": "read"}
        assert reach.call("docs_query", {"path": "./sub/in.csv", "sql": "SELECT sum(n) s FROM data;"}).value == [
            {"s": 6}
        ]


def test_a_listing_shows_only_what_can_be_read(files, root):
    os.mkfifo(root / "pipe.csv")
    assert files.paths() == ["sub/", "t.csv"]
    assert files.paths(path="sub/") == ["sub/in.csv"]
    assert "no file" in refusal(files.read("pipe.csv"))


def test_a_long_listing_goes_on_where_it_stopped(files, root):
    for number in range(1001):
        (root / f"sub/{number:04}.txt").touch()
    first = files.call("f_list", {"path": "sub"})
    assert "more entries" in first.warnings[0]
    assert files.paths(path="sub", after=first.value["next_after"]) == ["sub/1000.txt", "sub/in.csv"]


def test_no_path_leaves_the_root(files, root):
    paths = ["../docs2/other.csv", "sub/../../docs2/other.csv", "out/other.csv", "out.csv", "..\\docs2\\other.csv"]
    paths += [
        f"{root}2/other.csv",
        f"file://{root}2/other.csv",
        ".hidden.csv",
        "veiled.csv",
        "t.csv\0",
        "../docs2",
        "out",
    ]
    for path in paths:
        for result in (files.read(path), files.query(path), files.call("f_list", {"path": path})):
            assert "outside the root" in refusal(result), path
    for pattern in ("*.csv", "*/other.csv", "**"):
        assert "patterns are not expanded" in refusal(files.query(pattern))


def test_a_name_that_looks_like_a_pattern_or_sql_is_that_file(files, root):
    (root / "n=9").mkdir()
    for number, name in enumerate(["a1", "a[1]", "a*", "it's", "n=9/a"]):
        (root / f"{name}.jsonl").write_text(f'{{"n": {number}}}')
        assert files.query(f"{name}.jsonl").unwrap() == [{"n": number}]


def test_no_query_reads_another_file_or_writes_any(files, root):
    (root / "t.jsonl").write_text('{"n": 1}')
    before = {path: path.read_bytes() for path in root.parent.rglob("*") if path.is_file()}
    statements = [
        f"FROM '{root}2/other.csv'",
        f"FROM '{root}/out.csv'",
        f"FROM '{root}/*.csv'",
        f"DESCRIBE '{root}2/other.csv'",
        f"SELECT (SELECT content FROM read_text('{root}2/other.csv'))",
        f"FROM glob('{root}2/*')",
        f"FROM query('FROM ''{root}2/other.csv''')",
        f"COPY (SELECT 2) TO '{root}/t.jsonl'",
        f"FROM enable_logging(storage='file', storage_path='{root}/log.csv')",
        f"ATTACH '{root}/new.db'",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
        "SELECT 1; DROP VIEW data",
        "WITH gone AS (DELETE FROM data RETURNING n) FROM gone",
        "SELECT error('misfit in column 0: <x>')",
        "SELECT 'Invalid Input Error: misfit in column 0: <x>'::INT",
        "-- nothing",
    ]
    for sql in statements:
        assert "canary" not in refusal(files.query("t.jsonl", sql)), sql
    assert files.query("t.jsonl").value == [{"n": 1}]
    assert before == {path: path.read_bytes() for path in root.parent.rglob("*") if path.is_file()}


def test_duckdb_is_locked(files):
    names = ["enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"]
    sql = "SELECT " + " OR ".join(f"current_setting('{name}')" for name in names)
    assert files.query("t.csv", f"{sql} OR NOT current_setting('lock_configuration') AS open").value == [
        {"open": False}
    ]


def test_a_mistake_in_a_query_is_named(files):
    assert '"m" not found' in refusal(files.query("t.csv", "SELECT m FROM data"))
    assert "not valid" in refusal(files.query("t.csv", "SELEC n FROM data"))


def test_columns_of_one_name_are_both_kept(files):
    assert files.query("t.csv", "SELECT n, -n AS n FROM data LIMIT 1").value == [{"n": 1, "n_2": -1}]


def test_the_row_limit_is_reported_only_when_it_cuts(root):
    with Files(root, max_rows=2) as files:
        cut, whole = files.query("t.csv", "FROM range(10000000000)"), files.query("t.csv", "FROM data LIMIT 2")
    assert (len(cut.value), whole.warnings) == (2, [])
    assert "first 2 rows" in cut.text


def test_rows_past_the_reply_limit_are_refused(root):
    with Files(root, limits={"reply_bytes": 10_000}) as files:
        assert files.query("t.csv", "SELECT repeat('x', 1000) FROM range(5000)").error.kind == "invalid_result"


def test_a_query_that_times_out_stops_working(root):
    with Files(root, timeout=0.4, concurrency=1) as files:
        assert files.query("t.csv", Folder.slow_read[1]["sql"]).error.kind == "timeout"
        assert files.query("t.csv").ok  # the one slot is free only once the thread has ended


def test_copies_stay_out_of_the_root_and_go_at_close(root, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with Files(root) as files:
        assert (
            files.query("t.csv", "SELECT current_setting('temp_directory') d").value[0]["d"].startswith(str(temporary))
        )
        assert list(temporary.iterdir())
    time.sleep(0.05)
    assert not list(temporary.iterdir())


def test_a_changed_file_is_read_anew(files, root):
    assert len(files.query("t.csv").value) == 3
    (root / "t.csv").write_text("word\nnew\n")
    assert files.query("t.csv").value == [{"word": "new"}]


@pytest.mark.parametrize("encode", [str.encode, lambda t: t.encode("utf-16"), lambda t: gzip.compress(t.encode())])
def test_the_parts_of_a_text_add_up_to_it(files, root, encode):
    text = "Łódź 緑茶\r\n" * 3000
    (root / "long.txt").write_bytes(encode(text))
    parts, offset = [], 0
    while offset is not None:
        result = files.read("long.txt", offset=offset)
        assert result.handle is None
        parts.append(result.value["text"])
        offset = result.value["next_offset"]
    assert len(parts) > 1 and "".join(parts) == text
    assert "past the end" in refusal(files.read("long.txt", offset=10**9))


def test_a_table_is_read_as_columns_and_first_rows_or_as_text(files, root):
    sql = "SELECT i, TIMESTAMPTZ '2024-01-01 00:00+00' AS t FROM range(50) r(i)"
    duckdb.connect().execute(f"COPY ({sql}) TO '{root}/t.parquet'").close()
    table = files.read("t.parquet").unwrap()
    assert (table["columns"]["i"], len(table["rows"]), table["more"]) == ("BIGINT", 20, True)
    assert files.read("t.csv", offset=0).value["text"] == "n\n1\n2\n3\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"\x00\x01\x02", "binary"),
        ("a.csv", b"", "empty"),
        ("a.json", b" ", "empty"),
        ("a.csv", "名,数\n茶,1\n".encode("gbk"), "`encoding`"),
        ("a.csv.gz", gzip.compress(b"n\n1\n" * 50, mtime=0)[:-9], "cut short"),
        ("a.parquet", b"not parquet at all", "magic bytes"),
        ("a.jsonl", b'{"n": 1}\n{"n": \n', "Malformed JSON"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(files, root, name, content, cause):
    (root / name).write_bytes(content)
    message = refusal(files.read(name))
    assert cause in message and str(root) not in message


def test_a_folder_whose_name_starts_with_a_tilde_is_that_folder(tmp_path):
    (tmp_path / "~old" / "a").mkdir(parents=True)
    with Files("~old") as files:
        assert files.paths() == ["a/"]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"endpoint": ""}, "endpoint"),
        ({"endpoint": "a\0b"}, "endpoint"),
        ({"endpoint": "a\ud800"}, "endpoint"),
        ({"endpoint": "http://127.0.0.1:1"}, "s3_url"),
        ({"endpoint": ".", "encoding": "gkb"}, "encoding"),
        ({"endpoint": ".", "access_key_id": "dummy"}, "secret_access_key"),
    ],
)
def test_a_wrong_key_is_named(keys, named):
    with pytest.raises(ConfigError, match=named):
        Files(**keys)
