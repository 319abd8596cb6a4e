"""Pieces of files, and their bytes and text, within the limits."""

import gzip
import io
import json
import traceback
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import jiter
import pyarrow as pa

from dialogrank.formats import limits
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Unreadable

OpenFile = Callable[[str], BinaryIO]

DAMAGED = "the file is damaged or cut short"
HEAD_BYTES = 256 << 10


@dataclass(frozen=True)
class Piece:
    """A file, or the stretch of a large table that one worker reads."""

    path: str
    name: str  # The path as users see it: the records' `source`, and the id of a conversation that has no other.
    size: int
    start: int = 0  # A row group of a Parquet file; otherwise a byte offset at the start of a row.
    stop: int | None = None  # None is the end of the file.
    first_position: int = 1  # The number of the row or line at `start`.


class File:
    """An open file, seen through gzip where that applies."""

    def __init__(self, piece: Piece, raw: BinaryIO, options: ReadOptions) -> None:
        self.piece, self.raw, self.options = piece, raw, options
        self.name = piece.name
        self.suffix = suffix_of(piece.path)
        self.compressed = raw.read(2) == b"\x1f\x8b"
        self._unzipped: _Unzipped | None = None
        self.head = self.stream().read(HEAD_BYTES)
        if not self.head:
            self.check_end()

    def stream(self, start: int = 0, stop: int | None = None) -> BinaryIO:
        self.raw.seek(start)
        self._unzipped = _Unzipped(self.raw) if self.compressed else None
        return io.BufferedReader(self._unzipped or _Stretch(self.raw, start, stop))

    @property
    def ended_early(self) -> bool:
        """Whether the last stream stopped at damage. What came before that can still be used."""
        return bool(self._unzipped and self._unzipped.damage)

    def check_end(self) -> None:
        if self._unzipped and self._unzipped.damage:
            raise Unreadable(f"{DAMAGED}: {self._unzipped.damage}")

    def whole(self) -> bytes:
        if len(self.head) < HEAD_BYTES:
            self.check_end()
            return self.head
        limit = limits.MAX_DOCUMENT_BYTES
        if self.piece.size > limit or len(data := self.stream().read(limit + 1)) > limit:
            raise Unreadable(
                f"the file is over {limit >> 20} MiB, the limit for its format; split it, "
                "or save it as Parquet, CSV or JSON Lines, which have no limit"
            )
        self.check_end()
        return data

    def seekable(self) -> BinaryIO:
        return io.BytesIO(self.whole()) if self.compressed else self.raw

    @cached_property
    def encoding(self) -> str | None:
        """None if the file is not text."""
        if self.options.encoding:
            return self.options.encoding
        if self.suffix in (".json", ".jsonl", ".ndjson"):
            return json.detect_encoding(self.head)
        return detect_encoding(self.head)

    def text_stream(self, start: int = 0, stop: int | None = None) -> io.TextIOWrapper:
        """Line ends become "\\n". A byte that does not decode becomes a lone surrogate, and costs only its record."""
        return io.TextIOWrapper(self.stream(start, stop), self.encoding, "surrogateescape")

    @cached_property
    def opening(self) -> str:
        """The text that the file starts with, to recognise its format by."""
        return self._decode(self.head, "replace")

    def text(self) -> str:
        return self._decode(self.whole(), "surrogateescape")

    def _decode(self, data: bytes, errors: str) -> str:
        return io.TextIOWrapper(io.BytesIO(data), self.encoding, errors).read().removeprefix("\ufeff")


@contextmanager
def opened(piece: Piece, open_file: OpenFile, options: ReadOptions) -> Iterator[File]:
    with open_file(piece.path) as raw:
        yield File(piece, raw, options)


def detect_encoding(data: bytes) -> str | None:
    """None if the bytes are not text."""
    import chardet

    # One stray byte would make chardet take UTF-8 for a code page, and garble every accent in the file.
    mended = data.decode(errors="ignore")
    if 10 * (len(data) - len(mended.encode())) <= len(mended.encode()) - len(mended) > 0:
        data = mended.encode()
    found = chardet.detect(data, max_bytes=HEAD_BYTES, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]  # The rest of a file may go beyond ASCII.


def decode_text(data: bytes) -> str:
    """A small file's text, without its byte-order mark. Raises UnicodeError if the bytes are not text."""
    if not (encoding := detect_encoding(data)):
        raise UnicodeError("it is not plain text")
    return data.decode(encoding)


def is_damage(error: Exception) -> bool:
    """Whether a file's bytes are at fault, and not the disk or the network that they came from."""
    if isinstance(error, OSError):
        # Arrow reports bad bytes as an OSError too, but raises it itself, and with no number.
        return not error.errno and "pyarrow" in traceback.extract_tb(error.__traceback__)[-1].filename
    return isinstance(error, pa.ArrowException | zipfile.BadZipFile | zlib.error | EOFError | UnicodeError)


def suffix_of(path: str) -> str:
    """Empty for names such as `call 2024.03.25` and `Dr. Lee`, whose point starts no extension."""
    suffix = PurePosixPath(path.lower().removesuffix(".gz")).suffix
    return "" if " " in suffix or suffix[1:].isdigit() else suffix


def parse_json(data: bytes) -> Any:
    """Takes the NaN that Python tools write. Raises ValueError, also for nesting deeper than 200."""
    return jiter.from_json(data.removeprefix(b"\xef\xbb\xbf"), cache_mode="keys")


class _Stretch(io.RawIOBase):
    def __init__(self, raw: BinaryIO, start: int, stop: int | None) -> None:
        self._raw = raw
        self._left = (1 << 62) if stop is None else stop - start

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._raw.read(min(len(buffer), self._left))
        self._left -= len(data)
        buffer[: len(data)] = data
        return len(data)


class _Unzipped(io.RawIOBase):
    def __init__(self, raw: BinaryIO) -> None:
        self._raw = raw
        self._gzip = gzip.GzipFile(fileobj=raw, mode="rb")
        self.damage: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = b"" if self.damage else self._gzip.read1(min(len(buffer), limits.MEBIBYTE))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.damage, data = error, b""
        if self._gzip.tell() > max(4 * limits.MEBIBYTE, limits.MAX_GZIP_RATIO * self._raw.tell()):
            raise Unreadable(f"the file unzips to over {limits.MAX_GZIP_RATIO} times its size; if it is real, unzip it")
        buffer[: len(data)] = data
        return len(data)
