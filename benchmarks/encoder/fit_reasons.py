"""Writes the weights that tell a customer's reason for contact from the rest of a conversation's opening.

    python -m benchmarks.encoder.fit_reasons [../shared]

Reasons are MultiDoGO's requests, the first full sentence of each customer in ABCD's training half, and synthetic ones.
"""

import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression

from benchmarks.encoder.texts import service_sentences
from dialogrank import themes
from dialogrank.encoder import shipped_encoder

NO_REQUEST = {"contentonly", "confirmation", "openinggreeting", "rejection", "thankyou", "closinggreeting"}
_PLACES = "Northway bank|Acme insurance|the help desk|customer support|Riverside clinic|City energy|technical support"
_PREAMBLES = """thank you for calling {} how can I help you today|hello this is {} my name is
|welcome to {} what can I do for you
|you are through to {} who am I speaking with|this call may be recorded for quality and training purposes|hi is this {}
|good morning {} how may I assist you|I'm doing well thanks how are you|can you hear me okay
|I was hoping you could help me
|I have a quick question|I need some help please|I have a problem|hi my name is|can I take your name and date of birth
|sorry to bother you|I hope you can help me with something|yes hello I'm a customer of {}|what seems to be the problem
|is there anything else I can help you with|no that's all thank you|please hold while I look that up"""


def examples(shared: Path) -> tuple[list[str], list[bool]]:
    chance = random.Random(0)
    turns = pq.read_table(shared / "data/multidogo-turns.parquet", filters=[("split", "=", "train")]).to_pylist()
    known = {turn["text"]: turn["intent"] not in NO_REQUEST for turn in turns if turn["intent"] != "outofdomain"}
    pairs = chance.sample(sorted(known.items()), 10_000)
    sentences = Counter[str]()
    for turn in pq.read_table(shared / "data/abcd-moods.parquet", filters=[("split", "=", "train")]).to_pylist():
        if turn["speaker"] == "customer" and len(turn["text"].split()) >= 6:
            sentences[turn["conversation_id"]] += 1
            if sentences[turn["conversation_id"]] == 1:
                pairs += [(turn["text"], True)] * 4
        else:
            pairs.append((turn["text"], False))
    pairs += [(text, True) for text in service_sentences("requests", 6000, chance)]
    pairs += [(text, False) for text in service_sentences("replies", 2000, chance)]
    pairs += [(frame.format(place), False) for frame in _PREAMBLES.split("|") for place in _PLACES.split("|")] * 6
    return [text for text, _ in pairs], [is_reason for _, is_reason in pairs]


def main(shared: Path) -> None:
    texts, labels = examples(shared)
    vectors = shipped_encoder().encode(texts)
    model = LogisticRegression(C=3, max_iter=300).fit(vectors, labels)
    print(f"{len(texts):,} sentences, {model.score(vectors, labels):.1%} fitted")
    np.save(
        Path(themes.__file__).with_name("data") / "reason.npy", np.append(model.coef_, model.intercept_).astype("f4")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
