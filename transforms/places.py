"""Files and folders at any URL that Beam's file systems open."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

import pyarrow as pa
from apache_beam.io.filesystem import CompressionTypes, FileMetadata
from apache_beam.io.filesystems import FileSystems

from dialogrank.places import Place


class RemotePlace(Place):
    """In an object store a file appears whole or not at all, but a move is a copy and a delete, and nothing locks."""

    def exists(self) -> bool:
        return FileSystems.exists(self.path)

    def files(self) -> list[str]:
        prefix = (self / "").path
        return sorted(file.path.removeprefix(prefix) for file in match(f"{prefix}**"))

    def open(self) -> BinaryIO:
        return FileSystems.open(self.path, compression_type=CompressionTypes.UNCOMPRESSED)

    def arrow_source(self) -> BinaryIO:
        return self.open()

    def write(self, data: bytes | pa.Buffer) -> None:
        with FileSystems.create(self.path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            file.write(bytes(data))

    def move_to(self, target: Place) -> None:
        FileSystems.rename([self.path], [target.path])

    def remove(self) -> None:
        paths = [self.path] if self.exists() else [(self / name).path for name in self.files()]
        if paths:
            FileSystems.delete(paths)

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        return nullcontext()


def match(pattern: str) -> list[FileMetadata]:
    return [file for file in FileSystems.match([pattern])[0].metadata_list if not file.path.endswith("/")]


def is_url(path: str) -> bool:
    return FileSystems.get_scheme(path) is not None


def place(path: str | os.PathLike[str]) -> Place:
    path = os.fspath(path)
    return RemotePlace(path) if is_url(path) else Place(os.path.abspath(path))


def open_file(path: str) -> BinaryIO:
    return place(path).open()
