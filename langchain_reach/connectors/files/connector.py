"""The connector for `protocol: files`."""

import re

from langchain_reach.config.file_names import can_be_path
from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.files.columns import Habits
from langchain_reach.connectors.files.content import Content
from langchain_reach.connectors.files.folder import Folder
from langchain_reach.connectors.files.job import Job, rejected
from langchain_reach.connectors.files.operations import operations_for
from langchain_reach.connectors.files.roots import Root, inside
from langchain_reach.connectors.files.settings import FilesSettings
from langchain_reach.connectors.files.shelf import Shelf
from langchain_reach.connectors.files.table import format_of
from langchain_reach.connectors.paths import path_of
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads

_ENTRIES = 1000
_FIRST_ROWS = 20
_BUCKET = re.compile(r"s3://[\w.-]+(?:/.*)?")


class FilesConnector(Connector[FilesSettings]):
    settings_type = FilesSettings
    lists_offline = True

    def __init__(self, target: Target[FilesSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        for secret in (settings.access_key_id, settings.secret_access_key, settings.session_token):
            target.secrets.add(secret)
        target.secrets.add_url(settings.s3_url or "")
        if not settings.endpoint or not all(settings.endpoint):
            raise target.error("endpoint", "is required: a folder, or s3://bucket/prefix")
        if settings.s3_url and not re.match(r"https?://[^/\s]", settings.s3_url):
            raise target.error("s3_url", "must start with https:// or http://")
        self._roots: dict[str | None, Root] = {endpoint: self._root(endpoint) for endpoint in settings.endpoint}
        self._shelf = Shelf(settings, target.limits.reply_bytes)

    def operations(self) -> list[Operation]:
        return operations_for(self.target.name, self.target.settings.max_rows)

    async def send(self, attempt: Attempt) -> Reply:
        job = Job()
        running = threads.start(self._work, attempt, job)
        try:
            return await threads.wait(running)
        finally:
            if not running.done():
                attempt.call.running = running
                threads.start(job.stop, running)

    async def probe(self, endpoint: str | None) -> None:
        await threads.in_thread(self._roots[endpoint].probe)

    async def aclose(self) -> None:
        await threads.in_thread(self._close)  # it ends databases, and deletes copies of any size

    def _close(self) -> None:
        self._shelf.clear()
        for root in self._roots.values():
            root.close()

    def _root(self, endpoint: str) -> Root:
        if not can_be_path(endpoint):
            raise self.target.error("endpoint", "holds a character that no folder's name can have")
        if "://" not in endpoint:
            return Folder(path_of(self.target, endpoint))
        if not _BUCKET.fullmatch(endpoint):
            raise self.target.error("endpoint", "must be a folder or s3://bucket/prefix; a server's URL is s3_url")
        try:
            from langchain_reach.connectors.files.bucket import Bucket
        except ModuleNotFoundError as error:
            raise self.target.error("endpoint", f"needs {error.name}: pip install 'langchain-reach[files]'") from None
        return Bucket(endpoint, self.target.settings)

    def _work(self, attempt: Attempt, job: Job) -> Reply:
        root, args, verb = self._roots[attempt.endpoint], attempt.args, attempt.operation.detail
        path = inside(args.get("path") or "")
        try:
            if verb == "list":
                entries = root.entries(path, args.get("after") or "", _ENTRIES + 1)
                after = entries[_ENTRIES - 1]["path"] if len(entries) > _ENTRIES else None
                notes = (f"There are more entries. Pass after={after!r} for the next ones.",) if after else ()
                return Reply({"entries": entries[:_ENTRIES], "next_after": after}, warnings=notes)
            return self._use(root, path, attempt, job)
        except PermissionError:
            raise rejected(f"This process is not allowed to read {path!r}.") from None
        except OSError as error:
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"{path!r} cannot be read: {error.strerror}") from None

    def _use(self, root: Root, path: str, attempt: Attempt, job: Job) -> Reply:
        args, settings, kind = attempt.args, self.target.settings, format_of(path)
        reading = attempt.operation.detail == "read"
        if not reading and kind is None and not path.lower().removesuffix(".gz").endswith(".txt"):
            root.find(path)
            raise rejected(f"{path!r} is not a table. A query takes a .csv, .tsv, .parquet, .json or .jsonl file.")
        place, table = self._shelf.open(root, path, job)
        habits = Habits(
            args.get("date_order") or settings.date_order, args.get("decimal_mark") or settings.decimal_mark
        )
        if not reading:
            most = settings.max_rows
            answer = table.query(args["sql"], most + 1, habits, job)
            cut = (f"Only the first {most:,} rows are given (max_rows). Filter, add up, or page with OFFSET.",)
            return Reply(answer.rows[:most], warnings=answer.notes + cut * (len(answer.rows) > most))
        if kind is None or (kind != "parquet" and args.get("offset") is not None):
            size = attempt.spec.policy.max_chars * 2 // 3 + 1  # leaves room for escapes
            return Reply(Content(place, settings.encoding).part(int(args.get("offset") or 0), size, job))
        answer = table.query(f"FROM data LIMIT {_FIRST_ROWS + 1}", _FIRST_ROWS + 2, habits, job, strict=False)
        rows = answer.rows[:_FIRST_ROWS]
        return Reply({"columns": answer.columns, "rows": rows, "more": rows != answer.rows}, warnings=answer.notes)
