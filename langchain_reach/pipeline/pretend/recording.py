"""A file of real calls and their answers, as JSON Lines.

The first line gives the format. Then come the tools of the targets that had to be asked for them, then the calls.
"""

import base64
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from langchain_reach.connectors.base import Operation
from langchain_reach.core.errors import ConfigError, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.schemas.encoding import canonical, dumps, loads

_HEAD = {"recording": "langchain-reach", "format": 1}
_OPERATION_FIELDS = ("name", "description", "input_schema", "effect", "output_schema", "takes_any")

Line = dict[str, Any]


def call_line(tool: str, args: Any, outcome: Reply | ToolFailure) -> Line:
    line: Line = {"tool": tool, "args": args}
    if isinstance(outcome, ToolFailure):
        fields = ("kind", "message", "sent", "retry_after")
        return line | {"error": {field: getattr(outcome, field) for field in fields}}
    if isinstance(outcome.value, bytes):
        line["bytes"] = base64.b64encode(outcome.value).decode()
    else:
        line["value"] = outcome.value
    return line | {field: part for field in ("content", "artifact", "warnings") if (part := getattr(outcome, field))}


def target_line(name: str, operations: Iterable[Operation]) -> Line:
    described = [{field: getattr(operation, field) for field in _OPERATION_FIELDS} for operation in operations]
    return {"target": name, "operations": described}


class Recorder:
    """Starts the file afresh at its first call."""

    def __init__(self, path: Path, targets: Callable[[], list[Line]]) -> None:
        if path.exists() and path.stat().st_size:
            _read(path)  # refuses to replace a file that is not a recording
        self._path, self._targets = path, targets
        self._lock = threading.Lock()
        self._written: dict[str, str] | None = None

    def add(self, line: Line) -> None:
        """Blocks."""
        with self._lock:
            is_first, written = self._written is None, self._written or {}
            targets = {each["target"]: dumps(each) for each in self._targets() if each["target"] not in written}
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("w" if is_first else "a", encoding="utf-8") as file:
                file.writelines(f"{text}\n" for text in [*[dumps(_HEAD)] * is_first, *targets.values(), dumps(line)])
            self._written = written | targets


class Replay:
    """Calls that are alike get their answers in the recorded order, and then the last one again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.operations: dict[str, list[Operation]] = {}
        self._answers: dict[tuple[str, str], list[Line]] = {}
        self._given: Counter[tuple[str, str]] = Counter()
        for number, line in enumerate(_read(path), 2):
            try:
                if "target" in line:
                    self.operations[line["target"]] = [Operation(**fields) for fields in line["operations"]]
                else:
                    _outcome(line)
                    self._answers.setdefault((line["tool"], canonical(line["args"])), []).append(line)
            except (KeyError, TypeError, ValueError):
                raise ConfigError(f"{path}: entry {number} is neither a call nor a target.") from None

    def answer(self, tool: str, args: Any) -> Reply | ToolFailure | None:
        key = (tool, canonical(args))
        if key not in self._answers:
            return None
        self._given[key] += 1
        line = self._answers[key][min(self._given[key], len(self._answers[key])) - 1]
        return _outcome(loads(dumps(line)))  # a copy, which the caller may change


def _outcome(line: Line) -> Reply | ToolFailure:
    if "error" in line:
        return ToolFailure(**line["error"])
    value = base64.b64decode(line["bytes"]) if "bytes" in line else line["value"]
    return Reply(value, line.get("content"), line.get("artifact"), warnings=tuple(line.get("warnings", ())))


def _read(path: Path) -> list[Line]:
    lines = []
    try:
        with path.open("rb") as file:
            for number, text in enumerate(file, 1):
                try:
                    lines += [loads(text)] if text.strip() else []
                except ValueError:
                    raise ConfigError(f"{path}: line {number} is not JSON, so this is not a recording.") from None
    except OSError as error:
        raise ConfigError(f"The recording {path} cannot be read: {error.strerror}. Use mode: record first.") from None
    if not lines or not isinstance(lines[0], dict) or lines[0].get("recording") != _HEAD["recording"]:
        raise ConfigError(f"{path} is not a recording.")
    if lines[0] != _HEAD:
        raise ConfigError(f"{path} was recorded by a newer version. Upgrade langchain-reach.")
    return lines[1:]
