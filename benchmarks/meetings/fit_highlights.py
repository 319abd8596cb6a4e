"""Fits the model of highlights: `python benchmarks/meetings/fit_highlights.py [SHARED]`.

It learns from AMI's training meetings, the synthetic meetings, the sentences of `phrasings.txt` and ABCD's chats.
ICSI's training meetings and eight of QMSum's committees show it real talk on other subjects.

"""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

import corpora
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.optimize
import scipy.sparse as sparse
from corpora import Corpus
from scipy.ndimage import maximum_filter1d
from scipy.special import expit
from words import Words, thinned

from dialogrank.arrays.patterns import matches
from dialogrank.chapters.passages import Passages
from dialogrank.chapters.shifts import ShiftFinder, shift_model
from dialogrank.highlights import model
from dialogrank.highlights.model import HighlightModel, candidates, evidence, term_counts
from dialogrank.highlights.owners import due_in, owner_of
from dialogrank.highlights.phrasing import DECIDES, I_WILL, PROMISES, SIGNPOSTS
from dialogrank.highlights.schema import KINDS
from dialogrank.highlights.stage import THRESHOLDS, choose
from dialogrank.utterances.weights import Weights

FOLDS, HIDDEN = 4, 24
PENALTIES = (1, 0.4, 0.2, 1, 0.7)  # For each column of the word weights.
OUTCOME = r"\b(ha(s|ve) (now )?been \w+ed|i('ve| have) (now |just )?\w+ed|unfortunately|not (able|eligible)|cannot)\b"
LAYERS = ("hidden", "bias", "output", "output_bias")


@dataclass
class Labelled:
    corpus: Corpus
    labels: np.ndarray  # A row for each sentence and a column for each of `KINDS`, like `weights`.
    weights: np.ndarray

    def __post_init__(self) -> None:
        passages, finder, lengths = self.corpus.passages, ShiftFinder(shift_model()), self.corpus.lengths
        spans = np.outer(lengths, [0, 0, 1, 1])
        starts = finder.starts(finder.scores(passages, lengths), self.corpus.places, passages.offsets, spans)
        bounds = np.union1d(starts, passages.offsets)
        self.chapters: Passages = passages.cut(bounds[:-1], bounds[1:])
        self.rows = candidates(self.chapters)
        # AMI's meetings come in series of four, which share their people and their design.
        series = np.unique(
            [name[:6] if name[:2].isupper() else name for name in self.corpus.names], return_inverse=True
        )[1]
        self.folds = series[passages.owners] % FOLDS


def ami(shared: Path, split: str) -> Labelled:
    """A sentence has the labels of the acts whose middle it holds. A meeting counts for the kinds it has."""
    corpus, acts = corpora.timed(shared, "ami", split), pq.read_table(shared / "data/ami-highlights.parquet")
    acts = acts.filter(pc.field("split") == split).group_by(["conversation_id", "speaker"], use_threads=False)
    passages, labels, weights = corpus.passages, *np.zeros((2, len(corpus.opens), len(KINDS)))
    starts, ends, speakers = (passages.column(name) for name in ("start", "end", "speaker"))
    for lists in acts.aggregate([(column, "list") for column in ("start", "end", "text", *KINDS)]).to_pylist():
        name, speaker = lists["conversation_id"], lists["speaker"]
        own = {column.removesuffix("_list"): np.array(values) for column, values in lists.items()}
        if name in corpus.names:
            rows = np.flatnonzero(passages.owners == corpus.names.index(name))
            rows, middles = rows[speakers[rows] == speaker], (own["start"] + own["end"]) / 2
            holds = (starts[rows, None] <= middles) & (middles <= ends[rows, None])
            marks, sizes = np.array([own[kind] for kind in KINDS], float).T, np.char.count(own["text"], " ") + 1
            labels[rows] = holds @ marks > 0
            labels[rows, 0] = holds @ (marks[:, 0] * sizes) / np.maximum(holds @ sizes, 1)
    weights[:] = np.maximum.reduceat(labels, passages.offsets[:-1])[passages.owners] > 0
    return Labelled(corpus, labels, weights)


