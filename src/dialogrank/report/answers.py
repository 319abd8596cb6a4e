"""Flags, measures, questions and highlights by conversation, so that the page can add them up under any filter."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import KEY
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.people import people
from dialogrank.queries.questions import asked, group_numbers
from dialogrank.queries.scorecard import RATE, SPEAKER_MEASURES, compared, measured
from dialogrank.queries.slices import Slice, column_of
from dialogrank.questions.schema import UNANSWERED
from dialogrank.report.listing import Listing
from dialogrank.report.packing import packed
from dialogrank.report.rows import plain, rows_of
from dialogrank.speakers.roles import AGENT, SIDES, sides_of
from dialogrank.storage.output import Output

MAX_QUOTED_FLAGS = 1000
MAX_QUESTIONS = 1000  # Groups, the commonest.
MAX_HIGHLIGHTS = 2000
MAX_QUOTE = 240  # Characters.
MAX_GROUPS, MAX_TESTED_COLUMNS = 300, 4
MEETING_WORDS = 1500
_DECIMALS = {"handle_time": 0, "response_time": 1, "talk_share": 2, "interruptions": 0, "silence": 0}
_DECIMALS |= {"open_questions": 0, "sentiment": 2, "sentiment_change": 2}


def answers(output: Output, listing: Listing, count: int, with_words: bool) -> dict[str, Any]:
    """For the first `count` conversations of the listing."""
    table, has_acts = listing.conversations.slice(0, count), "acts" not in output.settings.skip
    speakers = people(output, list(SPEAKER_MEASURES))
    speakers = speakers.filter(find_parts(speakers, table) >= 0)
    rows, sides = find_parts(speakers, table), find(speakers["side"], pa.array(SIDES))
    table = table.set_column(table.column_names.index("timed"), "timed", table["timed"].fill_null(False))
    measures = measured(table, speakers, rows, sides, None) if has_acts and len(speakers) else {}
    measures = {name: values for name, values in measures.items() if not np.isnan(values).all()}

    is_large = (table["speaker_count"].to_numpy() > 3) | (table["word_count"].to_numpy() >= MEETING_WORDS)
    is_stated = speakers["inferred_role"].is_null().to_numpy() & (sides >= 0)
    is_meeting = is_large & (np.bincount(rows[is_stated], minlength=count) == 0)
    flags, rates = _flags(listing.flagged, table, with_words)
    agents = _agents(speakers, rows, count)
    return {
        "is_meetings": bool(2 * is_meeting.sum() > count),
        "measures": {name: packed(values, _DECIMALS[name]) for name, values in measures.items()},
        "flags": flags,
        "agents": {"name": AGENT, "values": plain(agents.dictionary), "codes": packed(agents.indices.fill_null(-1))},
        "marks": _marks(table, agents.dictionary_decode(), measures | rates) if measures else [],
        "questions": _questions(output, table) if with_words else None,
        "highlights": _decisions_and_actions(output, table.slice(0, count * with_words)),
    }


def highlights_of(output: Output, keys: pa.Table) -> pa.Table:
    columns = ["kind", "speaker", "start", "text", "owner", "due", "context"]
    return rows_of(output, "highlights", columns, keys)


def _decisions_and_actions(output: Output, table: pa.Table) -> dict[str, Any]:
    """Those of the newest conversations."""
    found = highlights_of(output, table.select(KEY.names))
    found = found.filter(pc.not_equal(found["kind"], "key"))
    found = found.append_column("date", table["started_at"].take(found["row"]))
    found = found.append_column("id", table["conversation_id"].take(found["row"]))
    found = found.sort_by([("date", "descending"), ("id", "ascending"), ("start", "ascending")])
    kept = found.drop_columns(["date", "id"]).slice(0, MAX_HIGHLIGHTS)
    return {"is_whole": len(kept) == len(found), "rows": {name: plain(kept[name]) for name in kept.column_names}}


def _flags(flagged: pa.Table, table: pa.Table, with_words: bool) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Each conversation's need of attention, who has each rule's flag, and the strongest flag of the worst."""
    flagged = flagged.filter(find_parts(flagged, table) >= 0)
    rows, rules = find_parts(flagged, table), flagged["rules"].combine_chunks()
    owners, names = rows[ragged.owners(ragged.offsets_of(rules))], rules.flatten()
    has = {
        name: np.bincount(owners[pc.equal(names, name).to_numpy(zero_copy_only=False)], minlength=len(table))
        for name in sorted(pc.unique(names).to_pylist())
    }
    worst = flagged.slice(0, MAX_QUOTED_FLAGS * with_words)
    lists = {"time": "times", "speaker": "speakers", "quote": "quotes", "missing": "missing"}
    quoted = {name: pc.list_element(worst[column], 0) for name, column in lists.items()}
    quoted["quote"] = pc.utf8_slice_codeunits(quoted["quote"], 0, MAX_QUOTE)
    flags = {
        "need": packed(np.bincount(rows, flagged["need"], len(table)).astype(float), 2),
        "rules": [{"name": name, "has": packed(values)} for name, values in has.items()],
        "quoted": {"row": rows[: len(worst)].tolist()} | {name: plain(values) for name, values in quoted.items()},
    }
    return flags, {name + RATE: values.astype(float) for name, values in has.items()}


