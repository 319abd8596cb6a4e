"""Zip archives, and Word files, which are zip archives too."""

import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from dialogrank.formats import limits
from dialogrank.formats.files import File, OpenFile, Piece
from dialogrank.formats.rejects import Unreadable

MAX_MEMBERS = 100_000
MAX_WORD_BYTES = 32 * limits.MEBIBYTE  # Of a Word file's XML, which takes some twenty times that in memory.


def members(file: File) -> Iterator[tuple[Piece, OpenFile]]:
    """Each file of an archive is a source of its own, named `archive#file`."""
    with _checked(file) as archive:

        def open_member(name: str) -> BinaryIO:
            try:
                return archive.open(name)  # type: ignore[return-value]
            except (RuntimeError, NotImplementedError) as error:  # It is encrypted, or packed by an unknown method.
                raise Unreadable(f"{error}; unpack the archive first") from None

        for member in archive.infolist():
            if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
                yield Piece(member.filename, f"{file.name}#{member.filename}", member.file_size), open_member


def word_text(file: File) -> str:
    import docx

    with _checked(file) as archive:
        if sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml")) > MAX_WORD_BYTES:
            raise Unreadable(f"its text unzips to over {MAX_WORD_BYTES >> 20} MiB; save it as plain text")
    try:
        blocks = list(docx.Document(file.seekable()).iter_inner_content())
    except (SyntaxError, RuntimeError, NotImplementedError) as error:
        raise Unreadable(f"not a Word file that can be read: {error}") from None
    lines = (
        [block.text] if hasattr(block, "text") else ["\t".join(cell.text for cell in row.cells) for row in block.rows]
        for block in blocks
    )
    return "\n\n".join("\n".join(each) for each in lines)


def _checked(file: File) -> zipfile.ZipFile:
    """`zipfile` reads no more of a member than its stated size, so the stated sizes are enough to refuse a bomb."""
    archive = zipfile.ZipFile(file.seekable())
    size = sum(member.file_size for member in archive.infolist())
    if len(archive.infolist()) > MAX_MEMBERS:
        raise Unreadable(f"the archive has over {MAX_MEMBERS:,} files; unpack it first")
    if size > max(4 * limits.MEBIBYTE, limits.MAX_GZIP_RATIO * file.piece.size):
        raise Unreadable(f"the file unzips to over {limits.MAX_GZIP_RATIO} times its size; if it is real, unzip it")
    return archive