def of_turns(turns: list[corpora.Row], weights: tuple[float, ...]) -> Labelled:
    corpus = corpora.of_turns(turns)
    labels = np.array([[row["label"] == kind for kind in KINDS] for row in corpus.rows], float)
    labels[:, 0] += labels[:, 1] * 0.7 + labels[:, 2] * 0.4  # A decision or an action also carries its chapter.
    return Labelled(corpus, labels, np.ones_like(labels) * weights)


def phrasings() -> list[corpora.Row]:
    """The synthetic meetings again, with a sentence from a template after every third."""
    rng, lines = random.Random(0), (corpora.HERE / "phrasings.txt").read_text().splitlines()[1:]
    turns = []
    for turn in corpora.synthetic_turns():
        turns.append(turn)
        if rng.random() < 0.35:
            label, _, line = rng.choice(lines).partition(" ")
            turns.append({**turn, "label": label, "text": corpora.expand(line, rng), "opens": False, "is_added": True})
    return turns


def chats(shared: Path) -> Labelled:
    """Labelled by rule: the customer's request and the agent's outcome are key points, and nothing is a decision."""
    turns, asked = [], set()
    for turn in corpora.chat_turns(shared).to_pylist():
        is_request = turn["speaker"] == "customer" and len(turn["text"]) > 30 and turn["conversation_id"] not in asked
        asked |= {turn["conversation_id"]} if is_request else set()
        turns.append({**turn, "label": "key" if is_request else "", "opens": False})
    each = of_turns(turns, (0.5, 0.3, 0.3))
    is_agent, texts = each.chapters.column("speaker") == "agent", pc.ascii_lower(each.chapters.texts)
    each.weights[is_agent & matches(texts, r"\b(has|have|'ve|will|'ll|cannot|unable|unfortunately)\b"), ::2] = 0
    is_outcome = is_agent & matches(texts, OUTCOME) & ~each.chapters.is_question
    each.labels[is_outcome, 0], each.weights[is_outcome, 0] = 0.9, 0.5
    each.labels[:, 0] *= term_counts(each.chapters) >= 2
    return each


def research_meetings(shared: Path) -> Labelled:
    """ICSI, labelled by rule from its dialog acts. A commitment is an action, and plain talk is neither kind."""
    corpus, tags = corpora.timed(shared, "icsi", "train"), corpora.meeting_words(shared, "icsi", "train")
    passages = corpus.passages
    sentences = list(
        zip(np.array(corpus.names)[passages.owners], passages.column("speaker"), passages.column("start"), strict=True)
    )

    def opens_with(pattern: str) -> np.ndarray:
        words = tags.filter(pc.match_substring_regex(tags["tag"], pattern))
        known = set(zip(*(words[name].to_pylist() for name in ("conversation_id", "speaker", "start")), strict=True))
        return np.array([sentence in known for sentence in sentences])

    each, is_errand = plain_talk(corpus), matches(passages.lowered, PROMISES)
    is_commitment = opens_with(r"\^cc") & (term_counts(passages) >= 1) & ~matches(passages.lowered, SIGNPOSTS)
    each.weights[opens_with(r"\^c[os]"), 1:] *= 0.4
    each.labels[is_commitment, 2], each.weights[is_commitment, 2] = np.where(is_errand, 1, 0.6)[is_commitment], 1
    return each


def plain_talk(corpus: Corpus) -> Labelled:
    """Real speech that nobody labelled. What is not phrased as a decision or a promise is taken to be neither."""
    labels, weights, texts = *np.zeros((2, len(corpus.opens), len(KINDS))), corpus.passages.lowered
    weights[:, 1] = ~matches(texts, DECIDES)
    weights[:, 2] = ~matches(texts, PROMISES) * np.where(matches(texts, I_WILL) & ~matches(texts, SIGNPOSTS), 0.2, 1)
    return Labelled(corpus, labels, weights)


