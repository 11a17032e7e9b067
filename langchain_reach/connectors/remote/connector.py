"""The connector for `protocol: remote`."""

import asyncio
import contextvars
from concurrent.futures import Future
from typing import Any
from urllib.parse import quote

from multidict import CIMultiDict

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.discovery import first_answer
from langchain_reach.connectors.http.connector import HttpConnector
from langchain_reach.connectors.http.messages import JSON, Request, Response
from langchain_reach.connectors.http.replies import value_of
from langchain_reach.connectors.http.settings import HttpSettings
from langchain_reach.connectors.remote.ledgers import Ledgers
from langchain_reach.connectors.remote.wire import Answer, Listing, read
from langchain_reach.core.errors import TRANSIENT, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background
from langchain_reach.schemas.encoding import dumps, loads

# A read is given a little less time there than it has here, so that the service's verdict comes back.
_SHARE_OF_TIMEOUT = 0.95


class RemoteConnector(HttpConnector[HttpSettings]):
    settings_type = HttpSettings
    sends_idempotency_key = True

    def __init__(self, target: Target[HttpSettings]) -> None:
        super().__init__(target)
        if not target.settings.endpoint:
            raise target.error("endpoint", "is required: the URL that `reach serve` prints")
        self._ledgers = Ledgers()
        self._waiting: set[Future[Reply]] = set()

    def operations(self) -> list[Operation]:
        self._client.check_files()
        return first_answer(self.endpoints, self._list)

    def _list(self, endpoint: str) -> list[Operation]:
        body = background.run(self._client.download(self._client.base(endpoint).at("/v1/tools")))
        try:
            return [tool.operation() for tool in read(Listing, loads(body)).tools]
        except ValueError:
            raise ToolFailure(ErrorKind.INVALID_RESULT, "The endpoint is not a `reach serve`.") from None

    async def send(self, attempt: Attempt) -> Reply:
        call = attempt.call
        call.relayed = False
        body: dict[str, Any] = {"tool": attempt.operation.name, "args": attempt.args, "thread": call.thread}
        if call.idempotency_key:
            response = await self._write(attempt, body, call.idempotency_key)
        else:
            # A read is retried freely, so the service must refuse it if the tool has since become a write.
            body |= {"seconds": attempt.timeout * _SHARE_OF_TIMEOUT, "read_only": attempt.operation.effect == "read"}
            response = await self._post(attempt, body)
            if "Reach-Changed" in response.headers:
                self.target.changed()
        answer = read(Answer, await value_of(response))
        if call.idempotency_key and not (answer.error and (answer.error.sent or call.in_doubt)):
            self._ledgers.close(call.idempotency_key)
        if answer.error is None:
            return answer.reply()
        call.relayed = True
        if answer.error.kind is ErrorKind.UNKNOWN_TOOL:
            self.target.changed()
        if answer.error.kind is ErrorKind.PENDING and answer.handle:
            call.running = background.start(self._follow(attempt, answer.handle), contextvars.Context())
            self._waiting.add(call.running)
            call.running.add_done_callback(self._waiting.discard)
        raise answer.error.failure()

    async def _write(self, attempt: Attempt, body: dict[str, Any], key: str) -> Response:
        in_doubt = attempt.call.in_doubt
        for _ in range(2):  # a refusal sends nothing on, and tells which ledger to name
            ledger = self._ledgers.choose(attempt.endpoint, key, in_doubt=in_doubt)
            response = await self._post(attempt, body | {"key": key, "ledger": ledger})
            if response.status != 409 or "Reach-Ledger" not in response.headers:
                return response
            self._ledgers.learn(attempt.endpoint, response.headers["Reach-Ledger"])
            if in_doubt:
                message = "Not sent again: the service no longer has the ledger that the first request went to."
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, message)
        raise ToolFailure(ErrorKind.UNAVAILABLE, "Not sent: the services behind this address do not share a store.")

    async def _post(self, attempt: Attempt, body: dict[str, Any]) -> Response:
        url = self._client.base(attempt.endpoint).at("/v1/call")
        request = Request("POST", url, CIMultiDict({"Content-Type": JSON}), dumps(body).encode())
        return await self._client.exchange(attempt, request)

    async def _follow(self, attempt: Attempt, handle: str) -> Reply:
        try:
            return await self._poll(attempt, handle)
        except ToolFailure as failure:
            if attempt.spec.writes and failure.sent:  # losing track of a write does not show that it failed
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, failure.message) from None
            raise

    async def _poll(self, attempt: Attempt, handle: str) -> Reply:
        """Ask for a pending answer until it is there, so that a handle of this process can stand for it."""
        url = self._client.base(attempt.endpoint).at(f"/v1/results/{quote(handle, safe='')}")
        clock, pause = asyncio.get_running_loop().time, 0.05
        give_up = clock() + self.target.limits.handle_seconds
        while clock() < give_up:
            await asyncio.sleep(pause := min(pause * 1.5, 5))
            try:
                async with asyncio.timeout(attempt.timeout):
                    response = await self._client.exchange(attempt, Request("GET", url, CIMultiDict()))
                answer = read(Answer, await value_of(response))
            except TimeoutError:
                continue
            except ToolFailure as failure:
                if failure.kind in TRANSIENT:
                    continue
                raise ToolFailure(failure.kind, failure.message, sent=True) from None
            if answer.error is None:
                return answer.reply()
            if answer.error.kind is not ErrorKind.PENDING:
                raise answer.error.failure()
        raise ToolFailure(ErrorKind.TIMEOUT, "The service never had the answer.", sent=True)

    async def aclose(self) -> None:
        for waiting in list(self._waiting):
            waiting.cancel()
        await super().aclose()
