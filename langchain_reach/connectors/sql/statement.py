"""A statement's text, taken apart: its words, and its parameters outside strings and comments."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

_QUERIES = frozenset({"SELECT", "WITH", "VALUES", "TABLE"})
_READS = _QUERIES | {"SHOW", "EXPLAIN", "DESCRIBE"}
_CHANGES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "INTO"})
_NAME = r"[^\W\d]\w*"


class Syntax:
    """What differs between databases in the text of a statement.

    Args:
        comments: A pattern for a comment, and `quoted` one for a string or a quoted name.
        mark: The driver's placeholder.
        none_in: What stands for `IN` with an empty list, and `none_not_in` for `NOT IN`.
        adapt: Turns an argument into what the driver takes.
    """

    def __init__(
        self, comments: str, quoted: str, mark: str, none_in: str, none_not_in: str, adapt: Callable[[Any], Any]
    ) -> None:
        self.mark, self.none_in, self.none_not_in, self.adapt = mark, none_in, none_not_in, adapt
        self.tokens = re.compile(
            rf"(?P<comment>{comments})|(?P<quoted>{quoted})|::"
            rf"|(?P<not>NOT\s++)?IN\s*+(?:\(\s*+:(?P<enclosed>{_NAME})\s*+\)|:(?P<bare>{_NAME}))"
            rf"|(?<![\w\]]):(?P<name>{_NAME})|(?P<word>\w[\w$]*)|(?P<end>;)",
            re.IGNORECASE | re.DOTALL,
        )

    def first_word(self, sql: str) -> str:
        token = next((token for token in self.tokens.finditer(sql) if not token["comment"]), None)
        return token[0].upper() if token else ""

    def is_query(self, sql: str) -> bool:
        return self.first_word(sql) in _QUERIES


@dataclass(frozen=True)
class _Parameter:
    name: str
    operator: str  # IN or NOT IN if it stands for a list


class Statement:
    """A declared statement. Raises `ValueError` unless the text is exactly one.

    Attributes:
        reads: Whether it looks like a read. The database has the last word, as a read runs read-only.
    """

    def __init__(self, sql: str, syntax: Syntax) -> None:
        self._syntax = syntax
        self._pieces: list[str | _Parameter] = []
        words: list[str] = []
        start, end = 0, None
        for token in syntax.tokens.finditer(sql):
            if token["end"]:
                end = token.start() if end is None else end
            elif end is not None and not token["comment"]:
                raise ValueError("holds more than one statement. Declare a tool for each, or call a procedure")
            elif token["word"]:
                words.append(token[0].upper())
            elif name := token["name"] or token["enclosed"] or token["bare"]:
                operator = "" if token["name"] else "NOT IN" if token["not"] else "IN"
                self._pieces += [self._literal(sql[start : token.start()]), _Parameter(name, operator)]
                start = token.end()
        if not words:
            raise ValueError("holds no statement")
        self._pieces.append(self._literal(sql[start:end]))
        self.names = list(dict.fromkeys(piece.name for piece in self._pieces if isinstance(piece, _Parameter)))
        self.reads = words[0] in _READS and _CHANGES.isdisjoint(words)

    def _literal(self, text: str) -> str:
        return text.replace("%", "%%") if self._syntax.mark == "%s" else text

    def bind(self, args: Mapping[str, Any]) -> tuple[str, list[Any]]:
        """The text and the values for the driver. An absent argument is NULL."""
        syntax, text, values = self._syntax, list[str](), list[Any]()
        for piece in self._pieces:
            if isinstance(piece, str):
                text.append(piece)
                continue
            value = args.get(piece.name)
            items = value if piece.operator and isinstance(value, list) else [value]
            values += map(syntax.adapt, items)
            if not piece.operator:
                text.append(syntax.mark)
            elif items:
                text.append(f"{piece.operator} ({', '.join([syntax.mark] * len(items))})")
            else:
                text.append(syntax.none_in if piece.operator == "IN" else syntax.none_not_in)
        return "".join(text), values
