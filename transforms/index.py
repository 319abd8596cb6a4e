"""The batch pass: counts a corpus and ranks its words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam

from dialogrank.branches import merge_rows
from dialogrank.chunk import Chunk
from dialogrank.index_store import write_version
from dialogrank.salience import indexing
from dialogrank.salience.settings import SalienceSettings
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.lanes import split_by_hash
from dialogrank.transforms.places import place
from dialogrank.transforms.write import Receipt, write_tables

_MERGERS = {"totals": indexing.sum_totals, "sample": indexing.merge_samples}
_SAMPLE_KEY = -1
_RECEIPTS = "receipts"


@dataclass
class BuildIndex(beam.PTransform):
    """Writes the files of one version of an index into `folder`.

    Input: `Chunk`, holding whole conversations. Output: a pair, of the version's folder once it can be read, and of a
    `Receipt` for each file. Terms are summed in `shards`, and only each shard's most frequent reach one worker.
    """

    folder: str
    name: str
    settings: SalienceSettings = field(default_factory=SalienceSettings)
    shards: int = 4

    def __post_init__(self) -> None:
        super().__init__()

    def expand(self, chunks: beam.PCollection) -> Any:
        count_terms = beam.FlatMap(_count, self.folder, self.shards).with_outputs(_RECEIPTS, main="sums")
        prune = beam.FlatMap(_prune, self.folder, self.name).with_outputs(_RECEIPTS, main="tops")
        rank = beam.FlatMap(_rank, self.folder, self.name, self.settings).with_outputs(_RECEIPTS, main="version")
        counted = chunks | "Count" >> count_terms
        counted.sums.element_type = beam.typehints.KV[int, NamedTables]
        pruned = counted.sums | "Sum" >> beam.CombinePerKey(MergeTallies()) | "Prune" >> prune
        pruned.tops.element_type = beam.typehints.KV[int, NamedTables]
        ranked = pruned.tops | "Gather" >> beam.GroupByKey() | "Rank" >> rank
        ranked.version.element_type = str
        receipts = [step[_RECEIPTS] for step in (counted, pruned, ranked)]
        for collection in receipts:
            collection.element_type = beam.typehints.KV[str, int]
        return ranked.version, receipts | "Receipts" >> beam.Flatten()


@beam.typehints.with_input_types(NamedTables)
@beam.typehints.with_output_types(NamedTables)
class MergeTallies(beam.CombineFn):
    """Adds up term totals, or merges samples. Tables pile up unmerged until they are twice the merged size."""

    def create_accumulator(self) -> NamedTables:
        return NamedTables()

    def add_input(self, merged: NamedTables, tally: NamedTables) -> NamedTables:
        merged = NamedTables(merge_rows([merged, tally]))
        piled_up = any(table.nbytes > 2 * table.to_batches()[0].nbytes + (8 << 20) for table in merged.values())
        return self.compact(merged) if piled_up else merged

    def merge_accumulators(self, accumulators: Iterable[NamedTables]) -> NamedTables:
        merged = NamedTables()
        for accumulator in accumulators:
            merged = self.add_input(merged, accumulator)
        return merged

    def compact(self, merged: NamedTables) -> NamedTables:
        return NamedTables({name: _MERGERS[name]([table]).combine_chunks() for name, table in merged.items()})

    def extract_output(self, merged: NamedTables) -> NamedTables:
        return self.compact(merged)

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return beam.coders.registry.get_coder(NamedTables)


def _receipts(receipts: Iterable[Receipt]) -> Iterator[beam.pvalue.TaggedOutput]:
    return (beam.pvalue.TaggedOutput(_RECEIPTS, receipt) for receipt in receipts)


def _count(chunk: Chunk, folder: str, shards: int) -> Iterator[Any]:
    counts = indexing.count_terms(chunk)
    yield from _receipts(write_tables(NamedTables(counts=counts), folder))
    for shard, totals in split_by_hash(indexing.total_counts(counts), "term", shards):
        yield shard, NamedTables(totals=totals)
    yield _SAMPLE_KEY, NamedTables(sample=indexing.sample_conversations(chunk))
    count("words_counted", len(chunk.words))


def _prune(shard: tuple[int, NamedTables], folder: str, name: str) -> Iterator[Any]:
    tally = shard[1]
    if "totals" in tally:
        yield from _receipts(write_tables(NamedTables({f"versions/{name}/totals": tally["totals"]}), folder))
        tally = NamedTables(totals=indexing.prune_totals(tally["totals"]))
    yield 0, tally


def _rank(
    tallies: tuple[int, Iterable[NamedTables]], folder: str, name: str, settings: SalienceSettings
) -> Iterator[Any]:
    gathered = merge_rows(list(tallies[1]))
    index = indexing.build_index(gathered["totals"], gathered["sample"], settings)
    version = place(folder) / "versions" / name
    yield from _receipts((f"versions/{name}/{file}", 0) for file in write_version(index, version))
    yield version.path
