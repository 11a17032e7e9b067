"""A method as an operation, and its messages as JSON data."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, MethodOptions
from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass

from langchain_reach.connectors.base import Operation
from langchain_reach.connectors.grpc.descriptors import comments_of, is_offered, pool_of
from langchain_reach.connectors.grpc.schemas import is_map, is_special, is_wrapper, schema_of
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.policy import Effect

_EFFECTS: dict[int, Effect] = {MethodOptions.NO_SIDE_EFFECTS: "read", MethodOptions.IDEMPOTENT: "idempotent"}
_WIDE = (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)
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
        values = [self._data(self._response.FromString(message)) for message in messages]
        return values if self.streams else values[0]

    def _data(self, message: Any) -> Any:
        data = json_format.MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=self._pool,
        )
        return _with_numbers(data, message.DESCRIPTOR)


@lru_cache(maxsize=4096)
def _to_visit(message: Any) -> list[tuple[str, str, Any]]:
    """The fields that may hold a 64-bit integer: each one's name, its form, and its message type if it has one."""
    found = []
    for field in message.fields:
        item = field.message_type.fields_by_name["value"] if is_map(field) else field
        if item.message_type or item.cpp_type in _WIDE:
            form = "map" if item is not field else "list" if field.is_repeated else "one"
            found.append((field.name, form, item.message_type))
    return found


def _with_numbers(data: Any, message: Any) -> Any:
    """The JSON mapping quotes 64-bit integers. As numbers they stay exact here, and can be compared and summed."""
    if message is None:
        return int(data)
    if is_special(message):
        return int(data) if is_wrapper(message) and message.fields[0].cpp_type in _WIDE else data
    return _through_fields(_with_numbers, data, message)


def _for_protobuf(data: Any, message: Any) -> Any:
    """Raises `ValueError` for a number that untyped JSON would round."""
    if message is not None and message.full_name in _UNTYPED:
        return _as_doubles(data)
    if message is None or is_special(message) or not isinstance(data, dict):
        return data
    return _through_fields(_for_protobuf, dict(data), message)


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


def _through_fields(change: Callable[[Any, Any], Any], data: dict[str, Any], message: Any) -> dict[str, Any]:
    for name, form, inner in _to_visit(message):
        value = data.get(name)
        if form == "map" and isinstance(value, dict):
            data[name] = {key: change(item, inner) for key, item in value.items()}
        elif form == "list" and isinstance(value, list):
            data[name] = [change(item, inner) for item in value]
        elif value is not None:
            data[name] = change(value, inner)
    return data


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
