"""Writes one version of an index, in steps that a Beam job can spread over its workers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses import corpus
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Tables, concat_named
from dialogrank.data.lanes import split_by_hash
from dialogrank.data.records import TIMESTAMP
from dialogrank.salience import indexing
from dialogrank.salience.schema import COUNTS
from dialogrank.settings import Settings
from dialogrank.storage.index_store import CATALOGUE, MANIFEST, folder_of, read_catalogue, read_version, write_version
from dialogrank.storage.locations import Location
from dialogrank.storage.parquet import to_parquet, write_part
from dialogrank.storage.removal import Removal
from dialogrank.storage.versions import INDEX_FOLDER_FORMAT

# Term totals under their shard's number; or the samples and the catalogue, under `_UNSHARDED`.
Subtotal = tuple[int, Tables]

_UNSHARDED = -1
_DATED_COUNTS = COUNTS.append(pa.field("started_at", TIMESTAMP))


@dataclass(frozen=True)
class Draft:
    """A version is its base's totals, less what is removed, plus what is counted.

    `add`, `subtract` and `blanks` give subtotals. Those of one key are merged and go to `prune`, and all that it gives
    goes to `finish`.
    """

    version: Location
    settings: Settings = field(default_factory=Settings)
    shards: int = 4  # A version has as many as its base.
    base: Location | None = None

    def add(self, chunk: Chunk) -> Iterator[Subtotal]:
        summary, counts = corpus.summarize(chunk, self.settings)
        # Each part's first row, its word count, carries its date.
        dates = chunk.parts["started_at"]
        dated = pa.chunked_array([dates, pa.nulls(len(counts) - len(dates), dates.type)])
        yield from self._by_shard(summary.pop("totals"))
        yield _UNSHARDED, summary | {"catalogue": self._store(counts.append_column("started_at", dated))}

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
                yield _UNSHARDED, {"catalogue": self._store(kept)}

    def blanks(self) -> list[Subtotal]:
        """Every shard is carried over from the base, also one with no news."""
        return [(shard, {"totals": indexing.TOTALS.empty_table()}) for shard in range(self.shards)]

    def prune(self, shard: int, tables: Tables) -> Tables:
        """Stores a shard's totals, and passes on those that could be ranked."""
        if shard == _UNSHARDED:
            return tables
        file, totals = f"totals/{shard}.parquet", tables["totals"]
        if self.base and (self.base / file).exists():
            totals = indexing.sum_totals([(self.base / file).read_table(), totals])
        (self.version / file).write(to_parquet(totals))
        return {"totals": indexing.prune_totals(totals)}

    def finish(self, pruned: Iterable[Tables], removal: Removal) -> None:
        """Writes the ranks, the catalogue and the manifest."""
        previous = read_version(self.base) if self.base else None
        samples = corpus.samples_in(previous) if previous else {}
        inherited = {name: removal.apply(sample) for name, sample in samples.items()}
        summary = concat_named([*pruned, inherited, {"catalogue": self._untouched_catalogue(removal)}])
        index, catalogue = corpus.learn(summary, self.settings, previous), summary["catalogue"]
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

    def write(self, subtotals: Iterable[Subtotal], removal: Removal) -> None:
        """Takes the steps that follow the subtotals, in this process."""
        by_key = defaultdict(list)
        for key, tables in [*subtotals, *self.blanks()]:
            by_key[key].append(tables)
        self.finish([self.prune(key, corpus.merge(concat_named(each))) for key, each in by_key.items()], removal)

    def _untouched_catalogue(self, removal: Removal) -> pa.Table:
        """The base's catalogue, less the count files that `subtract` writes anew."""
        if not self.base:
            return _catalogue(_DATED_COUNTS.empty_table(), "")
        return read_catalogue(self.base).filter(~pc.field("file").isin(pa.array(self.affected(removal), pa.string())))

    def _store(self, counts: pa.Table) -> pa.Table:
        return _catalogue(counts, write_part(counts, folder_of(self.version), "counts"))

    def _by_shard(self, totals: pa.Table) -> Iterator[Subtotal]:
        return ((shard, {"totals": share}) for shard, share in split_by_hash(totals, "term", self.shards))


def _catalogue(counts: pa.Table, file: str) -> pa.Table:
    parts = counts.select(["conversation_id", "part", "started_at"]).filter(pc.equal(counts["term"], indexing.WHOLE))
    return parts.append_column("file", pa.repeat(file, len(parts)))
