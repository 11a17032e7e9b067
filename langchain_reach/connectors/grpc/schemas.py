"""A message type as a JSON Schema, following protobuf's JSON mapping with the fields' own names."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

Schema = dict[str, Any]

_INT32 = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
_UINT32 = {"type": "integer", "minimum": 0, "maximum": 2**32 - 1}
# Also as digits in a string, which is how a client that counts in floats keeps them whole.
_INT64 = {"type": ["integer", "string"], "pattern": "^-?[0-9]+$"}
_UINT64 = {"type": ["integer", "string"], "pattern": "^[0-9]+$", "minimum": 0}
_BYTES = {
    "type": "string",
    "pattern": "^(?:[A-Za-z0-9+/_-]{4})*(?:[A-Za-z0-9+/_-]{2}(?:==)?|[A-Za-z0-9+/_-]{3}=?)?$",
    "description": "In base64.",
}
_SCALARS: dict[int, Schema] = {
    Field.CPPTYPE_INT32: _INT32,
    Field.CPPTYPE_UINT32: _UINT32,
    Field.CPPTYPE_INT64: _INT64,
    Field.CPPTYPE_UINT64: _UINT64,
    Field.CPPTYPE_DOUBLE: {"type": "number"},
    Field.CPPTYPE_FLOAT: {"type": "number"},
    Field.CPPTYPE_BOOL: {"type": "boolean"},
    Field.CPPTYPE_STRING: {"type": "string"},
}
_WELL_KNOWN: dict[str, Schema] = {
    "Timestamp": {"type": "string", "format": "date-time", "description": "Such as 2030-01-31T09:00:00Z."},
    "Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]{1,9})?s$", "description": "Seconds, such as 1.5s."},
    "FieldMask": {"type": "string", "description": "Paths of fields in lowerCamelCase, with commas between."},
    "Struct": {"type": "object", "additionalProperties": True},
    "ListValue": {"type": "array", "items": {}},
    "Value": {},
    "Any": {
        "type": "object",
        "properties": {"@type": {"type": "string", "description": "type.googleapis.com/ and the type's full name."}},
        "required": ["@type"],
        "additionalProperties": True,
    },
}


def is_wrapper(message: Any) -> bool:
    return bool(message.file.name == "google/protobuf/wrappers.proto")


def is_special(message: Any) -> bool:
    """Whether its JSON is something else than an object of its fields."""
    return is_wrapper(message) or (message.file.package == "google.protobuf" and message.name in _WELL_KNOWN)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def schema_of(message: Any, comments: Mapping[str, str], *, request: bool) -> Schema:
    """Messages inside it stand under `$defs`, so it may contain itself. A special request is the argument `value`."""
    writer = _Writer(comments, request)
    if not is_special(message):
        root = writer.object(message)
    elif request:
        root = {"type": "object", "properties": {"value": writer.message(message)}, "required": ["value"]}
    else:
        root = writer.message(message)
    definitions: dict[str, Schema] = {}
    while writer.wanted:
        if (inner := writer.wanted.pop()).full_name not in definitions:
            definitions[inner.full_name] = writer.object(inner)
    return {**root, "$defs": definitions} if definitions else root


class _Writer:
    def __init__(self, comments: Mapping[str, str], request: bool) -> None:
        self._comments, self._request = comments, request
        self.wanted: list[Any] = []

    def object(self, message: Any) -> Schema:
        schema = {"type": "object", "properties": {field.name: self._field(field) for field in message.fields}}
        required = [field.name for field in message.fields if field.is_required]
        return _noted({**schema, "required": required} if required else schema, self._comments.get(message.full_name))

    def message(self, message: Any) -> Schema:
        if is_wrapper(message):
            return self._single(message.fields_by_name["value"])
        if is_special(message):
            return dict(_WELL_KNOWN[message.name])
        self.wanted.append(message)
        return {"$ref": f"#/$defs/{message.full_name}"}

    def _field(self, field: Any) -> Schema:
        if is_map(field):
            key, value = field.message_type.fields
            schema = {"type": "object", "additionalProperties": self._single(value)}
            if key.cpp_type != Field.CPPTYPE_STRING:
                pattern = "^(true|false)$" if key.cpp_type == Field.CPPTYPE_BOOL else "^-?[0-9]+$"
                schema["propertyNames"] = {"pattern": pattern}
        else:
            schema = {"type": "array", "items": self._single(field)} if field.is_repeated else self._single(field)
        rivals = [other.name for other in field.containing_oneof.fields] if field.containing_oneof else []
        choice = f"At most one of {', '.join(rivals)}." if len(rivals) > 1 else None
        return _noted(schema, self._comments.get(field.full_name), choice)

    def _single(self, field: Any) -> Schema:
        if field.message_type:
            return self.message(field.message_type)
        if enum := field.enum_type:
            if enum.full_name == "google.protobuf.NullValue":
                return {"type": "null"}
            names = [value.name for value in enum.values]
            notes = (f"{name}: {text}" for name in names if (text := self._comments.get(f"{enum.full_name}.{name}")))
            return _noted({"type": "string", "enum": names}, self._comments.get(enum.full_name), *notes)
        if field.cpp_type in (Field.CPPTYPE_INT64, Field.CPPTYPE_UINT64) and not self._request:
            return {"type": "integer"}
        return dict(_BYTES if field.type == Field.TYPE_BYTES else _SCALARS[field.cpp_type])


def _noted(schema: Schema, *notes: str | None) -> Schema:
    text = " ".join(filter(None, (*notes, schema.get("description"))))
    return {**schema, "description": text} if text else schema
