"""Large text files as blocks of whole lines, and where they may be cut between workers."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from dialogrank.formats import limits
from dialogrank.formats.files import File, Piece

LONG_ROW = f"the row is longer than {limits.MAX_ROW_BYTES >> 20} MiB"


def line_blocks(file: File) -> Iterator[tuple[int, pa.BinaryArray]]:
    """The first line's number, and the lines in UTF-8 with their ends. A line over the limit is cut just past it."""
    piece, number = file.piece, file.piece.first_position
    stream = file.text_stream(piece.start, piece.stop)
    block = min(limits.BLOCK_BYTES, 32 * piece.size + 4096)
    while text := stream.read(block):
        if not text.endswith("\n"):
            text += (rest := stream.readline(limits.MAX_ROW_BYTES + 1))
            while rest and not rest.endswith("\n"):
                rest = stream.readline(limits.MEBIBYTE)
            if not text.endswith("\n"):
                text = text[: text.rfind("\n") + 1] if file.ended_early else text + "\n"
        data = (text.removeprefix("\ufeff") if number == 1 else text).encode(errors="surrogateescape")
        offsets = np.concatenate([[0], np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1]).astype(np.int32)
        lines = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
        for first in range(0, len(lines), limits.BATCH_ROWS):
            yield number + first, lines[first : first + limits.BATCH_ROWS]
        number += len(lines)
    file.check_end()


def joined(lines: pa.BinaryArray) -> pa.Buffer:
    """The lines end to end, without a copy."""
    _, offsets, data = lines.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    return data[int(bounds[lines.offset]) : int(bounds[lines.offset + len(lines)])]


def is_utf8(lines: pa.BinaryArray) -> bool:
    try:
        codecs.decode(joined(lines))
    except UnicodeDecodeError:
        return False
    return True


def split_at_lines(file: File, starts_row: Callable[[int, bytes], bool]) -> list[Piece]:
    """Cuts the file every `PIECE_BYTES` or so, which takes one quick pass to count its lines.

    `starts_row` is given the number of quotes before a line and the bytes from there on.
    """
    if file.compressed or not file.encoding or codecs.lookup(file.encoding).name.startswith(("utf-16", "utf-32")):
        return [file.piece]
    stream = file.stream()
    pieces, offset, number, quotes = [file.piece], 0, 1, 0
    at_line_start = True
    while block := stream.read(min(limits.MEBIBYTE, limits.PIECE_BYTES)):
        block += stream.readline(limits.MAX_ROW_BYTES)
        if at_line_start and offset - pieces[-1].start >= limits.PIECE_BYTES and starts_row(quotes, block):
            pieces[-1:] = replace(pieces[-1], stop=offset), replace(file.piece, start=offset, first_position=number)
        data = np.frombuffer(block, np.uint8)
        number += int(np.count_nonzero(data == ord("\n")))
        if b"\r" in block:
            number += block.count(b"\r") - block.count(b"\r\n")
        quotes += int(np.count_nonzero(data == ord('"')))
        offset += len(block)
        at_line_start = block.endswith(b"\n")
    return pieces
