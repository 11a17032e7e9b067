"""Queries on files beside DuckDB alone: `python -m benchmarks.files [small] [s3] [csv] [parquet]`.

The large files are written to a temporary folder and removed. Each large query is the first in a process of its own.
"""

import asyncio
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb

ROWS = """SELECT i AS id, 'customer ' || i % 9973 AS customer, ['north', 'south', 'east', 'west'][1 + i % 4] AS region,
    i % 97 AS quantity, (hash(i) % 1000000 / 100)::DECIMAL(10, 2) AS amount,
    DATE '2020-01-01' + (i % 1500)::INT AS day, md5(i::VARCHAR) AS note FROM range({}) AS r(i)"""
GIGABYTE = {"csv": 12_000_000, "parquet": 23_000_000}
QUERIES = {
    "sums": "SELECT region, sum(quantity), sum(amount) FROM data GROUP BY region",
    "search": "SELECT * FROM data WHERE note LIKE 'abcd%'",
    "top ten": "SELECT customer, amount FROM data ORDER BY amount DESC LIMIT 10",
}


def write(path, rows):
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; COPY ({ROWS.format(rows)}) TO '{path}'")


def open_reach(endpoint, **keys):
    from langchain_reach import Reach

    reach = Reach(defaults={"timeout": 300}, store="memory://")
    reach.add_target("f", protocol="files", endpoint=str(endpoint), **keys)
    reach.warm()
    return reach


def measure(side, path, sql):
    reach = open_reach(Path(path).parent) if side == "reach" else None
    start = time.perf_counter()
    if reach:
        reach.call("f_query", {"path": Path(path).name, "sql": sql}).unwrap()
    else:
        connection = duckdb.connect().execute("SET enable_progress_bar = false")
        connection.execute(sql.replace("FROM data", f"FROM '{path}'")).fetchall()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(json.dumps([time.perf_counter() - start, megabytes]))


def apart(*args):
    return subprocess.run([sys.executable, "-m", "benchmarks.files", *map(str, args)], check=True, capture_output=True)


def large(path, rounds=3):
    for name, sql in QUERIES.items():
        runs = [
            [json.loads(apart("measure", side, path, sql).stdout) for side in ("reach", "bare")] for _ in range(rounds)
        ]
        ours, bare = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
        memory = [max(run[side][1] for run in runs) for side in (0, 1)]
        print(
            f"{path.stat().st_size / 1e9:.2f} GB {path.suffix}, {name}: reach {ours:.2f} s, DuckDB {bare:.2f} s, "
            f"so {ours / bare:.2f}x (target 1.2x); peak {memory[0]:.0f} MB (target 500), DuckDB {memory[1]:.0f} MB",
            flush=True,
        )


async def compare(title, reach, tool, args, bare):
    from benchmarks.beside import one_call  # not above: the bare side of a large query must not load the package

    await one_call(title, bare, lambda: reach.acall(tool, args))


async def small(folder):
    (folder / "a.txt").write_text("Some text.\n" * 100)
    connection, sql = duckdb.connect(), QUERIES["sums"]
    async with open_reach(folder) as reach:
        await compare("read", reach, "f_read", {"path": "a.txt"}, (folder / "a.txt").read_text)
        for name in ("a.csv", "a.parquet", "a.json"):
            write(folder / name, 100)
            direct = sql.replace("FROM data", f"FROM '{folder / name}'")
            args = {"path": name, "sql": sql}
            await compare(f"query {name}", reach, "f_query", args, lambda q=direct: connection.execute(q).fetchall())
        await compare("list", reach, "f_list", {}, lambda: [path.stat() for path in folder.iterdir()])


async def small_s3():
    from tests.support.peers.files import S3

    with S3() as peer, closing(peer.client()) as s3:
        async with open_reach("s3://bucket/docs", **peer.keys()) as reach:
            where, args = {"Bucket": "bucket"}, {"path": "t.csv", "offset": 0}
            await compare(
                "S3 read", reach, "f_read", args, lambda: s3.get_object(**where, Key="docs/t.csv")["Body"].read()
            )
            await compare("S3 list", reach, "f_list", {}, lambda: s3.list_objects_v2(**where, Prefix="docs/"))


def main(parts):
    with tempfile.TemporaryDirectory() as folder:
        if "small" in parts:
            asyncio.run(small(Path(folder)))
        if "s3" in parts:
            asyncio.run(small_s3())
        for kind in sorted(GIGABYTE.keys() & set(parts)):
            path = Path(folder, f"large.{kind}")
            apart("write", path, GIGABYTE[kind])  # a child would inherit this process's peak memory
            large(path)


if __name__ == "__main__":
    if step := {"measure": measure, "write": write}.get("".join(sys.argv[1:2])):
        step(*sys.argv[2:])
    else:
        main(sys.argv[1:] or ["small", "s3", *GIGABYTE])
