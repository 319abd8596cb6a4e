"""What happened in a meeting, and what was decided and promised across meetings."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import KEY
from dialogrank.encoder import shipped_encoder
from dialogrank.errors import DialogrankError
from dialogrank.highlights.schema import ACTION, DECISION, HIGHLIGHTS, KEY_POINT
from dialogrank.queries.counts import find_parts
from dialogrank.queries.flags import chosen_conversations
from dialogrank.queries.names import full_name, group_spellings, person_key
from dialogrank.queries.people import is_said_by, voices
from dialogrank.queries.questions import with_gists
from dialogrank.queries.slices import Slice
from dialogrank.questions.schema import UNANSWERED
from dialogrank.storage.output import Output
from dialogrank.themes.clustering import link

Row = dict[str, Any]

ITEMS = pa.schema(
    [*HIGHLIGHTS, ("date", pa.date32()), ("chapter", pa.string()), ("person", pa.string()), ("subject", pa.string())]
)
_WORTH_READING = 0.245  # The least score of a decision or an action. Scores are in hundredths.
_OPEN_QUESTIONS, _QUESTION_WORDS, _LIKELY_OPEN = 5, 6, 0.5
# A question that can stand alone opens as one. Those by which a chair runs a meeting want no answer.
_ASKS = r"^(wh|how|is |are |was|were|do|did|can|could|will|would|should|shall|ha[sv]|any)"
_PROCEDURE = r"^(can|may) i (just |also )?(thank|welcome|propose|remind|note)"
_PROCEDURE += r"|^(are|is) \w+ (happy|content)|\bany (other )?(questions|comments|objections)"
_SAME_SUBJECT, _CLUSTERED = 0.55, 2500  # The mean cosine at which titles are one subject; and how many are compared.
_IN_ORDER = [(name, "ascending") for name in ("conversation_id", "part", "start")]


def digest(output: Output, conversation_id: str, part: int | None = None) -> Row:
    """One conversation's speakers, chapters with their key points, decisions, actions and open questions.

    `conversation_id` may be any piece of the id that only one has. By default it is the last part.
    """
    _check(output)
    conversations = output.table("conversations", [*KEY.names, "started_at", "start", "end", "timed", "word_count"])
    parts = conversations.filter(pc.field("conversation_id") == _whole_id(conversations, conversation_id))
    parts = parts if part is None else parts.filter(pc.field("part") == part)
    if not len(parts):
        raise DialogrankError(f"{conversation_id} has no part {part}")
    facts = parts.sort_by("part").to_pylist()[-1]
    own = (pc.field("conversation_id") == facts["conversation_id"]) & (pc.field("part") == facts["part"])
    said = output.table("utterances", ["speaker", "word_count"], own)
    groups, names = group_spellings(said["speaker"].combine_chunks(), person_key)
    shares = np.bincount(groups, said["word_count"].to_numpy(), len(names)) / facts["word_count"]
    speakers = [{"speaker": names[at].as_py(), "word_share": shares[at]} for at in np.argsort(-shares, kind="stable")]
    items = _items(output, parts.filter(own), own).to_pylist()
    chapters = output.table("topics", filter=own).sort_by("start").drop_columns(KEY.names).to_pylist()
    starts = [chapter["start"] for chapter in chapters[1:]]
    for chapter in chapters:
        chapter |= {"title": _title(chapter), "key_points": []}
    others = {(item["speaker"], item["start"]) for item in items if item["kind"] != KEY_POINT}
    for item in items:
        if item["kind"] == KEY_POINT and (item["speaker"], item["start"]) not in others:
            chapters[np.searchsorted(starts, item["start"], "right")]["key_points"].append(item)
    return facts | {
        "speakers": [speaker for speaker in speakers if speaker["speaker"]],
        "chapters": chapters,
        "decisions": [item for item in items if item["kind"] == DECISION],
        "actions": [item for item in items if item["kind"] == ACTION],
        "open_questions": _open_questions(output.table("questions", filter=own)),
    }


def outcomes(output: Output, chosen: Slice | None = None, role: str | None = None) -> pa.Table:
    """The decisions and actions of many conversations, oldest first, as rows of `ITEMS`.

    `role` keeps the actions that a person owns and the decisions that they voiced, or all that a role said.
    """
    _check(output)
    items = _items(output, chosen_conversations(output, chosen or Slice()), None, pc.field("kind") != KEY_POINT)
    if role:
        is_theirs = np.array([person_key(name or "") == person_key(role) for name in items["person"].to_pylist()], bool)
        items = items.filter(is_theirs if is_theirs.any() else is_said_by(items, voices(output, role)))
    return items.sort_by([("date", "ascending"), *_IN_ORDER])


def _check(output: Output) -> None:
    if skipped := {"topics", "highlights"} & set(output.settings.skip):
        raise DialogrankError(f"{output.folder} has no highlights: it was analyzed with --skip {min(skipped)}")
    if not output.files("highlights") and output.run["format"] == 1:
        raise DialogrankError(f"{output.folder} is from release 0.1.0, which found no highlights; analyze it again")


def _whole_id(conversations: pa.Table, wanted: str) -> str:
    ids = pc.unique(conversations["conversation_id"])
    found = sorted(ids.filter(pc.match_substring(ids, wanted, ignore_case=True)).to_pylist())
    if wanted in found or len(found) == 1:
        return wanted if wanted in found else found[0]
    some = ", ".join(found[:8] or sorted(ids.to_pylist())[:8])
    raise DialogrankError(f"{len(found) or 'no'} conversations have {wanted!r} in their id; some ids are: {some}")


def _title(chapter: Row) -> str:
    return chapter["title"] or ", ".join(chapter["terms"][:3]) or "Untitled"


def _items(
    output: Output, conversations: pa.Table, own: pc.Expression | None, wanted: pc.Expression | None = None
) -> pa.Table:
    rows = output.table("highlights", filter=own if wanted is None else wanted)
    rows = rows.filter((pc.field("kind") == KEY_POINT) | (pc.field("score") >= _WORTH_READING))
    rows = rows.filter(find_parts(rows, conversations) >= 0).sort_by([*_IN_ORDER, ("kind", "ascending")])
    if not len(rows):
        return ITEMS.empty_table()
    parts, topics = find_parts(rows, conversations), output.table("topics", filter=own)
    # Complex numbers sort by their real part first.
    places = find_parts(topics, conversations) + 1j * topics["start"].to_numpy()
    order = np.argsort(places)
    within = np.searchsorted(places[order], parts + 1j * rows["start"].to_numpy(), "right") - 1
    within = order[np.maximum(within, np.searchsorted(places[order].real, parts))]
    titles = pa.array(map(_title, topics.select(["title", "terms"]).take(within).to_pylist()), pa.string())

    voiced = output.table("utterances", [*KEY.names, "speaker"], own).drop_null()
    voiced = voiced.group_by(KEY.names, use_threads=False).aggregate([("speaker", "distinct")])
    present = dict(zip(find_parts(voiced, conversations).tolist(), voiced["speaker_distinct"].to_pylist(), strict=True))
    people = pc.if_else(pc.equal(rows["kind"], ACTION), rows["owner"], rows["speaker"]).to_pylist()
    people = [name and full_name(name, present.get(part, [])) for name, part in zip(people, parts, strict=True)]
    groups, names = group_spellings(pa.array(people, pa.string()), person_key)
    dates = conversations["started_at"].take(parts).cast(pa.date32())
    return pa.table([*rows.columns, dates, titles, names.take(groups), _subjects(titles)], schema=ITEMS)


def _subjects(titles: pa.Array) -> pa.Array:
    """Titles that mean much the same all become the commonest of them."""
    groups, distinct = group_spellings(titles)
    vectors, labels = shipped_encoder().encode(distinct[:_CLUSTERED]), np.arange(len(distinct))
    for _, first, second in link(vectors @ vectors.T, _SAME_SUBJECT):
        labels[np.isin(labels, labels[[first, second]])] = labels[[first, second]].min()
    return distinct.take(labels[groups])


def _open_questions(questions: pa.Table) -> list[Row]:
    """The few likeliest, of those long enough to be understood alone."""
    rows = with_gists(questions.filter((pc.field("status") == UNANSWERED) & (pc.field("confidence") >= _LIKELY_OPEN)))
    rows = rows.filter(pc.greater_equal(pc.count_substring(rows["gist"], " "), _QUESTION_WORDS))
    if pc.any(pc.ends_with(questions["text"], "?")).as_py():
        rows = rows.filter(pc.ends_with(rows["text"], "?"))
    gists = rows["gist"].combine_chunks()
    rows = rows.filter(matches(gists, _ASKS) & ~matches(gists, _PROCEDURE))
    likeliest = rows.sort_by([("confidence", "descending"), ("start", "ascending")])[:_OPEN_QUESTIONS]
    return likeliest.sort_by("start").select(["speaker", "start", "text", "confidence"]).to_pylist()
