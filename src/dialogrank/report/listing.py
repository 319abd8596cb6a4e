"""Every conversation of an output, the most notable first, with what the page searches and filters them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import KEY
from dialogrank.data.names import find_conversation
from dialogrank.errors import DialogrankError
from dialogrank.flags.file import rules_in_force
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.flags import worst_first
from dialogrank.queries.people import voices
from dialogrank.queries.slices import Slice, plausible_dates
from dialogrank.report.packing import packed
from dialogrank.report.rows import plain, rows_of, scan, tenths
from dialogrank.salience.schema import CONVERSATIONS
from dialogrank.storage.output import Output

MAX_LISTED = 100_000
MANY = 20_000  # Beyond this many conversations, each is listed with half its tags.
TAGS = 10
MAX_FIELDS = 12
MAX_OPEN_TAGS = 5
LEADING_UNUSUAL = 60  # So many come before the flagged conversations, so that a large page holds some of each in full.


@dataclass(frozen=True)
class Listing:
    conversations: pa.Table  # `CONVERSATIONS`, with `alerts` and `is_open`. The first `asked` were asked for by name.
    asked: int
    flagged: pa.Table  # As `worst_first` gives them.
    scope: str  # The conditions that the conversations were chosen by, if any.

    @classmethod
    def read(cls, output: Output, conversation_ids: Sequence[str], chosen: Slice, role: str | None) -> "Listing":
        table = output.table("conversations")
        finished = len(table)
        if output.run.get("command") == "stream":
            table = pa.concat_tables([table, _still_open(output, table)], promote_options="permissive")
        alerted = rows_of(output, "alerts", [], table)["row"].to_numpy()
        alerts = np.bincount(alerted, minlength=len(table))
        table = table.append_column("alerts", pa.array(alerts))
        table = table.append_column("is_open", pa.array(np.arange(len(table)) >= finished))

        conditions = [str(chosen)] * bool(chosen.where or chosen.has_period) + [f"role={role}"] * bool(role)
        if scope := " ".join(conditions):
            is_heard = find_parts(table, voices(output, role)) >= 0 if role else True
            table = table.filter(chosen.sides(table)[0] & is_heard)
            if not len(table):
                raise DialogrankError(f"no conversation of {output.folder} is among: {scope}")
        flags = output.table("flags")
        flagged = worst_first(flags.filter(find_parts(flags, table) >= 0), table, rules_in_force(output.settings.rules))

        names = pa.array(
            [find_conversation(table["conversation_id"], name) or name for name in conversation_ids], pa.string()
        )
        if missing := names.filter(pc.invert(pc.is_in(names, table["conversation_id"]))).to_pylist():
            raise DialogrankError(
                f"{output.folder} has no conversation {missing[0]!r}" + f" among: {scope}" * bool(scope)
            )
        worst = find_parts(table, flagged)
        notability = {
            "asked": pc.is_in(table["conversation_id"], names),
            "unusual": _leading_unusual(table),
            "need": np.append(flagged["need"].to_numpy(), 0)[worst],
            "alerted": pc.greater(table["alerts"], 0),
            "open": table["is_open"],
            "novelty": table["novelty"],
        }
        order = pc.sort_indices(
            pa.table(notability | {name: table[name] for name in KEY.names}),
            [(name, "descending") for name in notability] + [(name, "ascending") for name in KEY.names],
        )
        return cls(table.take(order).combine_chunks(), pc.sum(notability["asked"], min_count=0).as_py(), flagged, scope)

    def __len__(self) -> int:
        """How many can be listed."""
        return min(len(self.conversations), max(MAX_LISTED, self.asked))

    def keys(self, count: int) -> pa.Table:
        return self.conversations.select(KEY.names).slice(0, count)

    def columns(self, output: Output, count: int, with_words: bool) -> dict[str, Any]:
        """The first `count` conversations, column by column."""
        table = self.conversations.slice(0, count)
        minutes = table["started_at"].cast(pa.int64()).to_numpy() // 60_000_000
        plausible = minutes[plausible_dates(table["started_at"])]
        flags = [table[name].fill_null(False).to_numpy() for name in ("is_unusual", "is_open", "timed")]
        return {
            "id": plain(table["conversation_id"]),
            **{name: packed(table[name]) for name in ("part", "word_count", "alerts", "speaker_count")},
            "novelty": packed(table["novelty"], 2),
            "state": packed(flags[0] + 2 * flags[1] + 4 * flags[2]),
            "duration": packed(tenths(pc.subtract(table["end"], table["start"])) // 10),
            "minute": packed(minutes),
            "period": [int(plausible.min()), int(plausible.max())] if len(plausible) else None,
            "fields": _fields(table["metadata"].combine_chunks()),
            "themes": _themes(table, with_words),
            **self._tags(output, table, with_words),
        }

    def _tags(self, output: Output, table: pa.Table, with_words: bool) -> dict[str, Any]:
        most = TAGS if len(table) <= MANY else TAGS // 2
        tags = rows_of(output, "terms", ["rank", "term"], table, lambda rows: pc.less_equal(rows["rank"], most))
        open_rows = np.flatnonzero(table["is_open"].to_numpy())
        if len(open_rows):
            tags = pa.concat_tables([tags, _tags_so_far(output, table.take(open_rows), open_rows).cast(tags.schema)])
        tags = tags if with_words else tags.slice(0, 0)
        rows = tags["row"].to_numpy()
        terms = tags["term"].combine_chunks().dictionary_encode()
        return {
            "terms": plain(terms.dictionary),
            "tags": packed(terms.indices.to_numpy()[np.lexsort([tags["rank"].to_numpy(), rows])]),
            "tag_count": packed(np.bincount(rows, minlength=len(table))),
        }


def _leading_unusual(table: pa.Table) -> np.ndarray:
    is_unusual = table["is_unusual"].fill_null(False).to_numpy()
    strangest = np.argsort(np.where(is_unusual, -table["novelty"].to_numpy(), np.inf))[:LEADING_UNUSUAL]
    return is_unusual & np.isin(np.arange(len(table)), strangest)


def _themes(table: pa.Table, with_words: bool) -> dict[str, Any]:
    """Like a field, with each theme's broad theme and its most typical reason."""
    themes = table["theme"].combine_chunks().dictionary_encode()
    codes = themes.indices.fill_null(-1).to_numpy()
    merit = table["theme_fit"].fill_null(0).to_numpy() + table["reason"].is_valid().to_numpy()
    order = np.lexsort([-merit, codes])
    typical = table.select(["broad_theme", "reason"]).take(
        order[np.searchsorted(codes[order], np.arange(len(themes.dictionary)))]
    )
    return {
        "name": "Theme",
        "values": plain(themes.dictionary),
        "codes": packed(codes),
        "broad": plain(typical["broad_theme"]),
        "reasons": plain(pc.utf8_slice_codeunits(typical["reason"], 0, 200 * with_words)),
    }


