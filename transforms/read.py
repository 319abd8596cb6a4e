"""Reads transcript files, or the rows of another source."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field

import apache_beam as beam

from dialogrank.data.records import Reading, with_revision
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import Piece, plan, read, read_table
from dialogrank.storage.inputs import InputFile, list_inputs, without_copies
from dialogrank.storage.locations import open_file
from dialogrank.transforms import coders  # noqa: F401
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform


@dataclass
class ReadTranscripts(DataclassTransform):
    """Reads files of any supported format. Large tables are split between workers.

    Input: the pipeline. Output: `Reading`.
    """

    files: str | Sequence[InputFile]  # A file, folder, glob or URL, or what `list_inputs` found.
    options: ReadOptions = field(default_factory=ReadOptions)

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        files = without_copies(list_inputs([self.files])) if isinstance(self.files, str) else self.files
        return (
            pipeline
            | "Files"
            >> beam.Create([(file.path, file.name, file.size, file.revision) for file in files], reshuffle=False)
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


def _plan(file: tuple[str, str, int, int], options: ReadOptions) -> list[tuple[tuple[str, int], tuple]]:
    pieces = plan(*file[:3], open_file, options)
    count("pieces_planned", len(pieces))
    return [((piece.path, piece.start), (file[3], astuple(piece))) for piece in pieces]


def _read(keyed: tuple[tuple[str, int], Iterable[tuple]], options: ReadOptions) -> Iterator[Reading]:
    ((revision, piece),) = keyed[1]
    for reading in read(Piece(*piece), open_file, options):
        count("records_read", len(reading.records))
        count("files_skipped", reading.skipped_files)
        yield with_revision(reading, revision)
    count("pieces_read", 1)
