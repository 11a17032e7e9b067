"""A call to a database beside the same statement on bare SQLAlchemy. The goal is at most 1 ms more.

Run `python -m benchmarks.sql`. It starts PostgreSQL and MariaDB on loopback.
"""

import time
from functools import partial
from statistics import median

from sqlalchemy import create_engine, text

from langchain_reach import Reach
from tests.support.peers.sql import PEERS

ONE, MANY = "SELECT * FROM bins WHERE id = :id", "SELECT * FROM bins"
WRITE = "UPDATE bins SET qty = qty + 1 WHERE id = :id"


def compare(label, bare, ours, rounds=300):
    """Print the median time of each, taken in turns."""
    times = [], []
    for _ in range(rounds + 3):
        for job, taken in zip((bare, ours), times, strict=True):
            start = time.perf_counter()
            job()
            taken.append((time.perf_counter() - start) * 1000)
    theirs, mine = (median(taken[3:]) for taken in times)
    print(f"{label:34} bare {theirs:7.2f} ms   reach {mine:7.2f} ms   {mine - theirs:+7.2f} ms   {mine / theirs:.2f}x")


def call(reach, name, args):
    return reach.call(name, args).unwrap()


def run(engine, sql):
    with engine.begin() as connection:
        result = connection.execute(text(sql), {"id": 7})
        return [dict(row) for row in result.mappings()] if result.returns_rows else result.rowcount


def main():
    for peer in PEERS:
        with peer() as db, Reach(store="memory://") as reach:
            rows = ", ".join(f"({n}, 'bin {n}', {n % 97})" for n in range(10_000))
            db.ask("CREATE TABLE bins (id int PRIMARY KEY, label text, qty int)", f"INSERT INTO bins VALUES {rows}")
            tools = {name: {"sql": sql, "args": {"id": "integer"}} for name, sql in (("one", ONE), ("write", WRITE))}
            reach.add_target("db", protocol="sql", endpoint=db.url, query=True, tools=tools)
            engine = create_engine(db.url.replace("mysql:", "mysql+pymysql:").replace("resql:", "resql+psycopg:"))
            for label, sql, name, args, rounds in (
                ("declared read", ONE, "one", {"id": 7}, 300),
                ("declared write", WRITE, "write", {"id": 7}, 300),
                ("free query", ONE, "db_query", {"sql": ONE.replace(":id", "7")}, 300),
                ("10,000 rows", MANY, "db_query", {"sql": MANY}, 9),
            ):
                compare(
                    f"{peer.__name__}, {label}", partial(run, engine, sql), partial(call, reach, name, args), rounds
                )
            engine.dispose()


if __name__ == "__main__":
    main()
