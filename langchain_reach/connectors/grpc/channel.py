"""One channel to a server, which carries bytes and which any loop may use."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import grpc

from langchain_reach.connectors.addresses import Address
from langchain_reach.connectors.grpc.statuses import failure_of
from langchain_reach.connectors.links import Link
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import threads

HEALTH = "/grpc.health.v1.Health/Check"
_READY, _FAILED = (grpc.ChannelConnectivity[name].value[0] for name in ("READY", "TRANSIENT_FAILURE"))


class Rpc(NamedTuple):
    """
    Attributes:
        most: How many messages to keep of a stream. None for a unary method.
        to_end: Whether a stream counts only once it has ended, as leaving it would cancel its work.
    """

    path: str
    request: bytes
    timeout: float
    most: int | None = None
    to_end: bool = False


class Answer(NamedTuple):
    """`cut` says why not all of a stream is here."""

    messages: list[bytes]
    cut: str | None = None


class Channel(Link):
    """One that fails to connect is given up. The next starts at once, where this one would back off for minutes.

    It uses the library's threaded interface, since the asyncio one does not share a process with other loops.
    """

    def __init__(self, address: Address, credentials: grpc.ChannelCredentials | None, limit: int) -> None:
        super().__init__()
        self._address, self._limit = address, min(limit, 2**31 - 1)
        options = [
            ("grpc.enable_retries", 0),
            ("grpc.service_config_disable_resolution", 1),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.max_receive_message_length", self._limit),
            ("grpc.primary_user_agent", "langchain-reach"),
        ]
        place = f"dns:///{address}"
        self._channel: Any = (
            grpc.secure_channel(place, credentials, options) if credentials else grpc.insecure_channel(place, options)
        )
        self._closes = iter([True])  # one thread gets its item, without a lock

    def close(self) -> None:
        if next(self._closes, False):
            self._channel.close()
            self.closed.set_result(None)

    def _state(self) -> int:
        try:
            # The public way to ask keeps a polling thread for each channel, and tells of a change late.
            return int(self._channel._channel.check_connectivity_state(True))
        except ValueError:
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The channel was closed.") from None

    async def connected(self) -> None:
        """Connect apart from any request, since UNAVAILABLE alone does not say whether the request left."""
        pause = 0.001
        while (state := self._state()) != _READY:
            if state == _FAILED:
                self.usable = False
                cause = ""
                try:
                    await self.exchange(Rpc(HEALTH, b"", 1), ())  # fails at once, and only so is the cause told
                except ToolFailure as failure:
                    cause = failure.message
                raise ToolFailure(ErrorKind.UNAVAILABLE, f"No connection to {self._address}. {cause}")
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.02)

    async def exchange(self, rpc: Rpc, metadata: Sequence[tuple[str, str | bytes]]) -> Answer:
        done: Future[Answer | None]
        if rpc.most is None:
            call = self._channel.unary_unary(rpc.path).future(rpc.request, rpc.timeout, metadata)
            done = Future()
            call.add_done_callback(lambda _: done.set_result(None))
        else:
            call = self._channel.unary_stream(rpc.path)(rpc.request, rpc.timeout, metadata)
            done = threads.start(self._read, call, rpc.most, rpc.to_end)
        try:
            if answer := await threads.wait(done):
                return answer
            if call.code() is not grpc.StatusCode.OK:
                raise self._failure(call, began=False)
            if (message := call.result()) is None:
                raise ToolFailure(ErrorKind.INVALID_RESULT, "The server ended the call without an answer.", sent=True)
            return Answer([message])
        finally:
            call.cancel()

    def _read(self, call: Any, most: int, to_end: bool) -> Answer:
        messages: list[bytes] = []
        size, cut = 0, None
        try:
            for message in call:
                size += len(message)
                if len(messages) == most:
                    cut = "it has more than max_messages"
                elif size > self._limit:
                    cut = "the rest is over limits.reply_bytes"
                else:
                    messages.append(message)
                if cut and not to_end:
                    break
        except grpc.RpcError:
            if messages and not to_end and call.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                return Answer(messages, "it had not ended within the timeout")
            raise self._failure(call, began=bool(messages)) from None
        return Answer(messages, cut)

    def _failure(self, call: Any, began: bool) -> ToolFailure:
        return failure_of(call.code(), call.details() or "", dict(call.trailing_metadata() or ()), self._limit, began)
