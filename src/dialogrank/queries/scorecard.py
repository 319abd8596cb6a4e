"""How agents, teams or queues compare."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.errors import DialogrankError
from dialogrank.flags.file import rules_in_force
from dialogrank.flags.rule import Rule
from dialogrank.formats.cleaning import metadata_key
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.differences import expected, intervals, marks
from dialogrank.queries.flags import apply_rules, chosen_conversations, stored_flags
from dialogrank.queries.names import group_spellings, label_key, person_key
from dialogrank.queries.people import is_said_by, people, voices
from dialogrank.queries.slices import Slice, column_of
from dialogrank.speakers.roles import AGENT, CUSTOMER, SIDES
from dialogrank.storage.output import Output

_OF_PEOPLE = "speaker|agent|person|host|owner|manager"  # In the name of a column.
RATE = "_rate"  # Ends the name of a rule's measure: the share of conversations with a flag.
_OWN = {"response_time": "response_time", "talk_share": "talk_share", "interruptions": "interruptions_made"}
_THEIRS = {"open_questions": "unanswered_questions", "sentiment": "sentiment", "sentiment_change": "sentiment_change"}
SPEAKER_MEASURES = (*_OWN.values(), *_THEIRS.values(), "silence", "word_share")  # What `measured` reads.
_SUMMED = ("talk_share", "interruptions_made", "unanswered_questions", "silence")
_SIGNED = ("sentiment", "sentiment_change")


@dataclass(frozen=True)
class Scorecard:
    # A row for each group: its name, `conversations`, `inferred_roles`, and for each measure its mean, then `_low`,
    # `_high`, `_expected` for its mix of themes, and `_mark`, which is "higher", "lower" or null.
    table: pa.Table
    measures: list[str]
    conversations: int
    inferred: int  # The conversations in which the agent was inferred.


def scorecard(
    output: Output,
    by: str,
    chosen: Slice,
    role: str | None = None,
    rules: Sequence[Rule] = (),
) -> Scorecard:
    """`by` is a metadata column, `theme` or `speaker`. With no column `agent`, that means the agents' own names."""
    if "acts" in output.settings.skip:
        raise DialogrankError(f"{output.folder} has no speaker measures: it was analyzed with --skip acts")
    conversations = chosen_conversations(output, chosen)
    speakers = people(output, list(SPEAKER_MEASURES))
    if role:
        conversations = conversations.filter(find_parts(conversations, voices(output, role)) >= 0)
    if not len(conversations):
        raise DialogrankError(f"no conversation of {output.folder} is among: {chosen}")
    speakers = speakers.filter(find_parts(speakers, conversations) >= 0)
    parts, sides = find_parts(speakers, conversations), find(speakers["side"], pa.array(SIDES))
    by, columns = metadata_key(by), pc.unique(conversations["metadata"].combine_chunks().keys).to_pylist()
    if by == "speaker" or (by == AGENT and by not in columns):
        is_compared = is_said_by(speakers, voices(output, role)) if role else np.ones(len(speakers), bool)
        seats = np.flatnonzero(is_compared & ((sides == SIDES.index(AGENT)) | (by == "speaker")))
        if not len(seats):
            raise DialogrankError("no column is called agent, and no speaker is known to be one; try --by speaker")
        rows, names = parts[seats], speakers["speaker"].take(seats)
    else:
        seats, rows, names = None, np.arange(len(conversations)), column_of(conversations, by)

    values = measured(conversations, speakers, parts, sides, seats)
    flags = stored_flags(output, conversations)
    flags = flags.filter(find(flags["rule"], pa.array([rule.name for rule in rules], pa.string())) < 0)
    flags = pa.concat_tables([flags, apply_rules(output, conversations, rules)]) if rules else flags
    for rule in (rule for rule in rules_in_force([*output.settings.rules, *rules]) if rule.enabled):
        raised = flags.filter(pc.equal(flags["rule"], rule.name))
        has_flag = find_parts(conversations, raised)[rows] >= 0
        if seats is not None:  # An agent answers for the whole conversation, and anyone else for their own words.
            has_flag &= (sides[seats] == SIDES.index(AGENT)) | is_said_by(speakers.take(seats), raised)
        values[rule.name + RATE] = has_flag.astype(float)

    is_inferred = np.bincount(parts, speakers["inferred_role"].is_valid().to_numpy(), len(conversations)) > 0
    themes = find(conversations["theme_id"], pc.unique(conversations["theme_id"]))[rows]
    values = {name: column for name, column in values.items() if not np.isnan(column).all()}
    table = compared(by, names, values, themes, is_inferred[rows])
    return Scorecard(table, list(values), len(conversations), int(is_inferred.sum()))


