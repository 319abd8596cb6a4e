"""What people ask most: an output's questions, grouped by meaning."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.encoder import load_encoder, unit
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import find_parts
from dialogrank.queries.flags import chosen_conversations
from dialogrank.queries.index import index_themes
from dialogrank.queries.people import is_said_by, people, voices
from dialogrank.queries.slices import Slice
from dialogrank.questions.formulas import FORMULA, OPENING
from dialogrank.questions.schema import RHETORICAL, UNANSWERED
from dialogrank.speakers.roles import AGENT
from dialogrank.storage.output import Output
from dialogrank.themes.clustering import link
from dialogrank.themes.stored import settings_in_force

SAME_QUESTION = 0.55  # The mean cosine at which two groups are one.
_CLUSTERED = 2500  # Wordings. Any others join the nearest group.
_EXAMPLES, _AT_ONCE = 3, 20_000

GROUPS = pa.schema(
    {
        "question": pa.string(),  # The most typical wording.
        "count": pa.int64(),
        "conversations": pa.int64(),
        "unanswered": pa.int64(),
        "unanswered_share": pa.float64(),
        "wordings": pa.list_(pa.string()),
        "examples": pa.list_(pa.string()),  # Conversation ids, first those in which it was left open.
    }
)


@dataclass(frozen=True)
class Asked:
    rows: pa.Table  # Of `questions`, with `gist`: the text less its greeting.
    without_agents: bool


def asked(output: Output, chosen: Slice, role: str | None = None) -> Asked:
    """Questions that want an answer and ask about something. Unless a `role` is given, agents' are left out."""
    if skipped := {"acts", "questions"} & set(output.settings.skip):
        raise DialogrankError(f"{output.folder} has no questions: it was analyzed with --skip {min(skipped)}")
    rows = output.table("questions", filter=pc.field("status") != RHETORICAL)
    rows = rows.filter(find_parts(rows, chosen_conversations(output, chosen)) >= 0)
    if role:
        is_kept = is_said_by(rows, voices(output, role))
    else:
        is_kept = ~is_said_by(rows, people(output).filter(pc.field("side") == AGENT))
    rows = with_gists(rows.filter(is_kept))
    in_order = rows.sort_by([(name, "ascending") for name in ("conversation_id", "part", "start", "text")])
    return Asked(in_order, not role and not is_kept.all())


def with_gists(rows: pa.Table) -> pa.Table:
    """The questions that ask about something, each with its `gist`."""
    words = pc.replace_substring_regex(pc.utf8_lower(rows["text"]), r"['’]", "")
    words = pc.replace_substring_regex(pc.binary_join_element_wise(words, "", " "), r"(\[\w+\]|[^\pL\pN])+", " ")
    gists = pc.replace_substring_regex(pc.utf8_ltrim(words, " "), OPENING, "").combine_chunks()
    return rows.append_column("gist", gists).filter(~matches(gists, FORMULA))


def refuse_unlinked(output: Output) -> None:
    """Or such a folder would seem to hold no questions."""
    if not output.dataset("questions").count_rows() and pc.sum(output.table("speakers", ["questions"])[0]).as_py():
        raise DialogrankError(f"{output.folder} is from release 0.1.0, which linked no questions; analyze it again")


def grouped(output: Output, rows: pa.Table) -> pa.Table:
    """Rows of `GROUPS`, the commonest first."""
    return _described(rows, *group_numbers(output, rows)) if len(rows) else GROUPS.empty_table()


def group_numbers(output: Output, rows: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each question's group, the number of its wording, and how typical of the group it is."""
    gists = rows["gist"].combine_chunks().dictionary_encode()
    settings = settings_in_force(index_themes(output), output.settings.themes)
    wordings, encoder = gists.indices.to_numpy(), load_encoder(settings.encoder)
    counts = np.bincount(wordings)
    drawn = np.argsort(np.random.default_rng(0).exponential(1 / counts))[:_CLUSTERED]
    vectors, labels = encoder.encode(gists.dictionary.take(drawn)), np.arange(len(drawn))
    for _, first, second in link(vectors @ vectors.T, SAME_QUESTION):
        labels[labels == second] = first
    labels = np.unique(labels, return_inverse=True)[1]
    centres = np.zeros((labels.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(centres, labels, vectors * np.sqrt(counts[drawn, None]))
    centres, groups, closeness = unit(centres), np.empty(len(counts), np.int64), np.empty(len(counts))
    for at in range(0, len(counts), _AT_ONCE):
        cosines = encoder.encode(gists.dictionary[at : at + _AT_ONCE]) @ centres.T
        groups[at : at + _AT_ONCE], closeness[at : at + _AT_ONCE] = cosines.argmax(1), cosines.max(1)
    is_alone = closeness < SAME_QUESTION
    groups[is_alone] = len(centres) + np.arange(is_alone.sum())
    groups = np.unique(groups, return_inverse=True)[1][wordings]
    return groups, wordings, (closeness + 0.03 * np.log(counts))[wordings]


def _described(rows: pa.Table, groups: np.ndarray, wordings: np.ndarray, typical: np.ndarray) -> pa.Table:
    is_open, ids = pc.equal(rows["status"], UNANSWERED).to_numpy(), rows["conversation_id"].combine_chunks()
    counts, talks = np.bincount(groups), ids.dictionary_encode().indices.to_numpy()

    def distinct(values: np.ndarray, merit: np.ndarray) -> np.ndarray:
        """For each group, a row with each of its values, the best first."""
        order = np.lexsort((-merit, groups))
        return order[np.sort(np.unique(groups[order] << 32 | values[order], return_index=True)[1])]

    def few(chosen: np.ndarray, texts: pa.Array) -> pa.ListArray:
        offsets = ragged.offsets_for(groups[chosen], len(counts))
        return ragged.slices(texts.take(chosen), offsets[:-1], np.minimum(offsets[1:], offsets[:-1] + _EXAMPLES))

    texts, shown = (
        few(distinct(wordings, typical), rows["text"].combine_chunks()),
        distinct(talks, typical + 2 * is_open),
    )
    left_open = np.bincount(groups, is_open)
    columns = [pc.list_element(texts, 0), counts, np.bincount(groups[shown]), left_open, left_open / counts]
    table = pa.table([*columns, texts, few(shown, ids)], schema=GROUPS)
    return table.sort_by([("count", "descending"), ("unanswered", "descending"), ("question", "ascending")])
