"""Descriptor files as a pool of types, with their comments."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

_STANDARD = {
    f"google/protobuf/{name}.proto": f"google.protobuf.{name}_pb2"
    for name in "any api descriptor duration empty field_mask source_context struct timestamp type wrappers".split()  # noqa: SIM905
}
# By field number, the members of each kind of declaration that comments are kept for.
_MEMBERS = {
    "FileDescriptorProto": {4: "message_type", 5: "enum_type", 6: "service"},
    "DescriptorProto": {2: "field", 3: "nested_type", 4: "enum_type"},
    "EnumDescriptorProto": {2: "value"},
    "ServiceDescriptorProto": {2: "method"},
}


def is_offered(service: str) -> bool:
    """Whether a service is the application's, and not gRPC's own."""
    return not service.startswith(("grpc.reflection.", "grpc.health.", "grpc.channelz."))


def pool_of(given: Iterable[FileDescriptorProto]) -> DescriptorPool:
    """A pool of their own, so that two targets may use one name. Raises `ValueError`."""
    standard = (import_module(module).DESCRIPTOR.serialized_pb for module in _STANDARD.values())
    files = {file.name: file for file in (*map(FileDescriptorProto.FromString, standard), *given)}
    pool = DescriptorPool()
    try:
        for name in TopologicalSorter({name: list(file.dependency) for name, file in files.items()}).static_order():
            if name not in files:
                raise ValueError(f"{name} is imported but not included. protoc needs --include_imports")
            pool.Add(files[name])
    except (TypeError, CycleError) as error:
        raise ValueError(str(error)) from None
    return pool


def comments_of(files: Iterable[FileDescriptorProto]) -> dict[str, str]:
    """By the full name of what each stands at."""
    return dict(pair for file in files for pair in _comments(file))


def _comments(file: FileDescriptorProto) -> Iterator[tuple[str, str]]:
    for place in file.source_code_info.location:
        text = " ".join(f"{place.leading_comments} {place.trailing_comments}".split()).lstrip("* ")
        if not text or len(place.path) % 2:
            continue
        node: Any = file
        names = [file.package] if file.package else []
        for number, index in zip(place.path[::2], place.path[1::2], strict=True):
            members = getattr(node, _MEMBERS.get(type(node).__name__, {}).get(number, ""), ())
            if not 0 <= index < len(members):
                break
            node = members[index]
            names.append(node.name)
        else:
            yield ".".join(names), text
