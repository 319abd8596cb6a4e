"""The stage that gives rows of `flags`, and the alerts of rules that ask for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.registry import TABLES
from dialogrank.analyses.seats import part_rows, seats_of
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import conform
from dialogrank.flags.deciding import Clock, Held, decide
from dialogrank.flags.matching import MATCH, NO_MATCHES, Matcher, Said
from dialogrank.flags.open_questions import WAITING, open_questions
from dialogrank.flags.rule import Rule
from dialogrank.flags.schema import FLAGS
from dialogrank.salience.alerts import alert_rows
from dialogrank.salience.keys import opens_run
from dialogrank.sentiment.stage import SURELY_AGENT
from dialogrank.speakers.roles import AGENT, CUSTOMER

MOST_IN_A_CALL = 3  # Speakers, as when a call is passed on.
_MOST_CUSTOMER_WORDS = 2000  # Half an hour of a call.
_HELD = pa.struct([("rule", pa.string()), ("purpose", pa.string()), *MATCH.remove(0)])


class FlagStage:
    """A flag comes with its utterance or question. One for something missing comes when its time has run out."""

    state_schema = pa.schema(
        {
            "start": pa.float64(),
            "crowded": pa.float64(),
            "by_turns": pa.bool_(),
            "speakers": seats_of(lead=pa.string()),
            "questions": WAITING,
            "held": pa.list_(_HELD),
        }
    )

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = [rule for rule in rules if rule.enabled]
        self._matcher = Matcher([r for r in rules if r.enabled or any(r.name == other.before for other in rules)])

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any]) -> tuple[Rows, pa.RecordBatch]:
        start, by_turns = (
            pc.coalesce(carried[name], ragged.first_valid(chunk.words.field(field), chunk.offsets))
            for name, field in (("start", "start"), ("by_turns", "opens_turn"))
        )
        joins = ragged.select(chunk.words.field("clock"), chunk.offsets, chunk.column("channel") >= MOST_IN_A_CALL)
        crowded = pc.coalesce(carried["crowded"], ragged.first_valid(joins.flatten(), ragged.offsets_of(joins)))
        began, crowded_at = (times.to_numpy(zero_copy_only=False) for times in (start, crowded))
        clock = Clock(began, _settled(chunk, by_turns, rows["unfinished"]), chunk.closed, crowded_at)
        made, state = self.flag(chunk, carried, rows, clock)
        return made, pa.record_batch([start, crowded, by_turns, *state], schema=self.state_schema)

    def flag(
        self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any], clock: Clock
    ) -> tuple[Rows, list[pa.Array]]:
        """Reads only the chunk's keys, so stored rows can be flagged too."""
        said, speakers, found = None, carried["speakers"], dict[str, pa.Table]()
        if moods := rows.get("moods"):
            table = rows["utterances"]
            said = Said(table, chunk.parts, moods.sentences, _sides(table, moods.agent_odds, chunk, clock))
            found, speakers = self._matcher.in_utterances(said, moods, speakers)
        waiting = carried["questions"]
        if "questions" in rows:
            people = conform(rows["speakers"], TABLES["speakers"])
            left, waiting = open_questions(rows["questions"], people, waiting, chunk.parts, clock.closed)
            for name, matches in self._matcher.in_questions(left, chunk.parts).items():
                found[name] = pa.concat_tables([found.get(name, NO_MATCHES), matches])

        held, flags, alerts = _unpacked(carried["held"]), [FLAGS.empty_table()], []
        for rule in self._rules:
            news = {name: found.get(name, NO_MATCHES) for name in (rule.name, rule.before) if name}
            own = held.setdefault(rule.name, {})
            if not (own or rule.is_required or len(news[rule.name])):
                continue
            raised, kept = decide(rule, news, said, own, clock)
            own |= kept
            flags.append(_flag_rows(chunk, rule, raised))
            if rule.alert and len(raised):
                firsts, own["alerted"] = _first_of_each(raised, own.get("alerted", NO_MATCHES))
                alerts.append(_alert_rows(chunk, rule, firsts))
        made = {"flags": pa.concat_tables(flags)} | ({"alerts": pa.concat_tables(alerts)} if alerts else {})
        return made, [speakers, waiting, carried["held"] if clock.closed.all() else _packed(held, len(chunk))]


