"""Who needs attention: the flags of an output, those that other rules would raise, and the worst conversations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import CHUNK_WORDS, KEY, Chunk
from dialogrank.data.ipc import single_batch
from dialogrank.flags.file import rules_in_force
from dialogrank.flags.rule import Rule
from dialogrank.flags.schema import FLAGS
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.slices import SLICE_COLUMNS, Slice
from dialogrank.storage.output import Output

_REPEAT_WEIGHT = 0.25  # What each doubling of a rule's flags in one conversation adds to its best score.
_IN_ORDER = [(name, "ascending") for name in (*KEY.names, "time", "rule")]


def chosen_conversations(output: Output, chosen: Slice) -> pa.Table:
    conversations = output.table("conversations", [*SLICE_COLUMNS, "start", "end"])
    return conversations.filter(chosen.sides(conversations)[0]) if len(conversations) else conversations


def stored_flags(output: Output, conversations: pa.Table) -> pa.Table:
    """Conversations that were analyzed without flags, as by release 0.1.0, are flagged now."""
    is_flagged = np.zeros(len(conversations), bool)
    if "flags" not in output.settings.skip:
        rows = find_parts(output.table("utterances", KEY.names, pc.field("sentiment").is_valid()), conversations)
        is_flagged[rows[rows >= 0]] = True
    stored = output.table("flags")
    stored = stored.filter(find_parts(stored, conversations.filter(is_flagged)) >= 0)
    rest = apply_rules(output, conversations.filter(~is_flagged), rules_in_force(output.settings.rules))
    return pa.concat_tables([stored, rest]).sort_by(_IN_ORDER)


def apply_rules(output: Output, conversations: pa.Table, rules: Sequence[Rule]) -> pa.Table:
    """The flags that `analyze` would have raised with these rules, from the stored utterances and questions."""
    if not len(conversations):
        return FLAGS.empty_table()
    from dialogrank.analyses.seats import Seats
    from dialogrank.arrays.threads import map_in_threads
    from dialogrank.flags.deciding import Clock
    from dialogrank.flags.stage import MOST_IN_A_CALL, FlagStage
    from dialogrank.salience.keys import order_within
    from dialogrank.sentiment.stage import SentimentStage

    named = {rule.name for rule in rules}
    others = [replace(rule, enabled=False) for rule in rules_in_force() if rule.name not in named]
    flagging, reading = FlagStage([*others, *(replace(rule, alert=False) for rule in rules)]), SentimentStage()
    said, tables = output.table("utterances"), {name: output.table(name) for name in ("questions", "speakers")}
    rows = find_parts(said, conversations)
    beside = {name: (table, find_parts(table, conversations)) for name, table in tables.items()}
    order = np.lexsort((said["word_index"].to_numpy(), rows))[np.count_nonzero(rows < 0) :]
    said, offsets = said.take(order), ragged.offsets_for(rows[order], len(conversations))
    batches = ragged.offsets_from(said["word_count"].to_numpy())[offsets[:-1]] // CHUNK_WORDS
    bounds = np.append(np.unique(batches, return_index=True)[1], len(conversations))

    firsts, crowded = said.filter(pc.field("word_index") == 0), np.full(len(conversations), np.nan)
    joined, joined_at = find_parts(firsts, conversations), firsts["start"].to_numpy()
    by_time, ranks = order_within(joined, joined_at)
    crowded[joined[by_time[ranks == MOST_IN_A_CALL + 1]]] = joined_at[by_time[ranks == MOST_IN_A_CALL + 1]]

    def flag(span: tuple[int, int]) -> pa.Table:
        first, stop = span
        parts, utterances = single_batch(conversations[first:stop]), said[offsets[first] : offsets[stop]]
        blank = pa.record_batch(
            [pa.nulls(len(parts), kind) for kind in flagging.state_schema.types], flagging.state_schema
        )
        given = {name: table.filter((owners >= first) & (owners < stop)) for name, (table, owners) in beside.items()}
        given["utterances"] = utterances
        if len(utterances):
            seats = Seats(parts, pa.nulls(len(parts), reading.state_schema.types[0]), utterances)
            given["moods"] = reading.read(seats, utterances)[0]
        clock = Clock(
            parts["start"].to_numpy(), parts["end"].to_numpy(), np.ones(len(parts), bool), crowded[first:stop]
        )
        return flagging.flag(Chunk(parts), blank, given, clock)[0]["flags"]

    return pa.concat_tables(map_in_threads(flag, list(pairwise(bounds)))).sort_by(_IN_ORDER)


def worst_first(flags: pa.Table, conversations: pa.Table, rules: Sequence[Rule]) -> pa.Table:
    """A row for each flagged conversation, with each rule's strongest flag. `need` adds up their weighted scores."""
    flags = flags.append_column("row", [find_parts(flags, conversations)]).sort_by([("score", "descending")])
    quoted = ["time", "speaker", "quote", "score", "missing"]
    best = flags.group_by(["row", "rule"], use_threads=False).aggregate(
        [([], "count_all"), *((name, "first", pc.ScalarAggregateOptions(skip_nulls=False)) for name in quoted)]
    )
    weights = np.array([*(rule.weight for rule in rules), 1])[find(best["rule"], pa.array([r.name for r in rules]))]
    need = weights * (best["score_first"].to_numpy() + _REPEAT_WEIGHT * np.log2(best["count_all"].to_numpy()))
    best = best.append_column("need", [need]).sort_by([("row", "ascending"), ("need", "descending")])
    rows, firsts = np.unique(best["row"].to_numpy(), return_index=True)
    table = conversations.select([*KEY.names, "started_at", "theme"]).take(rows)
    table = table.append_column("need", [np.bincount(best["row"], best["need"])[rows].round(2)])
    lists = {"rules": "rule", "counts": "count_all", "missing": "missing_first"}
    for name, column in (lists | {f"{name}s": f"{name}_first" for name in quoted[:3]}).items():
        table = table.append_column(name, ragged.as_lists(np.append(firsts, len(best)), best[column].combine_chunks()))
    return table.sort_by([("need", "descending"), *_IN_ORDER[:2]])
