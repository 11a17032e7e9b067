"""The connector for `protocol: grpc`."""

import asyncio
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.discovery import first_answer
from langchain_reach.connectors.entries import entry_for
from langchain_reach.connectors.grpc.channel import HEALTH, Answer, Rpc
from langchain_reach.connectors.grpc.client import GrpcClient
from langchain_reach.connectors.grpc.methods import Method, operations_of
from langchain_reach.connectors.grpc.reflection import reflect
from langchain_reach.connectors.grpc.settings import GrpcSettings
from langchain_reach.connectors.grpc.statuses import StatusFailure
from langchain_reach.connectors.paths import path_of
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background, threads

_INLINE_BYTES = 32 * 1024


class GrpcConnector(Connector[GrpcSettings]):
    settings_type = GrpcSettings
    sends_idempotency_key = True

    def __init__(self, target: Target[GrpcSettings]) -> None:
        super().__init__(target)
        self._client = GrpcClient(target)
        self.per_caller = self._client.per_caller
        self.lists_offline = target.settings.descriptors is not None

    def operations(self) -> list[Operation]:
        self._client.load_tls()
        if path := self.target.settings.descriptors:
            return self._from_file(path_of(self.target, path))
        return first_answer(self.endpoints, self._from_reflection)

    def _from_reflection(self, endpoint: str) -> list[Operation]:
        try:
            return operations_of(*background.run(self._reflect(endpoint)))
        except ValueError as error:
            raise ToolFailure(ErrorKind.INVALID_RESULT, f"The server's descriptors are broken: {error}") from None

    def _from_file(self, path: Path) -> list[Operation]:
        try:
            if path.stat().st_size > self.target.limits.document_bytes:
                raise ValueError("it is over limits.document_bytes")
            if operations := operations_of(FileDescriptorSet.FromString(path.read_bytes()).file):
                return operations
            problem = "it has no unary or server-streaming method"
        except DecodeError:
            problem = "it is no descriptor set. Make one with protoc --include_imports --descriptor_set_out"
        except (OSError, ValueError) as error:
            problem = getattr(error, "strerror", None) or str(error)
        raise self.target.error("descriptors", f"cannot use {path}: {problem}")

    async def _reflect(self, endpoint: str) -> tuple[list[FileDescriptorProto], list[str]]:
        seconds = self.target.settings.timeout

        async def ask(path: str, request: bytes) -> bytes:
            # A stream of one request and one answer is a unary call on the wire.
            return (await self._client.call(endpoint, Rpc(path, request, seconds))).messages[0]

        try:
            async with asyncio.timeout(seconds):
                return await reflect(ask, self.target.limits.document_bytes)
        except TimeoutError:
            raise ToolFailure(ErrorKind.TIMEOUT, f"Reflection took over {seconds:g} s.") from None

    async def send(self, attempt: Attempt) -> Reply:
        attempt.sent = False
        method: Method = attempt.operation.detail
        rpc = Rpc(method.path, method.encode(attempt.args), attempt.timeout)
        if method.streams:
            # It ends a little early, so that what has come is not lost to the pipeline's timeout.
            seconds = rpc.timeout - min(rpc.timeout / 5, 0.5)
            rpc = rpc._replace(timeout=seconds, most=self._most(attempt), to_end=attempt.spec.writes)
        answer = await self._client.call(attempt.endpoint, rpc, attempt)
        if sum(map(len, answer.messages)) < _INLINE_BYTES:
            return _reply(method, answer, attempt.spec.writes)
        return await threads.in_thread(_reply, method, answer, attempt.spec.writes)

    def _most(self, attempt: Attempt) -> int:
        settings = self.target.settings
        entry = entry_for(attempt.operation.name, settings.tools, settings.prefix)
        return (entry and entry[1].max_messages) or settings.max_messages

    async def probe(self, endpoint: str | None) -> None:
        settings = self.target.settings
        service = (settings.health and settings.health.path) or ""
        rpc = Rpc(HEALTH, HealthCheckRequest(service=service).SerializeToString(), settings.timeout)
        try:
            answer = await self._client.call(endpoint, rpc)
        except StatusFailure as failure:
            # A server without the health service, or one that wants a caller's credentials, has still answered.
            anonymous = self.per_caller and failure.kind is ErrorKind.AUTH_FAILED
            if anonymous or (not service and failure.code in (StatusCode.UNIMPLEMENTED, StatusCode.NOT_FOUND)):
                return
            raise
        if HealthCheckResponse.FromString(answer.messages[0]).status != HealthCheckResponse.SERVING:
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The server's health service says that it is not serving.")

    async def aclose(self) -> None:
        await self._client.aclose()


def _reply(method: Method, answer: Answer, writes: bool) -> Reply:
    try:
        value = method.decode(answer.messages)
    except (DecodeError, json_format.Error, TypeError, ValueError) as error:
        if writes:
            return Reply(None, warnings=(f"The write succeeded, but its answer cannot be read: {error}",))
        raise ToolFailure(ErrorKind.INVALID_RESULT, f"The answer cannot be read: {error}", sent=True) from None
    if answer.cut is None:
        return Reply(value)
    ended = " The call itself ran to its end." if writes else ""
    return Reply(value, warnings=(f"The stream was cut after {len(value):,} messages: {answer.cut}.{ended}",))
