"""A search's results: the best places, or how many conversations touch on the subject in each period."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import KEY
from dialogrank.data.names import find_conversation
from dialogrank.data.records import TIMESTAMP
from dialogrank.encoder import Encoder, load_encoder, shipped_encoder
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.index import aliases_in_force, index_terms, index_themes
from dialogrank.queries.people import is_said_by, voices
from dialogrank.queries.search.passages import CLOSE_LOOK_BYTES, SCANNED_USES, WHOLE_WORDS, Scan, gather
from dialogrank.queries.search.query import Query
from dialogrank.queries.search.scoring import Scores, score
from dialogrank.queries.slices import WEEK, Slice, periods_of, plausible_dates
from dialogrank.queries.spoken import is_one_of
from dialogrank.queries.themes import themed_conversations
from dialogrank.storage.output import Output
from dialogrank.themes.stored import about_themes, settings_in_force

PLACES = pa.schema(
    [
        ("rank", pa.int32()),
        *KEY,
        ("speaker", pa.string()),
        ("start", pa.float64()),
        ("end", pa.float64()),
        ("quote", pa.string()),
        ("score", pa.float64()),
        ("started_at", TIMESTAMP),  # Of the conversation, like `timed`. Null while that is open.
        ("timed", pa.bool_()),
    ]
)
COURSE = pa.schema({"period": pa.date32(), "conversations": pa.int64(), "all_conversations": pa.int64()})
NEARBY, NEARBY_SHARE = 2, 0.6  # A passage so close to a better one keeps this share of its score, to vary the places.
COPY_SHARE = 0.75  # And so much each time that its very words are listed.


def search(
    output: Output,
    query: str,
    chosen: Slice | None = None,
    role: str | None = None,
    acts: Sequence[str] = (),
    conversation: str | None = None,
    limit: int = 10,
) -> pa.Table:
    """`PLACES`, best first. Each is an utterance, or with `acts` a dialog act."""
    if limit < 1:
        raise DialogrankError(f"the number of results must be at least 1, not {limit}")
    conversations, passages, scores = _scored(output, query, chosen, role, acts, conversation, max(limit / 1000, 1))
    left, parts, best = scores.total.copy(), find_parts(passages, passages), list[int]()
    texts = find(passages["text"], passages["text"])
    while len(best) < limit and left.any():
        best.append(at := int(left.argmax()))
        near = np.arange(max(at - NEARBY, 0), min(at + NEARBY + 1, len(left)))
        near = near[parts[near] == parts[at]]
        left[near], left[at] = np.minimum(left[near], NEARBY_SHARE * scores.total[near]), 0
        left[texts == texts[at]] *= COPY_SHARE
    found = passages.take(np.array(best, np.int64))
    rows = find_parts(found, conversations)
    facts = conversations.select(["started_at", "timed"]).take(pa.array(rows, mask=rows < 0))
    columns = [np.arange(len(best)) + 1, *found.columns[:6], scores.total[best], *facts.columns]
    return pa.table(columns, schema=PLACES)


def course(
    output: Output,
    query: str,
    chosen: Slice | None = None,
    role: str | None = None,
    acts: Sequence[str] = (),
    conversation: str | None = None,
    step: timedelta = WEEK,
) -> pa.Table:
    """`COURSE`: in each period, the conversations with a passage that has the query's words or is close in meaning."""
    conversations, passages, scores = _scored(output, query, chosen, role, acts, conversation, np.inf)
    conversations = conversations.filter(plausible_dates(conversations["started_at"]))
    if not len(conversations):
        raise DialogrankError("the conversations have no dates (`started_at`), so a subject has no course over time")
    firsts, periods = periods_of(conversations["started_at"], step)
    has_it = find_parts(conversations, passages.filter(scores.is_on_subject)) >= 0
    return pa.table([firsts, np.bincount(periods, has_it).astype(np.int64), np.bincount(periods)], schema=COURSE)


def _scored(
    output: Output,
    typed: str,
    chosen: Slice | None,
    role: str | None,
    acts: Sequence[str],
    conversation: str | None,
    effort: float,
) -> tuple[pa.Table, pa.Table, Scores]:
    """The finished conversations that are searched, and the passages with their scores. `effort` scales the budgets."""
    query, ids = Query.parse(typed, aliases_in_force(output)), None
    if chosen and (chosen.where or chosen.has_period):
        conversations = themed_conversations(output)
        conversations = conversations.filter(chosen.sides(conversations)[0])
        ids = conversations["conversation_id"].combine_chunks()
    else:
        conversations = output.table("conversations", [*KEY.names, "started_at", "timed", "word_count"])
    if conversation:
        name = find_conversation(conversations["conversation_id"], conversation)
        if not name and not output.dataset("utterances").count_rows(pc.field("conversation_id") == conversation):
            raise DialogrankError(f"{output.folder} has no conversation {conversation!r}")
        ids = pa.array([name or conversation] if name or ids is None else [], pa.string())
        conversations = conversations.filter(pc.field("conversation_id").isin(ids))

    encoder, terms, scan = _encoder(output, query), None, None
    if pc.sum(conversations["word_count"], min_count=0).as_py() > WHOLE_WORDS:
        terms = index_terms(output)
        scan = Scan.plan(query, terms, encoder is not None, SCANNED_USES * min(effort, 5))
    kinds = is_one_of(output, acts) if acts else None
    # Acts do not say their speakers' roles, so those are told apart afterwards, and need the room.
    passages = gather(output, query, scan, ids, kinds, role, CLOSE_LOOK_BYTES * effort * (3 if acts and role else 1))
    if role and (acts or not passages["is_wanted"].to_numpy().any()):
        passages = passages.filter(is_said_by(passages, voices(output, role)))
    if not len(passages):
        return conversations, passages, Scores(*np.zeros((3, 0)))
    return conversations, passages, score(query, passages, encoder, terms)


def _encoder(output: Output, query: Query) -> Encoder | None:
    """None where meaning would be a guess: in another language, or for codes and words that it does not know."""
    learned = index_themes(output)
    if name := settings_in_force(learned, output.settings.themes).encoder:
        return load_encoder(name)
    telling = pa.array([word for word, weight in zip(query.words, query.weights, strict=True) if weight == 1])
    is_known = shipped_encoder().knows(telling)
    return shipped_encoder() if about_themes(learned).get("reads", True) and is_known.any() else None
