"""What the tagger knows of words before it is trained, taken from pretrained models and lists of names."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialogrank.acts.training.vectors import read_vectors
from dialogrank.masking.lexicon import look_up
from dialogrank.masking.tagger.model import ENDS_CUE, FAMILY_NAME, GIVEN_NAME, GRAMMAR, Cue, Vocabulary
from dialogrank.masking.tagger.spellings import describe, mix
from dialogrank.masking.training.grammar import read_sections
from dialogrank.masking.training.people import Country

MEANINGS = "sentence-transformers/all-MiniLM-L6-v2"
USAGES = "openai-community/gpt2"  # Its word pieces keep their case, and are numbered from the most frequent.
_CLUSTERS, _GRAMMAR_WORDS = 500, 250
_ALSO_NAMES = {"will", "may", "mark", "one", "two", "three", "four", "five", "oh"}
_ALSO_GRAMMAR = "a i i'm i'll i've i'd ok yes hi hello thanks thank sorry please name email order date"
_BLANK = Vocabulary(*(np.zeros(1, kind) for kind in (np.uint32, np.uint16, np.uint8, np.uint8, np.uint32, np.uint8)))


def build_vocabulary(countries: Sequence[Country], lower_case: Counter[str]) -> Vocabulary:
    from huggingface_hub import hf_hub_download

    pieces = json.loads(Path(hf_hub_download(USAGES, "vocab.json")).read_text("utf-8"))
    ranks = {piece[1:]: rank for piece, rank in pieces.items() if re.fullmatch("Ġ[A-Za-z][a-z]*", piece)}
    capitals = {
        word.lower(): 3 if rank < 12_000 else 2 if rank < 28_000 else 1
        for word, rank in ranks.items()
        if word.istitle()
    }
    lower = {word: 1 for word, count in lower_case.items() if count >= 2}
    lower |= {word: 3 if rank < 5_000 else 2 if rank < 20_000 else 1 for word, rank in ranks.items() if word.islower()}
    lower |= {word: max(lower.get(word, 0), 2) for word, count in lower_case.items() if count >= 40}
    lower = {
        word + end: 1 for word in lower if len(word) > 3 for end in ("s", "d" if word[-1] == "e" else "ed")
    } | lower

    vectors = read_vectors(MEANINGS)
    phrases = {
        tuple(_hashes(phrase.split(), "hash")): Cue[name.upper()]
        for name, (line,) in read_sections("cues.txt").items()
        for phrase in line.split(", ")
    }
    grammar = [word for word, _ in lower_case.most_common(_GRAMMAR_WORDS) if word not in _ALSO_NAMES and len(word) > 1]
    listed = {
        GIVEN_NAME: _hashes([part for country in countries for name in country.given for part in name.split()]),
        FAMILY_NAME: _hashes([part for country in countries for name in country.family for part in name.split()]),
        ENDS_CUE: np.array([phrase[-1] for phrase in phrases], np.uint32),
        GRAMMAR: _hashes([*grammar, *_ALSO_GRAMMAR.split()]),
    }
    lower_at, capital_at, cluster_at = _hashes(list(lower)), _hashes(list(capitals)), _hashes(vectors.words)
    hashes = np.unique(np.concatenate([np.zeros(1, np.uint32), lower_at, capital_at, cluster_at, *listed.values()]))
    clusters, (usages, listings) = np.zeros(len(hashes), np.uint16), np.zeros((2, len(hashes)), np.uint8)
    clusters[np.searchsorted(hashes, cluster_at)] = 3 + _cluster(vectors.vectors)  # 1 and 2 stand for ends of turns.
    np.maximum.at(usages, np.searchsorted(hashes, lower_at), 4 * np.array(list(lower.values()), np.uint8))
    usages[np.searchsorted(hashes, capital_at)] |= np.array(list(capitals.values()), np.uint8)
    for flag, members in listed.items():
        listings[np.searchsorted(hashes, members)] |= flag
    clusters[0] = usages[0] = listings[0] = 0
    cues = dict(sorted((_phrase_hash(phrase), cue) for phrase, cue in phrases.items()))
    return Vocabulary(
        hashes, clusters, usages, listings, np.array([*cues], np.uint32), np.array([*cues.values()], np.uint8)
    )


def _hashes(words: list[str], field: str = "stem") -> np.ndarray:
    spellings = pa.array(words, pa.string())
    return describe(spellings, look_up(spellings), _BLANK)[field]


def _phrase_hash(words: tuple[int, ...]) -> int:
    with np.errstate(over="ignore"):
        return int(words[0] if len(words) == 1 else mix(words[0], _phrase_hash(words[1:])))


def _cluster(vectors: np.ndarray) -> np.ndarray:
    """Spherical k-means."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    centres = vectors[np.random.default_rng(0).choice(len(vectors), _CLUSTERS, replace=False)]
    for _ in range(15):
        nearest = (vectors @ centres.T).argmax(1)
        np.add.at(centres, nearest, vectors)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return nearest
