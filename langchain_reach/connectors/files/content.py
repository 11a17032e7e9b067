"""A file's bytes as text."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from langchain_reach.connectors.files.job import Job, rejected

_CHUNK = 1 << 20


class Content:
    """A file on this machine. Its byte-order mark, if it has one, outranks the target's encoding."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        with path.open("rb") as file:
            self.gzipped = file.read(2) == b"\x1f\x8b"
        self.encoding = encoding
        with self._opened("rb") as file:
            start = file.read(3)
        if start == codecs.BOM_UTF8:
            self.encoding = "utf-8-sig"
        elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self.encoding = "utf-16"

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self._opened("rt", encoding=self.encoding, newline="") as file:
            if "\0" in file.read(1024):
                raise rejected("The file is binary, or UTF-16 with no byte-order mark (`encoding: utf-16-le`).")
            file.seek(0)
            yield file

    def chunks(self, job: Job) -> Iterator[str]:
        with self.text() as file:
            while chunk := file.read(_CHUNK):
                job.check()
                yield chunk

    def part(self, offset: int, size: int, job: Job) -> dict[str, Any]:
        """`size` characters from `offset`, and where the next part starts."""
        with self.text() as file:
            left = offset
            while left and (skipped := len(file.read(min(left, _CHUNK)))):
                job.check()
                left -= skipped
            text = file.read(size + 1)
        if left:
            raise rejected(f"The offset is past the end: the file has {offset - left:,} characters.")
        return {"text": text[:size], "next_offset": offset + size if len(text) > size else None}

    @contextmanager
    def _opened(self, mode: str, **options: Any) -> Iterator[Any]:
        opener: Any = gzip.open if self.gzipped else open
        try:
            with opener(self.path, mode, **options) as file:
                yield file
        except UnicodeError:
            raise rejected(
                f"The file is not {self.encoding.removesuffix('-sig')} text. If it is text in another encoding, "
                "the target's `encoding` must name it, such as gbk or cp1252."
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise rejected(f"The gzip file is damaged or cut short: {error}") from None
