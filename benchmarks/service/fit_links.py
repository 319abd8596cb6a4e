"""Fits the model that links questions to answers, and scores it on ICSI's adjacency pairs and on the synthetic calls.

python -m benchmarks.service.fit_links                  # writes the shipped model; needs the train extra
python -m benchmarks.service.fit_links --score test
"""

import argparse
import random
import re
import tarfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.service.features import Vocabulary, as_sentences
from benchmarks.service.talk import SHARED, as_spoken, calls
from benchmarks.service.templates import sentence
from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays import ragged
from dialogrank.questions.candidates import QUESTION, STATEMENT, candidates
from dialogrank.questions.model import MODEL_FILE, WEIGHT_UNIT, link_model
from dialogrank.questions.schema import RHETORICAL, STATUSES, UNANSWERED
from dialogrank.speakers.schema import ORDERED_ACT

_SECONDS_A_WORD = 0.4
_UNLINKED_WEIGHT = 0.07  # Of a "right?" that ICSI does not link. Many of them were answered all the same.
_WIDTH, _HIDDEN, _DIRECTIONS = 16, 48, 64

# An act is a dictionary of the fields of `ORDERED_ACT`. A question also has `right`: the places in its conversation of
# the acts that answer it, or else the statuses that it may have.
Conversation = list[dict]


def _icsi_pairs() -> dict[tuple[str, str], list]:
    """By meeting and speaker: each act's start, and its pairs' numbers, each with its side: `a`, `a+` or `b`."""
    pairs = defaultdict(list)
    with tarfile.open(SHARED / "data/icsi-nxt.tar.xz") as archive:
        for member in (each for each in archive if each.name.endswith("dialogue-acts.xml")):
            meeting = member.name.rpartition("/")[2].partition(".")[0]
            for act in ElementTree.parse(archive.extractfile(member)).iter("dialogueact"):
                if act.get("adjacency") and act.get("starttime"):
                    place = meeting, act.get("participant"), float(act.get("starttime"))
                    pairs[meeting, place[1]].append((place[2], re.findall(r"(\d+)(a\+?|b)", act.get("adjacency"))))
    return pairs


def icsi(*splits: str) -> dict[str, list[Conversation]]:
    words = pq.read_table(SHARED / "data/icsi-words.parquet", filters=[("split", "in", splits)])
    keys = ["split", "conversation_id", "speaker", "act_id", "act", "tag"]
    grouped = words.group_by(keys, use_threads=False).aggregate([("word", "list"), ("start", "min"), ("end", "max")])
    pairs, meetings = _icsi_pairs(), defaultdict(list)
    rows = grouped.sort_by([("conversation_id", "ascending"), ("start_min", "ascending")]).to_pylist()
    for meeting, group in groupby(rows, itemgetter("conversation_id")):
        acts, answers = list(group), defaultdict[str, set](set)
        for speaker in {act["speaker"] for act in acts}:
            own = [place for place, act in enumerate(acts) if act["speaker"] == speaker]
            starts = np.array([acts[place]["start_min"] for place in own])
            for start, sides in pairs[meeting, speaker]:
                acts[own[np.abs(starts - start).argmin()]].setdefault("sides", []).extend(sides)
        for place, act in enumerate(acts):
            for number, side in act.get("sides", ()):
                if side == "a":  # Numbers are used again, and `a+` goes on with the pair that is open.
                    answers[number] = set()
                if side == "b":
                    answers[number].add(place)
                else:
                    act.setdefault("answers", []).append(answers[number])
        for place, act in enumerate(acts):
            act.update(start=act["start_min"], end=act["end_max"], text=" ".join(act["word_list"]))
            linked = set().union(*act.pop("answers", ()))
            linked = {other for other in linked if other > place and acts[other]["speaker"] != act["speaker"]}
            # Many questions that were answered are not linked, so only those tagged as rhetorical say anything.
            is_rhetorical = re.search(r"qh|\^[fg]\b", act["tag"] or "")
            act["right"] = linked or ({RHETORICAL} if is_rhetorical else None)
        meetings[acts[0]["split"]].append(acts)
    return meetings


def synthetic(*splits: str, spoken: bool = False) -> list[Conversation]:
    found, draw = [], np.random.default_rng(int(spoken))
    for _, group in groupby((row for row in calls() if row["split"] in splits), itemgetter("call")):
        acts, clock, pause = [], 0.0, draw.choice([0, 0.5, 10])  # Untimed, spoken or typed.
        for row in group:
            label, start = row["answers"].replace("open", UNANSWERED), clock + draw.exponential(pause)
            clock = start + _SECONDS_A_WORD * len(row["text"].split())
            text, right = (
                as_spoken(row["text"]) if spoken else row["text"],
                int(label) - 1 if label.isdigit() else label,
            )
            acts.append(row | {"speaker": row["role"], "start": start, "end": clock, "text": text, "right": {right}})
        found.append(acts)
    return found