def measured(
    conversations: pa.Table, speakers: pa.Table, parts: np.ndarray, sides: np.ndarray, seats: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each measure for each conversation, or for each of the speakers in `seats`. NaN where it is unknown."""
    count, is_agent = len(conversations), sides == SIDES.index(AGENT)
    columns = {
        name: speakers[name].cast(pa.float64()).to_numpy() for name in (*_OWN.values(), *_THEIRS.values(), "silence")
    }
    columns["talk_share"] = pc.coalesce(speakers["talk_share"], speakers["word_share"]).to_numpy()
    has_agent = np.bincount(parts, is_agent, count)[parts] > 0

    def over(column: str, who: np.ndarray) -> np.ndarray:
        who = who & ~np.isnan(columns[column])
        sizes, sums = np.bincount(parts[who], minlength=count), np.bincount(parts[who], columns[column][who], count)
        return np.where(sizes > 0, sums / (1 if column in _SUMMED else np.maximum(sizes, 1)), np.nan)

    # With no sides, as in a meeting, a conversation's figures are over everyone.
    has_sides = has_agent | (np.bincount(parts, sides == SIDES.index(CUSTOMER), count)[parts] > 0)
    has_times = conversations["timed"].to_numpy() | ~np.isnan(over("response_time", np.ones(len(parts), bool)))
    found = {"handle_time": np.where(has_times, pc.subtract(conversations["end"], conversations["start"]), np.nan)}
    found |= {name: over(column, is_agent | (~has_sides & (name != "talk_share"))) for name, column in _OWN.items()}
    found["silence"] = over("silence", np.ones(len(parts), bool))
    found |= {name: over(column, ~is_agent) for name, column in _THEIRS.items()}
    if seats is None:
        return found
    found = {name: column[parts[seats]] for name, column in found.items()}
    found |= {name: columns[column][seats] for name, column in _OWN.items()}
    return found | {name: np.where(is_agent[seats], found[name], columns[own][seats]) for name, own in _THEIRS.items()}


def compared(
    by: str, names: pa.Array, values: dict[str, np.ndarray], themes: np.ndarray, is_inferred: np.ndarray
) -> pa.Table:
    groups, shown = group_spellings(names, person_key if re.search(_OF_PEOPLE, by.lower()) else label_key)
    count = len(shown)
    columns = {by: shown, "conversations": np.bincount(groups)}
    columns["inferred_roles"] = np.bincount(groups[is_inferred], minlength=count)
    for name, column in values.items():
        known = column[(is_known := ~np.isnan(column))], groups[is_known], themes[is_known]
        means, lows, highs = intervals(*known[:2], count, name.endswith(RATE))
        usual, found = np.where(np.isnan(means), np.nan, expected(*known, count)), marks(*known, count, len(values))
        lows = np.maximum(lows, -2 if name in _SIGNED else 0)
        for suffix, figures in {"": means, "_low": lows, "_high": highs, "_expected": usual}.items():
            columns[name + suffix] = pa.array(figures.round(4) + 0.0, from_pandas=True)
        # The test goes by ranks, and the table shows means. A mark must agree with both.
        is_marked = (found != 0) & (found == np.sign(means - usual))
        columns[f"{name}_mark"] = pa.array(["lower", "higher"]).take(pa.array((found > 0) + 0, mask=~is_marked))
    return pa.table(columns).sort_by([("conversations", "descending"), (by, "ascending")])
