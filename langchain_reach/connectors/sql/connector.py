"""The connector for `protocol: sql`."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.entries import entry_for
from langchain_reach.connectors.sql.database import EXAMPLES, Database
from langchain_reach.connectors.sql.job import Job
from langchain_reach.connectors.sql.link import CONNECT_SECONDS, Work
from langchain_reach.connectors.sql.settings import SqlSettings
from langchain_reach.connectors.sql.tools import Declared, FreeQuery, Schema, Tool
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads
from langchain_reach.schemas.names import legal_name

# The database's own time limit is for when this process cannot stop the statement, so it comes second.
_GRACE_SECONDS = 1


class SqlConnector(Connector[SqlSettings]):
    settings_type = SqlSettings
    lists_offline = True

    def __init__(self, target: Target[SqlSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        databases = [Database(target, endpoint) for endpoint in settings.endpoint]
        if not databases:
            raise target.error("endpoint", f"is required: a URL such as {EXAMPLES}")
        self._link = link = databases[0].link_type
        if any(database.link_type is not link for database in databases):
            raise target.error("endpoint", "lists different kinds of database, which do not speak the same SQL")
        self._databases: dict[str | None, Database] = {database.address: database for database in databases}

        self._operations = []
        if settings.query:
            name = f"{target.name}_query"
            entry = entry_for(name, settings.tools, settings.prefix)
            self._operations.append(FreeQuery(link, (entry and entry[1].max_rows) or settings.max_rows).operation(name))
            self._operations.append(Schema(link).operation(f"{target.name}_schema"))
        built_in = {spell(one.name) for one in self._operations for spell in (str, legal_name)}
        for name, tool in settings.tools.items():
            if name.removeprefix(settings.prefix) not in built_in and name not in built_in:
                self._operations.append(Declared(target, name, tool, link).operation)
            elif tool.sql:
                raise target.error(f"tools.{name}", "is the name of a tool that `query: true` adds")
        if not self._operations:
            raise target.error("tools", "declare a tool with `sql`, or set `query: true`")

    @property
    def endpoints(self) -> tuple[str, ...]:
        return tuple(database.address for database in self._databases.values())

    def operations(self) -> list[Operation]:
        return self._operations

    async def send(self, attempt: Attempt) -> Reply:
        attempt.sent = False
        tool: Tool = attempt.operation.detail
        work = Work(*tool.statement(attempt), tool.max_rows, attempt.timeout + _GRACE_SECONDS)
        database, max_bytes = self._databases[attempt.endpoint], self.target.limits.reply_bytes
        job = Job(database, work, max_bytes, partial(setattr, attempt, "sent", True))
        reply = await _finish(job, partial(setattr, attempt.call, "running"))
        return tool.describe(reply, attempt.args.get("table")) if isinstance(tool, Schema) else reply

    async def probe(self, endpoint: str | None) -> None:
        work = Work("read", self._link.ping, None, 1, CONNECT_SECONDS)
        await _finish(Job(self._databases[endpoint], work, self.target.limits.reply_bytes))

    async def aclose(self) -> None:
        for database in self._databases.values():
            await threads.in_thread(database.close)


async def _finish(job: Job, left_running: Callable[[Future[Reply]], None] = lambda _: None) -> Reply:
    future = threads.start(job.run)
    try:
        return await threads.wait(future)
    except BaseException as error:
        if not isinstance(error, Exception):  # cancelled, or out of time
            job.stop()
            left_running(future)
        raise
