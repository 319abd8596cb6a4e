"""Fits the topic-shift weights on the training meetings of ICSI and AMI. Needs scikit-learn.

python benchmarks/fit_shifts.py [../shared]

"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse
from salience_corpora import as_chunk, meeting_words
from sklearn.linear_model import LogisticRegression

from dialogrank.arrays import ragged, salience
from dialogrank.data.chunk import Chunk
from dialogrank.salience import shifts
from dialogrank.salience.speech import read_speech
from dialogrank.salience.tally import count_stream
from dialogrank.salience.terms import word_keys
from dialogrank.salience.topics import TOPIC_STATE, gather_blocks

THRESHOLD = 0.4  # Log odds. It gave the best Pk in cross-validation on the training and development meetings.
CUE_SCALE = 0.07  # Shrinks the cue words' weights more than the others.
STEPS = 1000  # Weights are stored as whole thousandths.
CREDIT = (
    "Fitted by benchmarks/fit_shifts.py on the topic labels of the ICSI Meeting Corpus (Janin et al. 2003)"
    " and the AMI Meeting Corpus (Carletta et al. 2005), both CC BY 4.0."
)


def common_words(chunk: Chunk) -> set[str]:
    """The words said in at least half of the meetings."""
    speech = read_speech(chunk, lambda phrases: np.zeros(len(phrases), bool))
    spread = Counter(count_stream(speech.stream, spell=speech.spell).terms.to_pylist())
    return {word for word, meetings in spread.items() if meetings >= len(chunk) / 2}


def examples(chunk: Chunk, topics: pa.Table, cue_keys: np.ndarray) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """Features and labels for the blocks at a shift, and for those well away from any."""
    speech = read_speech(chunk, lambda phrases: np.zeros(len(phrases), bool))
    stream, tally = speech.stream, count_stream(speech.stream)
    nothing = pa.record_batch([pa.nulls(len(chunk), field.type) for field in TOPIC_STATE], schema=TOPIC_STATE)
    blocks, _ = gather_blocks(speech, tally, np.ones(len(chunk), bool), nothing)
    block_of, content = blocks.of(stream.rows, stream.numbers // shifts.BLOCK), shifts.is_telling(stream.keys)
    pauses, turns = blocks.columns["pause"], blocks.columns["turns"]
    measures = shifts.measure_blocks(blocks.offsets, block_of[content], tally.slots[content], pauses, turns)

    names, owners = chunk.parts["conversation_id"].to_pylist(), ragged.owners(blocks.offsets)
    distance = np.full(blocks.offsets[-1], 99)
    for topic in topics.to_pylist():
        if topic["conversation_id"] in names:
            row = names.index(topic["conversation_id"])
            first, stop = stream.offsets[row : row + 2]
            turn = block_of[min(first + np.searchsorted(stream.clock[first:stop], topic["start"]), stop - 1)]
            own = np.flatnonzero(owners == row)
            distance[own] = np.minimum(distance[own], np.abs(own - turn))
    inner = shifts.inner_blocks(blocks.offsets)
    inner = inner[np.isin(owners[inner], owners[distance == 0]) & ((distance[inner] <= 1) | (distance[inner] > 4))]

    cue_of = np.searchsorted(cue_keys[:-1], stream.keys)
    is_cue = cue_keys[cue_of] == stream.keys
    cues = scipy.sparse.csr_matrix(
        (np.full(is_cue.sum(), CUE_SCALE), (block_of[is_cue], cue_of[is_cue])), (len(owners), len(cue_keys))
    )
    dense = shifts.band_sums(measures, inner, shifts.BANDS).reshape(-1, len(inner)).T / shifts.UNIT
    near = [sum(cues[inner + step] for step in range(*band)) for band in shifts.CUE_BANDS]
    return scipy.sparse.hstack([dense, *near], "csr"), distance[inner] <= 1


def main(shared: Path) -> None:
    chunks = {name: as_chunk(meeting_words(shared, name, "train")) for name in ("icsi", "ami")}
    words = sorted(set.intersection(*map(common_words, chunks.values())) | {"ok", "okay"})
    cue_keys, firsts = np.unique(word_keys(pa.array(words)), return_index=True)
    parts = [
        examples(chunk, pq.read_table(shared / f"data/{name}-topics.parquet"), cue_keys)
        for name, chunk in chunks.items()
    ]
    features, labels = scipy.sparse.vstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    fitted = LogisticRegression(solver="newton-cholesky").fit(features, labels)
    dense, cues = np.split(fitted.coef_[0] * STEPS, [-len(shifts.CUE_BANDS) * len(cue_keys)])
    cues = np.rint(cues.reshape(len(shifts.CUE_BANDS), -1).T * CUE_SCALE).astype(int).tolist()
    model = {
        "credit": CREDIT,
        "weights": np.rint(dense).astype(int).reshape(len(shifts.BANDS), -1).tolist(),
        "threshold": round((THRESHOLD - fitted.intercept_[0]) * STEPS * shifts.UNIT),
        "cues": dict(sorted((words[first], pair) for first, pair in zip(firsts, cues, strict=True))),
    }
    (Path(salience.__file__).parent / "data/shifts.json").write_text(json.dumps(model) + "\n", "utf-8")
    print(f"{labels.sum()} blocks at a shift, {len(labels)} in all, {len(cue_keys)} cue words")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
