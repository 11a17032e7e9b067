"""All output. Text from calls stays text: it is never read as markup, and its control characters are spelled out."""

import json
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich.text import Text

# What a terminal would obey, what reorders the text around it, and what cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_ASCII = re.compile("[^ -~]")
_PATIENCE = 2.0

Part = str | tuple[str, str]  # text, or text and its style


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def brief(value: Any, most: int = 100) -> str:
    """A value on one line, so that it cannot pass for a line of ours."""
    text = value if isinstance(value, str) else json_text(value)
    text = re.sub(r"[\n\r\t]+", " ", text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def span(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _text(parts: Iterable[Part], file: TextIO) -> Text:
    text, encoding = Text(), file.encoding or "utf-8"
    for part in parts:
        words, style = (part, "") if isinstance(part, str) else part
        text.append(safe(words).encode(encoding, "backslashreplace").decode(encoding), style)
    return text


def say(*parts: Part, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    text = _text(parts, file)
    if file.isatty():
        from rich.console import Console

        Console(file=file, highlight=False).print(text, soft_wrap=True)
    else:
        print(text.plain, file=file, flush=True)


def note(text: str) -> None:
    say((text, "dim"), file=sys.stderr)


def json_text(data: Any) -> str:
    from langchain_reach.schemas.encoding import dumps

    is_unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    return (_UNSAFE if is_unicode else _NOT_ASCII).sub(lambda match: _escaped(match[0]), dumps(data))


def _escaped(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]


def print_json(data: Any) -> None:
    print(json_text(data), flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[Part]]) -> None:
    """A line a row, for `grep` and for copying ids: nothing is wrapped or boxed."""
    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    lines = [
        [(name, "bold") for name in header],
        *([(brief(text, 300), style) for text, style in row] for row in cells),
    ]
    sizes = [[_text([cell], sys.stdout).cell_len for cell in line] for line in lines]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    for line, own in zip(lines, sizes, strict=True):
        gaps = [" " * (width - size + 2) for width, size in zip(widths, own, strict=True)]
        say(*[part for pair in zip(line, gaps, strict=True) for part in pair][:-1])


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Say on stderr what is taking long, if it does."""
    done, file = threading.Event(), sys.stderr

    def wait() -> None:
        waited, pause = 0.0, _PATIENCE
        while not done.wait(pause):
            waited, pause = waited + pause, min(2 * pause, 30)
            say((f"{doing} ({waited:.0f} s)", "dim"), file=file)

    thread = threading.Thread(target=wait, name="reach-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def is_interactive() -> bool:
    return sys.stdin.isatty()


def prompt(words: str) -> str | None:
    """A line from the user, or None at the end of input. It is asked on stderr, which keeps stdout for results."""
    print(words, end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None


def approves(tool: str, args: Any) -> bool:
    """The arguments are shown whole: the person answers for all of them."""
    say(("Approval needed: ", "bold yellow"), f"{tool} {json_text(args)}", file=sys.stderr)
    return (prompt("Send it? [y/N] ") or "").lower() in ("y", "yes")