def joined(conversations: list[Conversation], seed: int) -> list[Conversation]:
    """Pairs of conversations as one, since a question is not left open only when the talk is about to end."""
    found = []
    for first, other in zip(conversations, np.random.default_rng(seed).permutation(len(conversations)), strict=True):
        speakers = list(dict.fromkeys(act["speaker"] for act in first))
        later, shift = conversations[other], first[-1]["end"]
        own = list(dict.fromkeys(act["speaker"] for act in later))
        names = {name: name if name in speakers else speakers[-1 - at % len(speakers)] for at, name in enumerate(own)}
        moved = [{"speaker": names[a["speaker"]], "start": a["start"] + shift, "end": a["end"] + shift} for a in later]
        found.append(first + [act | move | {"right": None} for act, move in zip(later, moved, strict=True)])
    return found


def cut_short(conversations: list[Conversation], seed: int, dodged: bool) -> list[Conversation]:
    """Each conversation up to one of its questions, or else up to the answer, and then some words on another matter."""
    draw, found = random.Random(seed), []
    for acts in conversations:
        places = [at for at, act in enumerate(acts) if act["act"] == "question" and not act["right"] & set(STATUSES)]
        if not places:
            continue
        place = draw.choice(places)
        asked, cut = (
            acts[place],
            [act | {"right": None} for act in acts[: (place if dodged else max(acts[place]["right"])) + 1]],
        )
        cut[place]["right"] = {UNANSWERED} if dodged else asked["right"]
        other = next((act["speaker"] for act in acts if act["speaker"] != asked["speaker"]), "other")
        for _ in range(draw.choice([1, 1, 2] if dodged else [0, 1, 2])):
            text, start = sentence("dodge", draw), cut[-1]["end"] + draw.choice([0, 0.5, 10])
            said = {"text": draw.choice([text, as_spoken(text)]), "act": "statement", "right": None}
            cut.append(said | {"speaker": other, "start": start, "end": start + _SECONDS_A_WORD * len(text.split())})
        found.append(cut)
    return found


def excused(conversations: list[Conversation], seed: int) -> list[Conversation]:
    """A request for details that are not to hand, and then a statement by the one who asked."""
    draw, found = random.Random(seed), []
    statements = [act["text"] for acts in conversations for act in acts if act["act"] == "statement"]
    for _ in range(150):
        texts = [sentence("request", draw), sentence("excuse", draw), draw.choice(statements)]
        rows = zip("aba", ("question", "statement", "statement"), texts, ({1}, None, None), strict=True)
        acts = [dict(zip(("speaker", "act", "text", "right"), row, strict=True)) for row in rows]
        found.append([act | {"start": 4.0 * at, "end": 4.0 * at + 4} for at, act in enumerate(acts)])
    return found


@dataclass
class Trial:
    conversations: list[Conversation]

    def __post_init__(self) -> None:
        self.rows = [act for acts in self.conversations for act in acts]
        channels, offsets = {}, ragged.offsets_from(np.array(list(map(len, self.conversations))))
        for act in self.rows:
            act["channel"] = channels.setdefault(act["speaker"], len(channels))
            act["kind"] = BASIC_ACTS.index(act["act"]) if act["act"] in BASIC_ACTS else -1
            act["word_count"] = len(act["text"].split())
        self.sentences = as_sentences([act["text"] for act in self.rows])
        self.questions = np.flatnonzero([act["kind"] == QUESTION and bool(act["right"]) for act in self.rows])
        parts = ragged.owners(offsets)[self.questions]
        self.starts, self.stops = offsets[parts], offsets[parts + 1]
        acts = pa.array(self.rows, ORDERED_ACT)
        self.found = candidates(acts, self.sentences, self.questions, self.starts, self.stops)
        self.right = [
            {each if isinstance(each, str) else each + start for each in self.rows[question]["right"]}
            for question, start in zip(self.questions, self.starts.tolist(), strict=True)
        ]

    def next_statement(self, question: int, stop: int) -> int | None:
        asker, later = self.rows[question]["speaker"], ((at, self.rows[at]) for at in range(question + 1, stop))
        return next((at for at, act in later if act["speaker"] != asker and act["kind"] == STATEMENT), None)

    def score(self) -> dict[str, float]:
        """Errors are counted over the questions that have an answer. To call one open or rhetorical is an error."""
        answers, chances = link_model().link(self.sentences, self.questions, self.found)
        counts = Counter()
        for question, stop, answer, status, right in zip(
            self.questions, self.stops, answers, chances.argmax(1), self.right, strict=True
        ):
            if is_linked := not right & set(STATUSES):
                counts["linked"] += 1
                counts["errors"] += bool(status) or answer not in right
                counts["wrong links"] += answer not in right
                counts["errors of the next statement"] += self.next_statement(question, stop) not in right
            counts["right status"] += not status if is_linked else STATUSES[status] in right
            counts["open"] += right == {UNANSWERED}
            counts["found open"] += STATUSES[status] == UNANSWERED
            counts["rightly found open"] += STATUSES[status] == UNANSWERED and UNANSWERED in right
        return {"questions": len(self.right), **{name: int(count) for name, count in counts.items()}}


