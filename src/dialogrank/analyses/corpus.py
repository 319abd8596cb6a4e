"""The batch pass: what is learned from the whole corpus.

Every index is built by these steps, in memory or by a Beam job: `summarize` each chunk, `merge` the summaries in any
order, and `learn` from the result.
"""

from collections.abc import Sequence

import pyarrow as pa

from dialogrank.analyses.analysis import Learner
from dialogrank.analyses.registry import ANALYSES, chosen_analyses
from dialogrank.arrays.threads import map_in_threads
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Tables, concat_named, prefixed, unprefixed
from dialogrank.salience import indexing
from dialogrank.salience.aliases import alias_chunk
from dialogrank.salience.index import Index
from dialogrank.salience.sample import SAMPLE, merge_samples, sample_conversations
from dialogrank.salience.settings import SalienceSettings
from dialogrank.settings import Settings

_SAMPLE_OF = "sample/"  # In a summary, comes before the name of an analysis.
_SAMPLE = "sample"  # In `Index.learned`, an analysis's sample lies under this name, beside what it learned.


def summarize(chunk: Chunk, settings: Settings) -> tuple[Tables, pa.Table]:
    """The term `totals` and the samples of whole conversations; and each conversation's counts."""
    heard = alias_chunk(chunk, settings.salience.aliases)[0]
    counts = indexing.count_terms(heard)
    samples = {name: learner.sample(chunk, counts, settings) for name, learner in _learners(settings).items()}
    totals = indexing.total_counts(counts)
    return {"totals": totals, "sample": sample_conversations(heard), **prefixed(_SAMPLE_OF, samples)}, counts


def merge(summary: Tables) -> Tables:
    """Reduces summaries that were joined end to end to the size of one. Other tables stay as they are."""
    merged = dict(summary)
    for name, table in summary.items():
        if name == "totals":
            merged[name] = indexing.sum_totals([table])
        elif name == "sample":
            merged[name] = merge_samples([table])
        elif name.startswith(_SAMPLE_OF) and (learner := ANALYSES[name.removeprefix(_SAMPLE_OF)].learner):
            merged[name] = learner().trim(table)
    return merged


def learn(summary: Tables, settings: Settings, previous: Index | None = None) -> Index:
    """An index from a summary whose totals are merged. `previous` is the version that it updates."""
    index = indexing.build_index(summary["totals"], summary.get("sample", SAMPLE.empty_table()), settings.salience)
    learners, learned = _learners(settings), {}
    for name, sample in unprefixed(_SAMPLE_OF, summary).items():
        before = previous.learned.get(name, {}) if previous else {}
        if name in learners:
            trimmed = learners[name].trim(sample)
            found = learners[name].learn(sample if before else trimmed, index, before, settings)
            learned[name] = {_SAMPLE: trimmed, **found}
        else:  # It is skipped this time. What it learned may quote conversations that have gone since.
            learned[name] = {_SAMPLE: sample}
    index.learned = learned
    return index


def samples_in(index: Index) -> Tables:
    """The samples of the summary that an index was learned from."""
    learners = {name: tables[_SAMPLE] for name, tables in index.learned.items()}
    return {"sample": index.sample, **prefixed(_SAMPLE_OF, learners)}


def index_chunks(chunks: Sequence[Chunk], settings: Settings | SalienceSettings | None = None) -> Index:
    """The whole pass, over conversations that fit in memory."""
    chosen = Settings.of(settings)
    summary = concat_named(map_in_threads(lambda chunk: summarize(chunk, chosen)[0], chunks))
    return learn(merge(summary) if len(chunks) > 1 else summary, chosen)


def _learners(settings: Settings) -> dict[str, Learner]:
    return {analysis.name: analysis.learner() for analysis in chosen_analyses(settings) if analysis.learner}