def _fields(metadata: pa.MapArray) -> list[dict[str, Any]]:
    """The commonest metadata keys, each with its distinct values and every conversation's (-1 where it has none)."""
    lists = metadata.cast(pa.list_(pa.struct({"key": pa.string(), "value": pa.string()})))
    owners = ragged.owners(ragged.offsets_of(lists))
    keys, values = lists.flatten().flatten()
    keys = keys.dictionary_encode()
    fields = []
    for key in np.argsort(-np.bincount(keys.indices.to_numpy()), kind="stable")[:MAX_FIELDS].tolist():
        entries = np.flatnonzero(keys.indices.to_numpy() == key)
        shortened = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(values.take(entries)), 0, 200)
        # As in `--where`, values that differ only in case are one.
        distinct = pc.if_else(pc.equal(shortened, ""), None, pc.utf8_lower(shortened)).dictionary_encode()
        codes = np.full(len(metadata), -1)
        codes[owners[entries]] = distinct.indices.fill_null(-1).to_numpy()
        shown = shortened.take(find(distinct.dictionary, pc.utf8_lower(shortened)))
        fields.append({"name": keys.dictionary[key].as_py(), "values": plain(shown), "codes": packed(codes)})
    return fields


def _still_open(output: Output, finished: pa.Table) -> pa.Table:
    """What the utterances tell of the conversations that a stream has not closed yet."""
    totals = [("word_count", "sum"), ("start", "min"), ("end", "max")]
    columns = [*KEY.names, *(name for name, _ in totals)]
    # A piece at a time: a stream's history can be far larger than what is open now.
    found = [CONVERSATIONS.empty_table().select(columns)]
    for piece in scan(output, "utterances", columns[len(KEY) :]):
        parts = piece.group_by(KEY.names).aggregate(totals)
        found.append(parts.rename_columns(columns).cast(found[0].schema))
    for piece in scan(output, "alerts", ["time"]):  # An alert can come before the first utterance is finished.
        found.append(pa.table([*piece.columns[:2], np.zeros(len(piece), np.int64), piece[2], piece[2]], columns))
    parts = pa.concat_tables(found).group_by(KEY.names).aggregate(totals).rename_columns(columns)
    return parts.filter(find_parts(parts, finished) < 0)


def _tags_so_far(output: Output, keys: pa.Table, rows: np.ndarray) -> pa.Table:
    """An open conversation has no tags yet, so the terms that scored most in its windows stand in."""
    scores = rows_of(output, "windows", ["term", "score"], keys).group_by(["row", "term"]).aggregate([("score", "sum")])
    scores = scores.sort_by([("row", "ascending"), ("score_sum", "descending"), ("term", "ascending")])
    owners = scores["row"].to_numpy()
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    return pa.table({"rank": ranks, "term": scores["term"], "row": rows[owners]}).filter(ranks <= MAX_OPEN_TAGS)
