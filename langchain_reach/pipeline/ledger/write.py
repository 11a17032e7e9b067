"""One call's dealings with the ledger: claim, send, and record."""

import asyncio
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, StoreError, ToolFailure
from langchain_reach.core.result import PERSON, Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.ledger.claiming import Request, Verdict, claim
from langchain_reach.pipeline.ledger.entry import Entry, Status
from langchain_reach.pipeline.ledger.pages import Pages
from langchain_reach.pipeline.ledger.verifying import verified
from langchain_reach.pipeline.packing import pack, unpack
from langchain_reach.pipeline.services import Step
from langchain_reach.runtime.signals import is_graph_signal
from langchain_reach.schemas.masking import field_values

_REPEATED = "This write had already been done, so it was not sent again. This is its recorded result."


class Write:
    def __init__(self, tool: Tool, call: Call, request: Request) -> None:
        self._tool = tool
        self._call = call
        self._request = request
        self._ledger = tool.services.ledger
        self._claim = request.entry.claim
        self._entry_id = request.entry.id  # set again by the claim, which may take over an older entry
        self._claimed = False

    async def run(self, then: Step) -> Reply:
        try:
            verdict = await self._decide()
            if verdict.action == "refuse":
                kind, message = verdict.error or ("rejected", "Not sent.")
                raise ToolFailure(kind, message)
            self._call.write_id = verdict.entry.id
            if verdict.action == "send":
                return await self._send(verdict.entry, then)
            if verdict.action == "doubt":
                cause = verdict.entry.error[1] if verdict.entry.error else ""
                return await self._verify(verdict.entry, f"Not sent again: it was already tried. {cause}")
            return _recorded(verdict, self._tool)
        except ToolFailure:
            raise
        except BaseException as error:
            await self._interrupted(error)
            raise

    async def _decide(self) -> Verdict:
        clock, told, pause = self._tool.services.clock, dict[str, bool](), 0.01
        give_up = asyncio.get_running_loop().time() + self._call.deadline - clock.monotonic()
        while True:
            try:
                verdict = await self._ledger.apply(partial(self._try_claim, replace(self._request, told=told)))
            except StoreError as error:
                if self._claimed:  # it may have been stored all the same
                    self._ledger.insist(self._ending("void"))
                message = f"Not sent, as it cannot be recorded: {error} This says nothing of any earlier try."
                raise ToolFailure(ErrorKind.UNAVAILABLE, message) from None
            if verdict.action == "ask_thread" and self._call.scene:
                told[verdict.entry.claim] = await self._call.scene.was_told(verdict.entry.mark or {})
            elif verdict.action != "wait":
                return verdict
            elif asyncio.get_running_loop().time() + pause < give_up:
                await asyncio.sleep(pause)
                pause = min(pause * 2, 0.2)
            else:
                self._call.write_id = verdict.entry.id
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, "Not sent again: the same write is still under way.")

    def _try_claim(self, request: Request, pages: Pages) -> Verdict:
        verdict = claim(pages, request)
        self._entry_id = verdict.entry.id  # a cancelled caller never sees the verdict, and must still let go
        self._claimed |= verdict.action == "send"
        return verdict

    async def _send(self, entry: Entry, then: Step) -> Reply:
        call = self._call
        call.write_group, call.idempotency_key = entry.group, entry.idempotency_key
        call.endpoint, call.in_doubt, call.before_send = entry.endpoint, entry.sticky, self._redirect
        try:
            reply = await then(call)
        except ToolFailure as failure:
            error = [failure.kind.value, failure.message]
            if not call.in_doubt:
                await self._ledger.record(self._ending("failed", error))
                raise
            try:
                return await self._verify(entry, failure.message, pending=failure.kind is ErrorKind.PENDING)
            except ToolFailure:
                await self._ledger.record(self._ending("unknown", error))
                self._await_late_answer(is_only_request=failure.kind is ErrorKind.PENDING and call.attempts == 1)
                raise
        answered = self._tool.services.find(reply.source)
        if reply.source == PERSON or (answered and not answered.writes):
            await self._ledger.record(self._ending("void"))  # a read or a person stood in for it
        else:
            await self._succeeded(reply)
        return reply

    async def _verify(self, entry: Entry, cause: str, *, pending: bool = False) -> Reply:
        if pending:
            raise ToolFailure(ErrorKind.PENDING, cause, sent=True)
        reply = await verified(self._tool, self._call, entry.idempotency_key)
        if reply is None:
            raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, cause)
        await self._succeeded(reply)
        return reply

    async def _succeeded(self, reply: Reply) -> None:
        self._call.in_doubt = True
        rule = partial(settling.succeeded, entry_id=self._entry_id, reply=pack(reply), told=True)
        if not self._call.receipts:
            await self._ledger.record(rule)
            return
        # The system still has this answer, so the write can be taken back rather than go unrecorded.
        self._call.receipts.append(self._take_back_unless)
        try:
            await self._ledger.apply(rule)
        except StoreError as error:
            self._call.in_doubt = False
            self._call.acknowledge(False)
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"Nothing was taken, as it cannot be recorded: {error}") from None

    def _take_back_unless(self, handed_over: bool) -> None:
        if not handed_over:
            self._ledger.insist(partial(settling.taken_back, entry_id=self._entry_id, claim=self._claim))

    async def _redirect(self, endpoint: str | None) -> None:
        rule = partial(settling.redirected, entry_id=self._entry_id, claim=self._claim, endpoint=endpoint)
        try:
            cause = None if await self._ledger.apply(rule) else "its claim has lapsed."
        except StoreError as error:
            cause = str(error)
        if cause:
            raise ToolFailure(ErrorKind.REJECTED, f"Not sent, as it cannot be recorded: {cause}")

    async def _interrupted(self, error: BaseException) -> None:
        """A function that paused is entered again on resume. A cancelled request may have arrived."""
        if self._call.in_doubt:
            cause = "The call was interrupted while the request was on its way."
            rule = self._ending("unknown", [ErrorKind.OUTCOME_UNKNOWN.value, cause])
        else:
            rule = self._ending("void")
        if is_graph_signal(error):
            await self._ledger.record(rule)
        else:
            self._ledger.insist(rule)
            self._ledger.insist(lambda pages: settling.unheard(pages, self._entry_id, self._claim))
        self._await_late_answer()

    def _ending(self, status: Status, error: list[str] | None = None) -> "partial[None]":
        if error and (sensitive := self._tool.spec.policy.sensitive):
            values = list(field_values(self._call.sent_args, sensitive))
            error = [error[0], self._tool.services.secrets.clean(error[1], values)]
        return partial(self._end, status, error)

    def _end(self, status: Status, error: list[str] | None, pages: Pages) -> None:
        settling.ended(pages, self._entry_id, self._claim, status, error)

    def _await_late_answer(self, *, is_only_request: bool = False) -> None:
        """A late refusal ends the doubt only if no other request can have caused it."""

        def late(future: Future[Reply]) -> None:
            if future.cancelled():
                return
            if isinstance(error := future.exception(), ToolFailure) and is_only_request:
                self._ledger.insist(self._ending("unknown" if error.sent else "failed", [error.kind, error.message]))
            elif error is None:
                packed = pack(future.result())
                self._ledger.insist(partial(settling.succeeded, entry_id=self._entry_id, reply=packed, told=False))

        if self._call.running:
            self._call.running.add_done_callback(late)


def _recorded(verdict: Verdict, tool: Tool) -> Reply:
    if verdict.reply is None:
        note = "This write had already been done, as a person has confirmed, so it was not sent again."
        return Reply(None, warnings=(note,), text="null", source=tool.spec.name, repeated=True)
    reply = unpack(verdict.reply)
    if verdict.action == "repeated":
        reply.warnings = (_REPEATED, *reply.warnings)
        reply.repeated = True
    return reply
