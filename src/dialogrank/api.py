"""The Python API: the whole analysis in this process, into Arrow tables, with no pipeline."""

import os
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.branches import Branch
from dialogrank.analyses.corpus import index_chunks
from dialogrank.analyses.registry import TABLES
from dialogrank.arrays.threads import map_in_threads
from dialogrank.data.chunk import CHUNK_WORDS, Chunk
from dialogrank.data.ipc import Tables, concat_named
from dialogrank.data.lanes import MAX_LANES, split_by_hash
from dialogrank.data.records import Reading, describe_reject, join_readings, with_revision
from dialogrank.errors import DialogrankError
from dialogrank.flags.file import read_rules
from dialogrank.flags.rule import Rule
from dialogrank.formats import reading as formats
from dialogrank.formats.options import ReadOptions
from dialogrank.masking.kinds import Mask
from dialogrank.salience.index import Index
from dialogrank.salience.settings import SalienceSettings
from dialogrank.sequencing.limit import estimate_words, gather_within_limit
from dialogrank.sequencing.sequencer import Sequencer, arrivals
from dialogrank.settings import Settings
from dialogrank.storage.inputs import list_inputs, without_copies
from dialogrank.storage.locations import open_file

Path: TypeAlias = str | os.PathLike[str]
NativeRows: TypeAlias = pa.Table | Sequence[Mapping[str, Any]]
Transcripts: TypeAlias = Path | Sequence[Path] | NativeRows | Reading
Rules: TypeAlias = Path | Sequence[Rule]
AnySettings: TypeAlias = Settings | SalienceSettings | None


def read_transcripts(source: Transcripts, options: ReadOptions | None = None, leave_out: Sequence[str] = ()) -> Reading:
    """Reads files, folders, globs or URLs in any format, or native rows: dicts, an Arrow table, a data frame.

    The result has `records` and `rejects`. The other functions call this themselves. `leave_out` names files to skip.
    """
    options = options or ReadOptions()
    if isinstance(source, Reading):
        return source
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, Sequence) and source and isinstance(source[0], str | os.PathLike):
        return join_readings(list(_read_files(map(os.fspath, source), options, leave_out)))  # type: ignore[arg-type]
    return formats.read_table(source if isinstance(source, Sequence) else pa.table(source), "conversation", options)


def build_index(
    source: Transcripts, settings: AnySettings = None, mask: Mask | None = None, skip: Sequence[str] | None = None
) -> Index:
    """Ranks the words of a corpus that fits in memory. For a larger one, run `dialogrank index` and `load_index`."""
    chosen = Settings.of(settings, mask=mask, skip=skip)
    return index_chunks(_whole_conversations(source, chosen)[0], chosen)


def analyze(
    source: Transcripts,
    index: Index | None = None,
    model: Path | None = None,
    settings: AnySettings = None,
    mask: Mask | None = None,
    metadata: Path | None = None,
    skip: Sequence[str] | None = None,
    rules: Rules | None = None,
) -> dict[str, pa.Table]:
    """Analyzes one conversation or many. Returns, by name, the tables that `dialogrank analyze` writes.

    With no `index`, the conversations are ranked against each other, and a few against the shipped background.
    """
    chosen = _settings(settings, model, mask, metadata, skip, rules)
    chunks, rejects = _whole_conversations(source, chosen)
    branches = Branch(chosen, index or index_chunks(chunks, chosen))
    return _all_tables(concat_named(map_in_threads(lambda chunk: branches.advance(chunk, {})[0], chunks)), rejects)


class Live:
    """Analyzes conversations while they happen. Feed each one's rows in order; all together they equal `analyze`'s."""

    def __init__(
        self,
        index: Index,
        model: Path | None = None,
        settings: AnySettings = None,
        mask: Mask | None = None,
        metadata: Path | None = None,
        skip: Sequence[str] | None = None,
        rules: Rules | None = None,
    ) -> None:
        chosen = _settings(settings, model, mask, metadata, skip, rules)
        self._reading, self._sequencer, self._branches = chosen.reading, Sequencer.of(chosen), Branch(chosen, index)
        self._order: Tables | None = None
        self._state: Tables = {}
        self._fed = 0

    def feed(self, rows: NativeRows) -> dict[str, pa.Table]:
        """Takes the next words or turns, of any conversations, and returns the rows that they finish.

        The row `{"conversation_id": ..., "ended": True}` closes a conversation.
        """
        reading = read_transcripts(rows, self._reading)
        records, rejects = (_renumbered(table, self._fed) for table in (reading.records, reading.rejects))
        self._fed += len(rows)
        return self._advance(Reading(records, rejects), watermark=0)

    def close(self) -> dict[str, pa.Table]:
        """Closes every open conversation, and returns their last rows."""
        return self._advance(Reading(), watermark=inf)

    def _advance(self, reading: Reading, watermark: float) -> dict[str, pa.Table]:
        step = self._sequencer.advance(self._order, arrivals(reading.records, 0.0), watermark)
        rows, self._state = self._branches.advance(step.chunk, self._state)
        self._order = step.state
        return _all_tables(rows, pa.concat_tables([self._sequencer.clean_rejects(reading.rejects), step.rejects]))


def _settings(
    settings: AnySettings,
    model: Path | None,
    mask: Mask | None,
    metadata: Path | None,
    skip: Sequence[str] | None,
    rules: Rules | None,
) -> Settings:
    rules = read_rules(rules) if isinstance(rules, str | os.PathLike) else rules
    return Settings.of(settings, model=_text(model), mask=mask, metadata=_text(metadata), skip=skip, rules=rules)


def _text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _read_files(patterns: Iterable[str], options: ReadOptions, leave_out: Sequence[str]) -> Iterable[Reading]:
    for file in without_copies(list_inputs(patterns, leave_out)):
        for piece in formats.plan(file.path, file.name, file.size, open_file, options):
            yield from (with_revision(reading, file.revision) for reading in formats.read(piece, open_file, options))


def _whole_conversations(source: Transcripts, settings: Settings) -> tuple[list[Chunk], pa.Table]:
    sequencer = Sequencer.of(settings)
    reading = read_transcripts(source, settings.reading, leave_out=list(filter(None, [settings.metadata])))
    records, too_long = gather_within_limit([reading.records])
    lanes = min(2 * estimate_words(records) // CHUNK_WORDS, MAX_LANES)
    shares = [share for _, share in split_by_hash(records, "conversation_id", lanes)] if lanes > 1 else [records]
    sequenced = map_in_threads(sequencer.finish, shares)
    unread = sequencer.clean_rejects(pa.concat_tables([reading.rejects, too_long]))
    chunks = [chunk for chunk, _ in sequenced if len(chunk)]
    rejects = pa.concat_tables([unread, *(misplaced for _, misplaced in sequenced)])
    if not chunks:
        cause = describe_reject(rejects.slice(0, 1).to_pylist()[0]) if len(rejects) else "it holds no words"
        raise DialogrankError(f"no input could be read: {cause}")
    return chunks, rejects


def _all_tables(rows: Tables, rejects: pa.Table) -> Tables:
    rows = rows | {"rejects": rejects}
    return {name: rows[name] if name in rows else schema.empty_table() for name, schema in TABLES.items()}


def _renumbered(table: pa.Table, rows_before: int) -> pa.Table:
    """A row's position is its identity, so positions go on from one feed to the next."""
    return table.set_column(
        table.schema.get_field_index("position"), "position", pc.add(table["position"], rows_before)
    )
