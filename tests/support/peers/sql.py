"""The three databases. `url` is for an ordinary account, and `admin_url` for one that may do anything."""

import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.mariadb import MariaDbServer
from tests.support.peers import SECRET, TEXT, Peer
from tests.support.postgres import PostgresServer


class Database(Peer):
    read = ("echo", {"text": TEXT})
    write = ("add", {})
    refused = ("peer_query", {"sql": "SELECT * FROM nowhere"})
    slow_read = ("slow", {})
    slow = None  # a query that takes long

    def __enter__(self):
        with ExitStack() as stack:
            self.create(stack)
            self.ask("CREATE TABLE effects (n int)")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def declare(self, reach, secret=SECRET):
        tools = {
            "echo": {"sql": "SELECT :text AS text", "args": {"text": "string"}},
            "add": {"sql": "INSERT INTO effects VALUES (1)"},
            "slow": {"sql": self.slow},
            "slow_add": {"sql": "CALL slow_add()"},
        }
        reach.add_target("peer", protocol="sql", endpoint=self.url.replace(SECRET, secret), query=True, tools=tools)

    def effects(self):
        return self.ask("SELECT count(*) FROM effects")[0][0]

    def ask(self, *statements):
        """Run statements as the administrator, on a connection of their own, and give the rows of the last."""
        with closing(self.connect()) as db, closing(db.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []


class Sqlite(Database):
    slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e8) SELECT max(i) FROM n"

    def create(self, stack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sqlite-")))
        self.path, self._away = self.folder / "shop.db", self.folder / "away.db"
        self.url = self.admin_url = f"sqlite:///{self.path}"

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def stop(self):
        self.path.rename(self._away)

    def start(self):
        if self._away.exists():
            self._away.rename(self.path)


class Server(Database):
    has_credentials = True

    def serve(self, stack, server, scheme, database):
        self.server, self._running = stack.enter_context(server), True
        self.folder, self.admin_url = server.folder, server.url
        self.url = f"{scheme}://app:{SECRET}@127.0.0.1:{server.port}/{database}"

    def stop(self):
        self.server.kill()
        self._running = False

    def start(self):
        if not self._running:
            self.server.start()
            self._running = True


class Postgres(Server):
    slow = "SELECT pg_sleep(20)"

    def create(self, stack):
        self.serve(stack, PostgresServer(), "postgresql", "postgres")
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text(f"host all app 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        self.ask(
            "SELECT pg_reload_conf()",
            f"CREATE ROLE app LOGIN PASSWORD '{SECRET}'",
            "GRANT ALL ON SCHEMA public TO app",
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app",
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app",
        )

    def connect(self):
        import psycopg

        return psycopg.connect(self.admin_url, autocommit=True)

    def sessions(self):
        """The id of each other connection, and the statement that it is running, if any."""
        query = "SELECT pid, CASE WHEN state = 'active' THEN query END FROM pg_stat_activity"
        return dict(self.ask(f"{query} WHERE backend_type = 'client backend' AND pid != pg_backend_pid()"))

    def end_session(self, number):
        self.ask(f"SELECT pg_terminate_backend({number}, 5000)")


class MariaDb(Server):
    slow = "SELECT sleep(20)"
    slow_write = ("slow_add", {})

    def create(self, stack):
        self.serve(stack, MariaDbServer(), "mysql", "shop")
        self.ask(
            f"CREATE USER app IDENTIFIED BY '{SECRET}'",
            "GRANT ALL ON shop.* TO app",
            "CREATE PROCEDURE slow_add() BEGIN INSERT INTO effects VALUES (1); COMMIT; SELECT sleep(20); END",
        )

    def connect(self):
        import pymysql

        return pymysql.connect(host="127.0.0.1", port=self.server.port, user="root", database="shop", autocommit=True)

    def sessions(self):
        query = "SELECT id, info FROM information_schema.processlist WHERE id != connection_id() AND db = 'shop'"
        return dict(self.ask(query))

    def end_session(self, number):
        self.ask(f"KILL {number}")


PEERS = [Sqlite, Postgres, MariaDb]
