"""A message as data, in protobuf's JSON mapping except that 64-bit integers stay numbers, to be compared and summed.

The library would quote them, and looks at every field of a type anew for each row. So the way to read a type is
worked out once here, and the library spells only what has a form of its own.
"""

from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from math import isfinite
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.json_format import MessageToDict
from google.protobuf.wrappers_pb2 import DoubleValue, FloatValue

from langchain_reach.connectors.grpc.schemas import is_map, is_special, is_wrapper

Read = Callable[[Any], Any]


def data_of(message: Any) -> Any:
    return _reader(message.DESCRIPTOR)(message)


@lru_cache(maxsize=4096)
def _reader(kind: Any) -> Read:
    if is_wrapper(kind):
        _, read_value = _field(kind.fields_by_name["value"])
        return lambda message: read_value(message.value)
    if is_special(kind):
        return lambda message: MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=kind.file.pool,
        )
    always = [field for field in kind.fields if not field.has_presence]
    unset = {field.name: None if field.is_repeated else _single(field)(field.default_value) for field in always}
    empty = [(field.name, dict if is_map(field) else list) for field in always if field.is_repeated]

    def read(message: Any) -> dict[str, Any]:
        data = unset.copy()
        for name, make in empty:
            data[name] = make()
        for field, value in message.ListFields():
            name, read_value = _field(field)
            data[name] = read_value(value)
        return data

    return read


@lru_cache(maxsize=16384)
def _field(field: Any) -> tuple[str, Read]:
    name = f"[{field.full_name}]" if field.is_extension else field.name
    if is_map(field):
        read = _single(field.message_type.fields_by_name["value"])
        return name, lambda items: {_key(key): read(item) for key, item in items.items()}
    read = _single(field)
    return name, (lambda items: list(map(read, items))) if field.is_repeated else read


def _key(key: str | int) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _single(field: Any) -> Read:
    if field.message_type:
        return data_of
    if enum := field.enum_type:
        if enum.full_name == "google.protobuf.NullValue":
            return lambda _: None
        names = {value.number: value.name for value in reversed(enum.values)}  # of aliases, the first
        return lambda number: names.get(number, number)
    return _SCALARS.get(field.type, lambda value: value)


_SCALARS: dict[int, Read] = {
    Field.TYPE_BYTES: lambda value: b64encode(value).decode(),
    Field.TYPE_DOUBLE: lambda value: value if isfinite(value) else MessageToDict(DoubleValue(value=value)),
    Field.TYPE_FLOAT: lambda value: MessageToDict(FloatValue(value=value)),  # 0.1, and not 0.10000000149011612
}
