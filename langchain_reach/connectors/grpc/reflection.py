"""Asking a server for its descriptors."""

from collections.abc import Awaitable, Callable
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from grpc import StatusCode
from grpc_reflection.v1alpha import reflection_pb2

from langchain_reach.connectors.grpc.descriptors import is_offered
from langchain_reach.connectors.grpc.statuses import StatusFailure
from langchain_reach.core.errors import ErrorKind, ToolFailure

Ask = Callable[[str, bytes], Awaitable[bytes]]


async def reflect(ask: Ask, most_bytes: int) -> tuple[list[FileDescriptorProto], list[str]]:
    """The files that describe a server, and the names of the services that it runs."""
    for version in ("v1", "v1alpha"):  # their messages are the same
        try:
            return await _read(ask, f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo", most_bytes)
        except StatusFailure as failure:
            if failure.code is not StatusCode.UNIMPLEMENTED:
                raise
        except DecodeError as error:
            raise ToolFailure(ErrorKind.INVALID_RESULT, f"The server's reflection cannot be read: {error}") from None
    raise ToolFailure(ErrorKind.REJECTED, "The server has no reflection. Name a descriptor set under descriptors.")


async def _read(ask: Ask, path: str, most_bytes: int) -> tuple[list[FileDescriptorProto], list[str]]:
    async def query(**request: Any) -> Any:
        nonlocal most_bytes
        answer = await ask(path, reflection_pb2.ServerReflectionRequest(**request).SerializeToString())
        if (most_bytes := most_bytes - len(answer)) < 0:
            raise ToolFailure(ErrorKind.INVALID_RESULT, "The server's descriptors are over limits.document_bytes.")
        return reflection_pb2.ServerReflectionResponse.FromString(answer)

    files: dict[str, FileDescriptorProto] = {}

    async def fetch(**request: str) -> None:
        for data in (await query(**request)).file_descriptor_response.file_descriptor_proto:
            file = FileDescriptorProto.FromString(data)
            files[file.name] = file

    listed = (await query(list_services="*")).list_services_response.service
    services = [service.name for service in listed if is_offered(service.name)]
    for service in services:
        await fetch(file_containing_symbol=service)
    asked: set[str] = set()
    while missing := {name for file in files.values() for name in file.dependency} - files.keys() - asked:
        asked |= missing
        for name in sorted(missing):
            await fetch(file_by_filename=name)
    return list(files.values()), services
