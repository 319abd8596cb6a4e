"""The batch pass: counts a corpus and ranks its words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.branches import merge_rows
from dialogrank.data.chunk import Chunk
from dialogrank.data.lanes import split_by_hash
from dialogrank.data.records import TIMESTAMP
from dialogrank.salience import indexing
from dialogrank.salience.settings import SalienceSettings
from dialogrank.storage.index_store import CATALOGUE, MANIFEST, folder_of, read_catalogue, read_version, write_version
from dialogrank.storage.locations import Location
from dialogrank.storage.parquet import to_parquet, write_part
from dialogrank.storage.publishing import unique_name
from dialogrank.storage.removal import Removal
from dialogrank.storage.versions import INDEX_FOLDER_FORMAT
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.locations import locate
from dialogrank.transforms.updates import ShareOut

# Term totals under their shard's number; or the sample and catalogue, under `_WHOLE`.
Subtotal = tuple[int, NamedTables]

_WHOLE = -1
_DATED_COUNTS = indexing.COUNTS.append(pa.field("started_at", TIMESTAMP))
_MERGERS = {"totals": indexing.sum_totals, "sample": indexing.merge_samples, "catalogue": pa.concat_tables}


@dataclass(frozen=True)
class Draft:
    """The steps that write one version of an index: its base's totals, less what is removed, plus what is counted."""

    version: Location
    settings: SalienceSettings = field(default_factory=SalienceSettings)
    shards: int = 4  # A version has as many as its base.
    base: Location | None = None

    def add(self, chunk: Chunk) -> Iterator[Subtotal]:
        counts = indexing.count_terms(chunk)
        # Each part's first row, its word count, carries its date.
        dates = chunk.parts["started_at"]
        dated = pa.chunked_array([dates, pa.nulls(len(counts) - len(dates), dates.type)])
        catalogue = self._store(counts.append_column("started_at", dated))
        yield from self._by_shard(indexing.total_counts(counts))
        yield _WHOLE, NamedTables(sample=indexing.sample_conversations(chunk), catalogue=catalogue)
        count("words_counted", len(chunk.words))

    def affected(self, removal: Removal) -> list[str]:
        """The base's count files that hold conversations to remove."""
        if not self.base:
            return []
        catalogue = read_catalogue(self.base)
        return catalogue["file"].filter(removal.hits(catalogue)).unique().to_pylist()

    def subtract(self, file: str, removal: Removal) -> Iterator[Subtotal]:
        """Earlier versions still need the count file, so what remains of it is written anew."""
        if self.base and (split := removal.split(folder_of(self.base) / file)):
            kept, totals = split[0], indexing.total_counts(split[1])
            negated = [totals["term"], pc.negate(totals["count"]), pc.negate(totals["conversations"])]
            yield from self._by_shard(pa.table(negated, schema=indexing.TOTALS))
            if len(kept):
                yield _WHOLE, NamedTables(catalogue=self._store(kept))

    def blanks(self) -> list[Subtotal]:
        """Every shard is carried over from the base, also one with no news."""
        return [(shard, NamedTables(totals=indexing.TOTALS.empty_table())) for shard in range(self.shards)]

    def prune(self, subtotal: Subtotal) -> Subtotal:
        """Stores a shard's totals, and passes on those that could be ranked."""
        shard, tables = subtotal
        if shard == _WHOLE:
            return 0, tables
        file, totals = f"totals/{shard}.parquet", tables["totals"]
        if self.base and (self.base / file).exists():
            totals = indexing.sum_totals([(self.base / file).read_table(), totals])
        (self.version / file).write(to_parquet(totals))
        return 0, NamedTables(totals=indexing.prune_totals(totals))

    def rank(self, subtotals: tuple[int, Iterable[NamedTables]], removal: Removal) -> str:
        """Writes the ranks, the catalogue and the manifest. Returns the version's path."""
        gathered = merge_rows([*subtotals[1], self._inherited(removal)])
        sample = gathered.get("sample", indexing.SAMPLE.empty_table())
        index = indexing.build_index(gathered["totals"], sample, self.settings)
        catalogue = gathered.get("catalogue", _catalogue(_DATED_COUNTS.empty_table(), ""))
        write_version(index, self.version)
        (self.version / CATALOGUE).write(to_parquet(catalogue))
        manifest = {
            "format": INDEX_FOLDER_FORMAT,
            "version": index.version,
            "conversations": index.conversation_count,
            "words": index.word_count,
            "terms": int(np.count_nonzero(index.terms["count"].to_numpy())),
            "shards": self.shards,
            "counts": sorted(catalogue["file"].unique().to_pylist()),
        }
        (self.version / MANIFEST).write_json(manifest)
        return self.version.path

    def _inherited(self, removal: Removal) -> dict[str, pa.Table]:
        if not self.base:
            return {}
        catalogue = read_catalogue(self.base)
        rewritten = pc.is_in(catalogue["file"], catalogue["file"].filter(removal.hits(catalogue)).unique())
        return {
            "sample": removal.apply(read_version(self.base).sample),
            "catalogue": catalogue.filter(pc.invert(rewritten)),
        }

    def _store(self, counts: pa.Table) -> pa.Table:
        return _catalogue(counts, write_part(counts, folder_of(self.version), "counts"))

    def _by_shard(self, totals: pa.Table) -> Iterator[Subtotal]:
        return ((shard, NamedTables(totals=share)) for shard, share in split_by_hash(totals, "term", self.shards))