def _sides(utterances: pa.Table, agent_odds: np.ndarray, chunk: Chunk, clock: Clock) -> pa.Array:
    """Whoever does not clearly talk like an agent is taken for a customer, unless this is a meeting or a lecture."""
    is_meeting = utterances["start"].to_numpy() >= clock.crowded[part_rows(utterances, chunk.parts)]
    is_meeting |= utterances["word_index"].to_numpy() >= _MOST_CUSTOMER_WORDS
    return pc.if_else(is_meeting, None, pc.if_else(agent_odds > SURELY_AGENT, AGENT, CUSTOMER))


def _settled(chunk: Chunk, by_turns: pa.Array, unfinished: pa.ListArray) -> np.ndarray:
    """No later turn starts before the latest one did. In a word table, no later word starts before the latest."""
    settled, is_turn_table = np.full(len(chunk), -np.inf), by_turns.fill_null(False).to_numpy(zero_copy_only=False)
    if not chunk.closed.all():
        marks = chunk.column("opens_turn") | ~is_turn_table[chunk.owners]
        np.maximum.at(settled, chunk.owners[marks], chunk.column("start")[marks])
        waiting = unfinished.flatten().field("start").to_numpy()
        np.minimum.at(settled, ragged.owners(ragged.offsets_of(unfinished)), waiting)
    return np.where(chunk.closed, chunk.parts["end"].to_numpy(zero_copy_only=False), settled)


def _flag_rows(chunk: Chunk, rule: Rule, raised: pa.Table) -> pa.Table:
    same = {"rule": pa.repeat(rule.name, len(raised)), "missing": pa.repeat(rule.is_required, len(raised))}
    return chunk.table(FLAGS, raised["row"].to_numpy(), **same, **{name: raised[name] for name in MATCH.names[1:]})


def _first_of_each(raised: pa.Table, alerted: pa.Table) -> tuple[pa.Table, pa.Table]:
    """A rule alerts once for each speaker. Gives the flags that do so now, and all that have."""
    both = pa.concat_tables([alerted, raised])
    who = (
        both["row"].to_numpy() << 32
        | pc.dictionary_encode(both["speaker"].combine_chunks(), "encode").indices.to_numpy()
    )
    order = np.argsort(who, kind="stable")
    firsts = order[opens_run(who[order])]
    return both.take(firsts[firsts >= len(alerted)]), both.take(firsts)


def _alert_rows(chunk: Chunk, rule: Rule, flags: pa.Table) -> pa.Table:
    columns = {name: flags[name].combine_chunks() for name in MATCH.names[1:]}
    columns |= {"term": pa.repeat(rule.name, len(flags)), "threshold": pa.nulls(len(flags), pa.float64())}
    return alert_rows(chunk, flags["row"].to_numpy(), hash_strings(columns["speaker"]), "rule", **columns)


def _unpacked(lists: pa.ListArray) -> dict[str, Held]:
    held: dict[str, Held] = {}
    if len(flat := lists.flatten()):
        table = pa.Table.from_struct_array(flat).append_column("row", [ragged.owners(ragged.offsets_of(lists))])
        kinds = list(zip(table["rule"].to_pylist(), table["purpose"].to_pylist(), strict=True))
        for rule, purpose in set(kinds):
            rows = table.filter([kind == (rule, purpose) for kind in kinds])
            held.setdefault(rule, {})[purpose] = conform(rows, MATCH)
    return held


def _packed(held: dict[str, Held], part_count: int) -> pa.ListArray:
    tables = [
        table.append_column("rule", pa.repeat(rule, len(table))).append_column("purpose", pa.repeat(why, len(table)))
        for rule, own in held.items()
        for why, table in own.items()
        if len(table)
    ]
    if not tables:
        return pa.nulls(part_count, pa.list_(_HELD))
    rows = pa.concat_tables(tables).sort_by("row")
    flat = rows.select(_HELD.names).to_struct_array().combine_chunks()
    return ragged.as_lists(ragged.offsets_for(rows["row"].to_numpy(), part_count), flat)