def planted(meetings: Corpus, synthetic: Labelled) -> Labelled:
    """Synthetic sentences amid real talk, which show that a promise counts wherever it is made."""
    rng, turns, passages = random.Random(0), [], meetings.passages
    pool = [{**row, "fold": fold} for row, fold in zip(synthetic.corpus.rows, synthetic.folds, strict=True)]
    marked = [row for row in pool if row["label"] in KINDS[1:]]
    for owner, speaker, text in zip(passages.owners, passages.column("speaker"), meetings.texts, strict=True):
        own = {"conversation_id": meetings.names[owner], "speaker": speaker, "opens": False}
        turns.append({**own, "text": text, "label": ""})
        if rng.random() < 0.02:
            turns.append(rng.choice(rng.choice([pool, marked])) | own)
    each = of_turns(turns, (0, 1, 1))
    each.weights *= np.array(["fold" in row for row in each.corpus.rows])[:, None]
    each.folds = np.array([row.get("fold", 0) for row in each.corpus.rows])
    return each


def fit_words(words: Words, sets: list[Labelled], scored: list[Labelled]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights, and the sums that each of `scored` gets from weights that were fitted without its fold."""
    counts = sparse.vstack([words.counts(each.chapters)[each.rows] for each in sets], "csr")
    labels, weights, folds = (
        np.concatenate([getattr(each, name)[each.rows] for each in sets]) for name in ("labels", "weights", "folds")
    )
    groups = np.repeat(np.arange(len(sets)), [len(each.rows) for each in sets])
    labels = np.hstack([labels, maximum_filter1d(labels[:, 1:], 9, axis=0)])
    weights = np.hstack([weights, weights[:, 1:] * (groups == 0)[:, None]])
    fitted = np.zeros((FOLDS, counts.shape[1], len(PENALTIES)))
    for fold, kind in np.ndindex(FOLDS, len(PENALTIES)):
        rows, own = thinned(labels[:, kind], weights[:, kind] * (folds != fold), 0.5)
        fitted[fold, :, kind] = words.fit(counts[rows], labels[rows, kind], own, groups[rows], PENALTIES[kind])
    sums = [np.array([words.vocabulary.counts(each.chapters.sentences) @ own for own in fitted]) for each in scored]
    return fitted.mean(0), [own[each.folds, np.arange(len(each.folds))] for each, own in zip(scored, sums, strict=True)]


def fit_network(inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, penalty: float = 35) -> list[np.ndarray]:
    inputs, labels, weights = (each.astype("f4") for each in (inputs, labels, weights))
    shapes = [(inputs.shape[1], HIDDEN), (HIDDEN,), (HIDDEN, len(KINDS)), (len(KINDS),)]
    bounds = np.cumsum([np.prod(shape) for shape in shapes])

    def layers(values: np.ndarray) -> list[np.ndarray]:
        return [piece.reshape(shape) for piece, shape in zip(np.split(values, bounds[:-1]), shapes, strict=True)]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, bias, output, output_bias = layers(values.astype("f4"))
        active = np.maximum(inputs @ hidden + bias, 0)
        odds = active @ output + output_bias
        errors = weights * (expit(odds) - labels)
        back = errors @ output.T * (active > 0)
        slopes = [inputs.T @ back + penalty * hidden, back.sum(0), active.T @ errors + penalty * output, errors.sum(0)]
        total = (weights * (np.logaddexp(0, odds) - labels * odds)).sum(dtype=float)
        return total + penalty * ((hidden**2).sum() + (output**2).sum()) / 2, np.concatenate(slopes, None, dtype=float)

    start = np.random.default_rng(0).normal(0, 0.1, bounds[-1])
    return layers(scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x)


def report(name: str, each: Labelled, chances: np.ndarray) -> None:
    print(name)
    for change in (-0.05, 0, 0.05, 0.15):
        chosen, sizes = choose(each.chapters, chances, THRESHOLDS + change) & (each.weights > 0), each.chapters.sizes
        line = f"  {change:+.2f} key: right {np.average(each.labels[chosen[:, 0], 0], weights=sizes[chosen[:, 0]]):.0%}"
        line += f", words {sizes[chosen[:, 0]].sum() / sizes.sum():.1%}"
        for kind in (1, 2):
            right, found, true = (
                each.labels[chosen[:, kind], kind].sum(),
                chosen[:, kind].sum(),
                each.labels[:, kind].sum(),
            )
            line += f"; {KINDS[kind]}: right {right / found:.0%}, found {right / true:.0%}"
            line += f", F1 {200 * right / (found + true):.1f}"
        print(line)
    for kind, label in enumerate(KINDS):
        bins = np.digitize(chances[:, kind], [0.2, 0.4, 0.6, 0.8]) * (each.weights[:, kind] > 0)
        shares = [f"{each.labels[bins == at, kind].mean():.2f}" if (bins == at).any() else "-" for at in range(1, 5)]
        print(f"  {label}: right at scores of 0.2-0.4, 0.4-0.6, 0.6-0.8 and above:", *shares)


def report_assignments() -> None:
    turns, owners, dues = corpora.synthetic_turns(), [], []
    for at, turn in enumerate(turns):
        if turn["label"] == "action":
            replier = next((each["speaker"] for each in turns[at : at + 4] if each["speaker"] != turn["speaker"]), None)
            owners.append((owner_of(turn["text"], turn["speaker"], None, replier, ()), turn["owner"] or None))
            dues.append((due_in(turn["text"]), turn["due"] or None))
    for name, pairs in (("owners", owners), ("due dates", dues)):
        right = sum(bool(found and true and (found in true or true in found)) for found, true in pairs)
        print(
            f"{name}: {sum(bool(found) for found, _ in pairs)} given, {right} right,",
            f"of {sum(bool(true) for _, true in pairs)}",
        )


def main(shared: Path) -> None:
    sets = [ami(shared, "train"), of_turns(corpora.synthetic_turns(), (2, 3, 2)), of_turns(phrasings(), (0.5, 1, 1))]
    sets[2].weights *= np.array(["is_added" in row for row in sets[2].corpus.rows])[:, None]
    sets += [chats(shared), research_meetings(shared), plain_talk(corpora.committees(shared, skipped=5))]
    words = Words([text for each in sets for text in each.corpus.texts], 4)
    sets.append(planted(sets[4].corpus, sets[1]))
    weights, sums = fit_words(words, sets[:-1], sets)
    sets[0].weights *= 2  # Only AMI's labels are people's.
    sets[2].weights *= 0.3  # A template is too easy to tell how far words can be trusted.
    inputs = [evidence(each.chapters, own, each.rows) for each, own in zip(sets, sums, strict=True)]
    labels, shares = (np.vstack([getattr(each, name)[each.rows] for each in sets]) for name in ("labels", "weights"))
    stored = words.vocabulary.stored(weights, model.UNIT)
    fitted = HighlightModel(
        Weights(stored["keys"], stored["weights"]), tuple(fit_network(np.vstack(inputs), labels, shares))
    )
    np.savez_compressed(model.MODEL_FILE, **stored, **dict(zip(LAYERS, fitted.layers, strict=True)))

    dev = ami(shared, "dev")
    report("AMI, development meetings", dev, fitted.chances(dev.chapters))
    for at, name in enumerate(("AMI, training meetings", "Synthetic meetings")):
        chances = np.zeros_like(sets[at].labels)
        chances[sets[at].rows] = fitted.judge(inputs[at])
        chances = model.plausible(sets[at].chapters, chances)
        report(f"{name}, with word weights that did not see them", sets[at], chances)
    report_assignments()


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