def _catalogue(counts: pa.Table, file: str) -> pa.Table:
    parts = counts.select(["conversation_id", "part", "started_at"]).filter(pc.equal(counts["term"], indexing.WHOLE))
    return parts.append_column("file", pa.repeat(file, len(parts)))


@dataclass
class BuildIndex(DataclassTransform):
    """Writes one version of an index, and the count files that it adds. A folder stands for a plain `Draft` in it.

    Input: `Chunk`, holding whole conversations. Output: the version's path, once it can be read. A draft with a base
    needs `removals`, which holds one `Removal`. Only each shard's most frequent terms reach one worker.
    """

    draft: Draft | str
    removals: beam.PCollection | None = None

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        draft, keyed = self.draft, beam.typehints.KV[int, NamedTables]
        if isinstance(draft, str):
            draft = Draft(locate(draft) / "versions" / unique_name())
        subtotals = chunks | "Count" >> beam.FlatMap(draft.add).with_output_types(keyed)
        removal = Removal()
        if self.removals is not None:
            removal = beam.pvalue.AsSingleton(self.removals)
            subtracted = self.removals | "Subtract" >> ShareOut(draft.affected, draft.subtract, keyed)
            blanks = self.removals | "Blanks" >> beam.FlatMap(lambda _: draft.blanks()).with_output_types(keyed)
            subtotals = (subtotals, subtracted, blanks) | "Tallies" >> beam.Flatten()
        return (
            subtotals
            | "Sum" >> beam.CombinePerKey(MergeSubtotals())
            | "Prune" >> beam.Map(draft.prune).with_output_types(keyed)
            | "Gather" >> beam.GroupByKey()
            | "Rank" >> beam.Map(draft.rank, removal)
        )


@beam.typehints.with_input_types(NamedTables)
@beam.typehints.with_output_types(NamedTables)
class MergeSubtotals(beam.CombineFn):
    """Adds up term totals, or merges samples. Tables pile up unmerged until they are twice the merged size."""

    def create_accumulator(self) -> NamedTables:
        return NamedTables()

    def add_input(self, merged: NamedTables, subtotal: NamedTables) -> NamedTables:
        merged = NamedTables(merge_rows([merged, subtotal]))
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
        return NamedTables({name: _MERGERS[name]([table]).combine_chunks() for name, table in merged.items()})

    def extract_output(self, merged: NamedTables) -> NamedTables:
        return self.compact(merged)

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return beam.coders.registry.get_coder(NamedTables)