def fit(groups: list[tuple[list[Conversation], float]], passes: int) -> None:
    """Each group of conversations comes with its weight."""
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    trial = Trial([acts for conversations, _ in groups for acts in conversations])
    found, sizes = trial.found, [sum(map(len, conversations)) for conversations, _ in groups]
    shares = np.repeat([weight for _, weight in groups], sizes)[trial.questions]
    is_unlinked = [
        "tag" in trial.rows[q] and RHETORICAL in r for q, r in zip(trial.questions, trial.right, strict=True)
    ]
    shares[is_unlinked] *= _UNLINKED_WEIGHT
    vocabulary = Vocabulary([trial.rows[act]["text"] for act in np.unique(found.acts)], 12)
    vectors = vocabulary.vectors @ np.linalg.svd(vocabulary.vectors[: vocabulary.learned], False)[2][:_DIRECTIONS].T
    counts = vocabulary.counts(trial.sentences).multiply(np.diff(trial.sentences.text_offsets)[:, None] ** -0.5).tocsr()
    meanings, own = torch.tensor(counts @ vectors, dtype=torch.float32), counts[:, : vocabulary.learned]
    owners = ragged.owners(found.offsets)
    is_silence = found.acts == trial.questions[owners]
    is_right = np.array([act in trial.right[owner] for act, owner in zip(found.acts.tolist(), owners, strict=True)])
    may_be = np.array([[status in right for status in STATUSES[1:]] for right in trial.right])
    usable = np.flatnonzero(may_be.any(1) | (np.bincount(owners, is_right) > 0))

    shapes = {"cues": (found.cues.shape[1], _HIDDEN), "question": (_WIDTH, _HIDDEN), "answer": (_WIDTH, _HIDDEN)}
    shapes |= {"bias": (_HIDDEN,), "out": (_HIDDEN, len(STATUSES)), "meanings": (_DIRECTIONS, _WIDTH)}
    arrays = {name: (0.2 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}
    table = torch.zeros(vocabulary.learned, _WIDTH, requires_grad=True)
    steps = [{"params": list(arrays.values()), "weight_decay": 0.05}, {"params": [table], "weight_decay": 0.5}]
    optimizer, batches = torch.optim.AdamW(steps), len(usable) // 128
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=passes * batches, pct_start=0.1)

    def embed(acts: np.ndarray) -> "torch.Tensor":
        bag = own[acts]
        shown = torch.dropout(torch.tensor(bag.data, dtype=torch.float32), 0.4, True)
        keys, offsets = torch.tensor(bag.indices), torch.tensor(bag.indptr[:-1])
        words = torch.nn.functional.embedding_bag(keys, table, offsets, mode="sum", per_sample_weights=shown)
        return torch.dropout(words + meanings[acts] @ arrays["meanings"], 0.2, True)

    for seed in range(passes):
        for batch in np.array_split(np.random.default_rng(seed).permutation(usable), batches):
            starts, stops = found.offsets[batch], found.offsets[batch + 1]
            rows, bounds = ragged.ranges(starts, stops), ragged.offsets_from(stops - starts)
            whose = torch.tensor(ragged.owners(bounds))
            hidden = torch.tensor(found.cues[rows]) @ arrays["cues"] + embed(found.acts[rows]) @ arrays["answer"]
            hidden = hidden + (embed(trial.questions[batch]) @ arrays["question"] + arrays["bias"])[whose]
            odds = (hidden.relu() @ arrays["out"]).clamp(-30, 30).exp()
            answers, others = (
                odds[:, 0] * torch.tensor(~is_silence[rows]),
                odds[found.replies[batch] - starts + bounds[:-1], 1:],
            )
            total = others.sum(1).index_add(0, whose, answers)
            right = (others * torch.tensor(may_be[batch])).sum(1)
            right = right.index_add(0, whose, answers * torch.tensor(is_right[rows]))
            optimizer.zero_grad()
            (torch.tensor(shares[batch]) * (total.log() - right.log())).mean().backward()
            optimizer.step()
            schedule.step()

    fitted = {name: array.detach().numpy() for name, array in arrays.items()}
    weights = vectors @ fitted.pop("meanings")
    weights[: vocabulary.learned] += table.detach().numpy()
    coarse = (weights / (16 * WEIGHT_UNIT)).round() * 16 * WEIGHT_UNIT  # It compresses to half the size.
    np.savez_compressed(MODEL_FILE, **fitted, **vocabulary.stored(coarse, WEIGHT_UNIT))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--score", metavar="SPLIT", help="only score the shipped model")
    parser.add_argument("--passes", type=int, default=20)
    arguments = parser.parse_args()
    split = arguments.score or "dev"
    meetings = icsi(split, *["train"] * (not arguments.score))
    if not arguments.score:
        typed, spoken = synthetic("train"), synthetic("train", spoken=True)
        written = typed + spoken + joined(typed, 0) + joined(spoken, 1) + excused(typed + spoken, 0)
        for seed in range(3):
            written += cut_short(typed + spoken, seed, dodged=not seed)
        fit([(meetings["train"], 1), (written, 0.7)], arguments.passes)
    print("ICSI", Trial(meetings[split]).score())
    print("synthetic", Trial(synthetic(split)).score())


if __name__ == "__main__":
    main()
