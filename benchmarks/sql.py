"""A call to a database beside the same statement on bare SQLAlchemy. The goal is at most 1 ms more.

Run `python -m benchmarks.sql`. It starts PostgreSQL and MariaDB on loopback.
"""

import asyncio
from functools import partial

from sqlalchemy import create_engine, text

from benchmarks.beside import one_call
from langchain_reach import Reach
from tests.support.peers.sql import PEERS

ONE, MANY = "SELECT * FROM bins WHERE id = :id", "SELECT * FROM bins"
WRITE = "UPDATE bins SET qty = qty + 1 WHERE id = :id"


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
                bare, ours = partial(run, engine, sql), partial(reach.call, name, args)
                asyncio.run(one_call(f"{peer.__name__}, {label}", bare, ours, rounds))
            engine.dispose()


if __name__ == "__main__":
    main()
