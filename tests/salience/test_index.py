import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dialogrank.analyses.corpus import index_chunks
from dialogrank.arrays.hashing import hash_strings
from dialogrank.errors import DialogrankError
from dialogrank.salience import indexing, sample
from dialogrank.salience.index import Index
from dialogrank.salience.indexing import build_index, count_terms, prune_totals, sum_totals, total_counts
from dialogrank.salience.movers import rank_movers
from dialogrank.salience.settings import SalienceSettings
from dialogrank.settings import Settings
from tests.helpers import chunk_of, random_rows
from tests.salience.talk import analyze, call, routine_calls

SETTINGS, RANKS_ONLY = SalienceSettings(), Settings(skip=("themes",))


def in_groups(rows, count):
    return [chunk_of([row for row in rows if int(row["conversation_id"][5:]) % count == n]) for n in range(count)]


def test_ranks_go_by_count_and_then_by_spelling():
    rows = routine_calls(40)
    counts = Counter(word.strip(",?") for row in rows for word in row["text"].lower().split())
    index = index_chunks([chunk_of(rows)])
    words = index.terms.filter(pc.field("rank").is_valid())
    assert list(zip(words["term"].to_pylist(), words["count"].to_pylist(), strict=True)) == sorted(
        counts.items(), key=lambda item: (-item[1], item[0])
    )
    assert words["rank"].to_pylist() == list(range(1, len(counts) + 1))
    assert (index.conversation_count, index.word_count) == (40, counts.total())


@pytest.mark.parametrize("shards", [1, 3])
def test_the_index_does_not_depend_on_how_the_work_was_split(shards, monkeypatch):
    for module, limit, value in (
        (indexing, "MAX_VOCABULARY", 40),
        (indexing, "MAX_PHRASE_CANDIDATES", 25),
        (sample, "MAX_WORDS", 2000),
        (sample, "MAX_WORDS_EACH", 150),
    ):
        monkeypatch.setattr(module, limit, value)
    rows = random_rows(1, conversations=40)
    whole, chunks = index_chunks([chunk_of(rows)], RANKS_ONLY), in_groups(rows, 4)[::-1]
    totals = sum_totals(total_counts(count_terms(chunk)) for chunk in chunks)
    shard_of = hash_strings(totals["term"].combine_chunks()) % np.uint64(shards)
    pruned = pa.concat_tables(prune_totals(totals.filter(shard_of == shard)) for shard in range(shards))
    samples = [sample.sample_conversations(chunk) for chunk in chunks]
    merged = sample.merge_samples([sample.merge_samples(samples[:3]), samples[3]])
    assert 10 < len(merged) < 40
    assert pc.count(whole.terms["rank"]).as_py() <= 40
    assert build_index(pruned, merged, SETTINGS).to_files() == whole.to_files()
    assert index_chunks(chunks).to_files() == index_chunks([chunk_of(rows)]).to_files()


def test_subtracting_conversations_equals_a_rebuild_without_them():
    kept, dropped = in_groups(random_rows(2, conversations=20), 2)
    gone = total_counts(count_terms(dropped))
    negated = pa.table([gone["term"], pc.negate(gone["count"]), pc.negate(gone["conversations"])], schema=gone.schema)
    totals = sum_totals([sum_totals([total_counts(count_terms(kept)), gone]), negated])
    assert (
        build_index(totals, sample.sample_conversations(kept), SETTINGS).version
        == index_chunks([kept], RANKS_ONLY).version
    )


def test_a_stored_index_gives_the_same_rows(index):
    loaded, rows = Index.from_files(index.to_files().__getitem__), call("new", "accident", 20)
    assert loaded.version == index.version
    assert analyze(rows, loaded) == analyze(rows, index)


def test_other_settings_are_calibrated_as_if_the_index_had_been_built_with_them(index):
    settings, rows = {"window": 20, "alert_rate": 0.3}, routine_calls(30, "other")
    rebuilt = index_chunks([chunk_of(routine_calls(300))], SalienceSettings(**settings))
    alerts = analyze(rows, Index.from_files(index.to_files().__getitem__), **settings)["alerts"]
    assert alerts
    assert alerts == analyze(rows, rebuilt, **settings)["alerts"]


def test_an_empty_index_ranks_against_the_background():
    empty = build_index(indexing.TOTALS.empty_table(), sample.SAMPLE.empty_table(), SETTINGS)
    assert len(analyze(call("new", "app"), Index.from_files(empty.to_files().__getitem__))["terms"]) == 10


def test_a_newer_or_damaged_index_is_refused(index):
    files = index.to_files()
    newer = json.dumps(json.loads(files["salience.json"]) | {"format": 99}).encode()
    with pytest.raises(DialogrankError, match="upgrade"):
        Index.from_files((files | {"salience.json": newer}).__getitem__)
    with pytest.raises(DialogrankError, match="damaged"):
        Index.from_files((files | {"terms.parquet": files["terms.parquet"][:99]}).__getitem__)


def test_a_new_subject_moves_most_between_versions(index):
    crashes = [row for number in range(6) for row in call(f"crash-{number}", "accident")]
    top = rank_movers(index, index_chunks([chunk_of(routine_calls(300) + crashes)])).to_pylist()[0]
    assert (top["change"], top["conversations"], top["other_rank"]) == ("new", 6, None)
    assert not len(rank_movers(index, index))
