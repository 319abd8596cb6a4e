"""Reads transcript files, or the rows of another source."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field

import apache_beam as beam

from dialogrank.data.records import Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import Piece, plan, read, read_table
from dialogrank.storage.inputs import InputFile, distinct_files, find_files
from dialogrank.transforms import coders  # noqa: F401
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.locations import is_url, match, open_file


def list_inputs(patterns: Sequence[str], leave_out: Sequence[str] = ()) -> list[InputFile]:
    """The files that paths, folders, globs and URLs name, less those in `leave_out`."""
    return distinct_files(
        patterns, lambda pattern: (_find_remote if is_url(pattern) else find_files)(pattern, leave_out)
    )


def _find_remote(pattern: str, leave_out: Sequence[str]) -> list[InputFile]:
    excluded = tuple(f"{path.rstrip('/')}/" for path in leave_out)
    return [
        InputFile(file.path, file.path, file.size_in_bytes, file.last_updated_in_seconds)
        for file in match(pattern) or match(f"{pattern.rstrip('/')}/**")
        if not f"{file.path}/".startswith(excluded) and "/." not in file.path
    ]


@dataclass
class ReadTranscripts(DataclassTransform):
    """Reads files of any supported format. Large tables are split between workers.

    Input: the pipeline. Output: `Reading`.
    """

    files: str | Sequence[InputFile]  # A file, folder, glob or URL, or what `list_inputs` found.
    options: ReadOptions = field(default_factory=ReadOptions)

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        files = list_inputs([self.files]) if isinstance(self.files, str) else self.files
        return (
            pipeline
            | "Files" >> beam.Create([(file.path, file.name, file.size) for file in files], reshuffle=False)
            | "Plan" >> beam.FlatMap(_plan, self.options)
            | "Spread" >> beam.GroupByKey()  # A `Reshuffle` takes longer to set up than a small job takes to run.
            | "Read" >> beam.FlatMap(_read, self.options)
        )


@dataclass
class ReadRows(DataclassTransform):
    """Reads native rows from a source of your own, such as a database.

    Input: dicts. Output: `Reading`. A collection has no order, so the rows need `start` or `seq`.
    """

    options: ReadOptions = field(default_factory=ReadOptions)

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        return rows | "Batch" >> beam.BatchElements(5_000, 50_000) | "Read" >> beam.Map(_read_rows, self.options)


def _read_rows(rows: list[dict], options: ReadOptions) -> Reading:
    return read_table(rows, "rows", options)


def _plan(file: tuple[str, str, int], options: ReadOptions) -> list[tuple[tuple[str, int], tuple]]:
    pieces = plan(*file, open_file, options)
    count("pieces_planned", len(pieces))
    return [((piece.path, piece.start), astuple(piece)) for piece in pieces]


def _read(keyed: tuple[tuple[str, int], Iterable[tuple]], options: ReadOptions) -> Iterator[Reading]:
    (piece,) = keyed[1]
    for reading in read(Piece(*piece), open_file, options):
        count("records_read", len(reading.records))
        count("files_skipped", reading.skipped_files)
        yield reading
    count("pieces_read", 1)
