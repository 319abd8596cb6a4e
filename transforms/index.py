"""The batch pass as a Beam transform."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import apache_beam as beam

from dialogrank.analyses import corpus
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import concat_named
from dialogrank.storage.index_draft import Draft, Subtotal
from dialogrank.storage.locations import locate
from dialogrank.storage.publishing import unique_name
from dialogrank.storage.removal import Removal
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.share_out import ShareOut

_Keyed = tuple[int, NamedTables]


@dataclass
class BuildIndex(DataclassTransform):
    """Writes one version of an index, and the count files that it adds. A folder stands for a plain `Draft` in it.

    Input: `Chunk`, holding whole conversations. Output: the version's path, once it can be read. A draft with a base
    needs `removals`, which holds one `Removal`. Only each shard's most frequent terms reach one worker.
    """

    draft: Draft | str
    removals: beam.PCollection | None = None

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        draft = Draft(locate(self.draft) / "versions" / unique_name()) if isinstance(self.draft, str) else self.draft
        subtotals = chunks | "Count" >> beam.FlatMap(_add, draft)
        removal = Removal()
        if self.removals is not None:
            removal = beam.pvalue.AsSingleton(self.removals)
            subtracted = self.removals | "Subtract" >> ShareOut(draft.affected, partial(_subtract, draft), _Keyed)
            blanks = self.removals | "Blanks" >> beam.FlatMap(_blanks, draft)
            subtotals = (subtotals, subtracted, blanks) | "Tallies" >> beam.Flatten()
        return (
            subtotals
            | "Sum" >> beam.CombinePerKey(_MergeFn())
            | "Prune" >> beam.Map(_prune, draft)
            | "Gather" >> beam.GroupByKey()
            | "Rank" >> beam.Map(_finish, draft, removal)
        )


def _with_coder(subtotals: Iterable[Subtotal]) -> list[_Keyed]:
    return [(key, NamedTables(tables)) for key, tables in subtotals]


def _add(chunk: Chunk, draft: Draft) -> Iterator[_Keyed]:
    yield from _with_coder(draft.add(chunk))
    count("words_counted", len(chunk.words))


def _subtract(draft: Draft, file: str, removal: Removal) -> list[_Keyed]:
    return _with_coder(draft.subtract(file, removal))


def _blanks(_: object, draft: Draft) -> list[_Keyed]:
    return _with_coder(draft.blanks())


def _prune(subtotal: _Keyed, draft: Draft) -> _Keyed:
    return 0, NamedTables(draft.prune(*subtotal))


def _finish(gathered: tuple[int, Iterable[NamedTables]], draft: Draft, removal: Removal) -> str:
    draft.finish(gathered[1], removal)
    return draft.version.path


@beam.typehints.with_input_types(NamedTables)
@beam.typehints.with_output_types(NamedTables)
class _MergeFn(beam.CombineFn):
    """Adds up term totals, or merges samples. Tables pile up unmerged until they are twice the merged size."""

    def create_accumulator(self) -> NamedTables:
        return NamedTables()

    def add_input(self, merged: NamedTables, subtotal: NamedTables) -> NamedTables:
        merged = NamedTables(concat_named([merged, subtotal]))
        piled_up = any(
            len(table) and table.nbytes > 2 * table.to_batches()[0].nbytes + (8 << 20) for table in merged.values()
        )
        return self.compact(merged) if piled_up else merged

    def merge_accumulators(self, accumulators: Iterable[NamedTables]) -> NamedTables:
        merged = NamedTables()
        for accumulator in accumulators:
            merged = self.add_input(merged, accumulator)
        return merged

    def compact(self, merged: NamedTables) -> NamedTables:
        return NamedTables({name: table.combine_chunks() for name, table in corpus.merge(merged).items()})

    def extract_output(self, merged: NamedTables) -> NamedTables:
        return self.compact(merged)

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return beam.coders.registry.get_coder(NamedTables)
