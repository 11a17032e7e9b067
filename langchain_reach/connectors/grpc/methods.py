"""A method as an operation, and its messages as JSON data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto, MethodOptions
from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass

from langchain_reach.connectors.base import Operation
from langchain_reach.connectors.grpc.descriptors import comments_of, is_offered, pool_of
from langchain_reach.connectors.grpc.reading import data_of
from langchain_reach.connectors.grpc.schemas import is_map, is_special, schema_of
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.policy import Effect

_EFFECTS: dict[int, Effect] = {MethodOptions.NO_SIDE_EFFECTS: "read", MethodOptions.IDEMPOTENT: "idempotent"}
_UNTYPED = ("google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue")


class Method:
    """The `detail` of a gRPC operation."""

    def __init__(self, method: Any) -> None:
        self.path = f"/{method.containing_service.full_name}/{method.name}"
        self.streams: bool = method.server_streaming
        self._pool = method.containing_service.file.pool
        self._request, self._response = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        self._in_value = is_special(method.input_type)

    def encode(self, args: dict[str, Any]) -> bytes:
        try:
            data = _for_protobuf(args["value"] if self._in_value else args, self._request.DESCRIPTOR)
            return json_format.ParseDict(data, self._request(), descriptor_pool=self._pool).SerializeToString()
        except (json_format.ParseError, EncodeError, ValueError, TypeError, OverflowError) as error:
            raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, str(error)) from None

    def decode(self, messages: list[bytes]) -> Any:
        values = [data_of(self._response.FromString(message)) for message in messages]
        return values if self.streams else values[0]


@lru_cache(maxsize=4096)
def _inner_messages(message: Any) -> dict[str, tuple[bool, Any]]:
    """By the name of each field that holds messages: whether it is a map, and their type."""
    found = {}
    for field in () if is_special(message) else message.fields:
        item = field.message_type.fields_by_name["value"] if is_map(field) else field
        if item.message_type:
            found[field.name] = item is not field, item.message_type
    return found


def _for_protobuf(data: Any, message: Any) -> Any:
    """A message's data, or a list of such. Raises `ValueError` for a number that untyped JSON would round."""
    if message.full_name in _UNTYPED:
        return _as_doubles(data)
    if isinstance(data, list):
        return [_for_protobuf(item, message) for item in data]
    fields = _inner_messages(message)
    if not isinstance(data, dict) or fields.keys().isdisjoint(data):
        return data
    changed = dict(data)
    for name in fields.keys() & data.keys():
        (keyed, inner), value = fields[name], data[name]
        if keyed and isinstance(value, dict):
            changed[name] = {key: _for_protobuf(item, inner) for key, item in value.items()}
        else:
            changed[name] = _for_protobuf(value, inner)
    return changed


def _as_doubles(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _as_doubles(member) for key, member in data.items()}
    if isinstance(data, list):
        return list(map(_as_doubles, data))
    if type(data) not in (int, Decimal):
        return data
    double = float(data)
    if data not in (double, Decimal(repr(double))):
        raise ValueError(f"{data} would be rounded, as protobuf's JSON values hold only doubles. Give it as a string.")
    return double


def operations_of(files: Sequence[FileDescriptorProto], running: Iterable[str] | None = None) -> list[Operation]:
    """Of all services in the files, or those that are running. Raises `ValueError`."""
    pool, comments = pool_of(files), comments_of(files)
    described = [f"{file.package}.{service.name}".lstrip(".") for file in files for service in file.service]
    names = filter(is_offered, described) if running is None else set(running).intersection(described)
    methods = [
        method
        for name in sorted(set(names))
        for method in pool.FindServiceByName(name).methods
        if not method.client_streaming
    ]
    uses = Counter(name for method in methods for name in _names(method))
    return [
        _operation(method, next((name for name in _names(method) if uses[name] == 1), method.full_name), comments)
        for method in methods
    ]


def _names(method: Any) -> tuple[str, ...]:
    return method.name, f"{method.containing_service.name}_{method.name}"


def _operation(method: Any, name: str, comments: Mapping[str, str]) -> Operation:
    output = schema_of(method.output_type, comments, request=False)
    if method.server_streaming:
        shared = {"$defs": output.pop("$defs")} if "$defs" in output else {}
        output = {"type": "array", "items": output, **shared}
    return Operation(
        name,
        comments.get(method.full_name) or f"Call {method.full_name}.",
        schema_of(method.input_type, comments, request=True),
        _EFFECTS.get(method.GetOptions().idempotency_level),
        output,
        Method(method),
    )