def _agents(speakers: pa.Table, rows: np.ndarray, count: int) -> pa.DictionaryArray:
    """Each conversation's first agent who goes by a name, not by a word such as "Agent"."""
    by_name = sides_of(pa.table({"role": speakers["speaker"], "speaker": speakers["speaker"]}))
    is_named = pc.and_(pc.equal(speakers["side"], AGENT), by_name.is_null())
    is_numbered = pc.match_substring_regex(speakers["speaker"], r"(?i)^(speaker|spk|channel)?\W?_?(\d+|\w)$")
    seats = np.flatnonzero(pc.and_not(is_named, is_numbered).fill_null(False))
    firsts = find(np.arange(count), rows[seats])
    return speakers["speaker"].take(seats).take(pa.array(firsts, mask=firsts < 0)).combine_chunks().dictionary_encode()


def _marks(table: pa.Table, agents: pa.Array, measures: dict[str, np.ndarray]) -> list[list[str]]:
    """Column, group, measure and "higher" or "lower", for each mark that `scorecard` would give."""
    names = sorted(pc.unique(table["metadata"].combine_chunks().keys).to_pylist(), key=lambda name: name != AGENT)
    columns = {AGENT: agents} | {name: column_of(table, name) for name in names[: 3 * MAX_TESTED_COLUMNS]}
    tested = [name for name, values in columns.items() if 1 < pc.count_distinct(values).as_py() <= MAX_GROUPS]
    themes, marks = find(table["theme_id"], pc.unique(table["theme_id"])), []
    for name in tested[:MAX_TESTED_COLUMNS]:
        marks.append([name, "", "", ""])  # Says that the column was tested.
        for row in compared("group", columns[name], measures, themes, np.zeros(len(table), bool)).to_pylist():
            marks += [[name, row["group"] or "", each, row[f"{each}_mark"]] for each in measures if row[f"{each}_mark"]]
    return marks


def _questions(output: Output, table: pa.Table) -> dict[str, Any] | None:
    """The commonest groups of `dialogrank questions`, and every time that one of them was asked."""
    if not output.files("questions") or {"acts", "questions"} & set(output.settings.skip):
        return None
    found = asked(output, Slice()).rows
    found = found.filter(find_parts(found, table) >= 0)
    if not len(found):
        return None
    groups, _, typical = group_numbers(output, found)
    common = np.argsort(-np.bincount(groups), kind="stable")[:MAX_QUESTIONS]
    best = np.lexsort([-typical, groups])
    texts = found["text"].take(best[np.searchsorted(groups[best], common)])
    places, rows = find(groups, common), find_parts(found, table)
    kept = np.lexsort([rows, places])[np.count_nonzero(places < 0) :]
    return {
        "texts": plain(pc.utf8_slice_codeunits(texts, 0, MAX_QUOTE)),
        "groups": packed(places[kept]),
        "rows": packed(rows[kept]),
        "is_open": packed(pc.equal(found["status"], UNANSWERED).to_numpy()[kept].astype(np.int64)),
    }
