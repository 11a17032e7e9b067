"""A document, and the files beside it that its references name."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from langchain_reach.config.documents import TooLarge, read_document
from langchain_reach.core.errors import ConfigError
from langchain_reach.schemas.references import References

Node = dict[str, Any]

_REMOTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:|//|\\\\")
_SUFFIXES = (".json", ".yaml", ".yml")


class Unusable(ValueError):
    """Why a part of a document cannot be used."""


def mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


class Document:
    """Its data is shared with the parser's aliases, and is never changed. Raises `Unusable`.

    Args:
        path: Its file, if it has one. Without, it can refer to no other.
        project: A folder whose files it may also refer to, if it lies inside.
        max_bytes: The most that all its files may hold together.
    """

    def __init__(self, data: Any, max_bytes: int, path: Path | None = None, project: Path | None = None) -> None:
        self.root = mapping(data)
        version = str(self.root.get("openapi") or self.root.get("swagger") or "")
        if not version:
            raise Unusable("not an OpenAPI document: it has no `openapi` or `swagger` key at its top")
        if version.partition(".")[0] not in {"2", "3"}:
            raise Unusable(f"version {version[:20]} is not supported; 2.0, 3.0 and 3.1 are")
        self.is_swagger = version.startswith("2")
        #: Before 3.1, the keywords beside a `$ref` assert nothing.
        self.ignores_siblings = self.is_swagger or version == "3" or version.startswith("3.0")
        self._path = path and path.resolve()
        self._project = project and project.resolve()
        self._max_bytes, self._size = max_bytes, path.stat().st_size if path else 0
        self._files: dict[str, References | str] = {"": References(self.root)}
        self._targets: dict[str, Any] = {}

    def target(self, reference: str) -> Any:
        """What a reference names."""
        if reference not in self._targets:
            file, _, fragment = reference.partition("#")
            try:
                if _REMOTE.match(file):  # the `$id` of a schema in the document, or else refused
                    self._targets[reference] = self._file("").target(reference)
                else:
                    self._targets[reference] = self._file(file).target(f"#{fragment}")
            except ValueError as error:
                raise Unusable(f"{file}: {error}" if file and not _REMOTE.match(file) else str(error)) from None
        return self._targets[reference]

    def resolved(self, start: Any) -> Node:
        """A parameter, body, response or path, with its references followed. The nearest value of a key wins."""
        node, seen = mapping(start), set()
        while isinstance(reference := node.get("$ref"), str):
            if reference in seen:
                raise Unusable(f"$ref {reference!r} leads back to itself")
            seen.add(reference)
            found = mapping(self.target(reference))
            node = found if len(node) == 1 else found | {key: node[key] for key in node if key != "$ref"}
        return node

    def _file(self, name: str) -> References:
        if name not in self._files:
            try:
                self._files[name] = self._open(name)
            except TooLarge:
                raise
            except (ConfigError, OSError, ValueError) as error:
                self._files[name] = str(error).rstrip(".")
        if isinstance(found := self._files[name], str):
            raise Unusable(found)
        return found

    def _open(self, name: str) -> References:
        if self._path is None:
            raise Unusable("only a document that is read from a file can refer to other files")
        path, folder = (self._path.parent / unquote(name)).resolve(), self._path.parent
        if path == self._path:
            return self._file("")
        fence = self._project if self._project and folder.is_relative_to(self._project) else folder
        if not path.is_relative_to(fence):
            raise Unusable("lies outside the folders of the document and the configuration")
        steps = Path(os.path.relpath(path, folder))
        if path.suffix.lower() not in _SUFFIXES or any(step[0] == "." and step != ".." for step in steps.parts):
            raise Unusable("is hidden, or is not a .json, .yaml or .yml file")
        if (plain := steps.as_posix().replace("%", "%25").replace("#", "%23")) != name:
            return self._file(plain)
        self._size += path.stat().st_size
        if self._size > self._max_bytes:
            raise TooLarge(str(self._path), self._max_bytes, " with the files that it refers to")
        return References(_rebased(read_document(path, self._max_bytes), name))


def _rebased(node: Any, file: str) -> Any:
    """A copy of another file's data whose references read as they would in the main file."""
    if isinstance(node, list):
        return [_rebased(item, file) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {key: _rebased(value, file) for key, value in node.items()}
    if isinstance(reference := node.get("$ref"), str) and not _REMOTE.match(reference):
        other, mark, fragment = reference.partition("#")
        copy["$ref"] = (os.path.normpath(Path(file).parent / other) if other else file) + mark + fragment
    return copy
