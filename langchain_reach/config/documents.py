"""JSON and YAML documents as plain data. An error names the line and never quotes it, since it may hold a secret."""

import json
import re
from pathlib import Path
from typing import Any

from langchain_reach.core.errors import ConfigError
from langchain_reach.core.numbers import narrowed

_STARTS_AS_JSON = re.compile(r"\s*[{\[]")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[{}]')
_HINTS = (
    (r"^\s*```", "Remove the Markdown fence around the text."),
    (r"^ *\t|^ *-\t", "Indent with spaces, not tabs."),
    ("[\u00a0\u2007\u202f\u3000\u200b\ufeff]", "Replace the non-breaking or invisible space with an ordinary one."),
    ("[“”„‘’]", "Replace the curly quotes with straight ones."),
    ("：", "Replace the full-width colon with ': '."),
    (r"""(?:^|[\s\[,])\{\{""", 'Put a value with a template in quotes, as in "{{caller.id}}".'),
    (r"""[\[{,][^"']*\$\{""", 'Inside braces or brackets, put a variable in quotes, as in "${NAME}".'),
    (r'"[^"]*\\[^"\\/nt]', "A backslash in double quotes starts an escape: double it, or use single quotes in YAML."),
    (r"^\s*[\w-]+[:=][^\s:]", "Write 'key: value', with a space after the colon."),
    (r"""^\s*[\w-]+: +[^\s"'{\[].*:(?: |$)""", "Put a value that contains ': ' in quotes."),
)


class TooLarge(ConfigError):
    """A document passes `limits.document_bytes`."""

    def __init__(self, origin: str, max_bytes: int, how: str = "") -> None:
        super().__init__(f"{origin}: larger than {max_bytes:,} bytes{how}. Raise limits.document_bytes to read it.")


class _Duplicate(Exception):
    pass


def read_document(path: Path, max_bytes: int, *, by_hand: bool = False) -> Any:
    """The data of a JSON or YAML file. See `parse_document`."""
    data = bytearray()
    try:
        if path.stat().st_size > max_bytes:
            raise TooLarge(str(path), max_bytes)
        with path.open("rb") as file:  # a pipe has no size, so the reading is bounded too
            while len(data) <= max_bytes and (piece := file.read(1 << 20)):
                data += piece
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    return parse_document(bytes(data), str(path), max_bytes, by_hand=by_hand)


def parse_document(data: bytes | str, origin: str, max_bytes: int, *, by_hand: bool = False) -> Any:
    """The data of a JSON or YAML 1.2 text, with every key a string. YAML aliases share one object: do not mutate it.

    Args:
        origin: The document's name, for errors. One that ends in `.json` is held to JSON if it starts as JSON.
        by_hand: Also refuse typing slips that are valid YAML, such as a value in curly quotes. A fraction that
            a float would round is then a Decimal.
    """
    origin = origin.removesuffix(":")
    if len(data) > max_bytes or (isinstance(data, str) and len(data.encode(errors="replace")) > max_bytes):
        raise TooLarge(origin, max_bytes)
    try:
        text = data.removeprefix("\ufeff") if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{origin}: line {line}: not valid {error.encoding.upper()}. Save it as UTF-8.") from None
    if _STARTS_AS_JSON.match(text):
        try:
            return _parse_json(text, origin, by_hand)
        except json.JSONDecodeError as error:
            if origin.lower().endswith(".json"):
                raise _error(origin, text, f"not valid JSON: {error.msg.removesuffix(' at')}", error.lineno) from None
    return _parse_yaml(text, origin, max_bytes, by_hand)


def _parse_json(text: str, origin: str, by_hand: bool) -> Any:
    from langchain_reach.config.yaml_tree import MAX_DEPTH, TOO_DEEP, duplicate

    try:
        data = json.loads(text, object_pairs_hook=_unique, parse_float=narrowed if by_hand else float)
    except _Duplicate:
        key, position = _first_duplicate(text)
        raise _error(origin, "", duplicate(key), text.count("\n", 0, position) + 1) from None
    except RecursionError:
        raise ConfigError(f"{origin}: {TOO_DEEP}.") from None
    except json.JSONDecodeError:
        raise
    except (ValueError, ArithmeticError):
        raise ConfigError(f"{origin}: a number has too many digits.") from None
    level = [data]
    for _ in range(MAX_DEPTH):
        members = (node.values() if type(node) is dict else node for node in level)
        level = [item for items in members for item in items if type(item) is dict or type(item) is list]
        if not level:
            return data
    raise ConfigError(f"{origin}: {TOO_DEEP}.")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Duplicate
    return mapping


def _first_duplicate(text: str) -> tuple[str, int]:
    """The json module tells its hooks no positions, so the text is scanned again."""
    seen: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            seen.append(set())
        elif token[0] == "}":
            seen.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in seen[-1]:
                return key, token.start()
            seen[-1].add(key)
    raise AssertionError("the parser saw a duplicate key")


def _parse_yaml(text: str, origin: str, max_bytes: int, by_hand: bool) -> Any:
    import yaml

    from langchain_reach.config.yaml_tree import Oversized, Refused, build

    try:
        return build(text, max_bytes, by_hand)
    except Oversized:
        raise TooLarge(origin, max_bytes, " with its aliases written out") from None
    except Refused as error:
        raise _error(origin, text, str(error), error.line) from None
    except yaml.MarkedYAMLError as error:
        lines = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        context = f" {error.context} that starts on line {lines[-1]}" if error.context else ""
        raise _error(origin, text, f"not valid YAML: {error.problem}{context}", *lines) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise _error(origin, "", f"not valid YAML: {error.reason}", line) from None
    except UnicodeError:
        raise ConfigError(f"{origin}: not valid Unicode text.") from None


def _error(origin: str, text: str, cause: str, line: int, *also: int) -> ConfigError:
    # A slip is often noticed one line late.
    lines = text.split("\n", line)
    near = [lines[number - 1][:2000].rstrip("\r") for number in (line, *also, line - 1) if 0 < number <= len(lines)]
    hints = (f" {hint}" for suspect in near for pattern, hint in _HINTS if re.search(pattern, suspect))
    hint = "" if cause.startswith("duplicate") else next(hints, "")
    return ConfigError(f"{origin}: line {line}: {cause}.{hint}")
