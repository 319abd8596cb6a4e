"""The tagger's weights and word lists, and the file that holds them."""

from enum import IntEnum
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dialogrank.masking.kinds import Kind

FORMAT = 1
FEATURE_BITS = 21
HIDDEN = 48
CLASSES = int(Kind.REFERENCE) + 1
TURN_AHEAD, TABLE_AHEAD = 8, 3  # How many later words are read, in a turn record and in a word table.


class Cue(IntEnum):
    """What a phrase such as "date of birth" is about. Those before SERVING can be asked for."""

    NONE = 0
    NAME = 1
    ADDRESS = 2
    EMAIL = 3
    PASSWORD = 4
    QUESTION = 5  # A security question.
    USERNAME = 6
    BIRTH = 7
    SPELLING = 8  # Up to here, the answer may be in everyday words.
    POSTCODE = 9
    PHONE = 10
    CARD = 11
    CODE = 12  # A card's security code.
    EXPIRY = 13
    PIN = 14
    ACCOUNT = 15
    NUMBER = 16
    ORDER = 17
    REFERENCE = 18
    AMOUNT = 19
    DATE = 20
    THING = 21  # A product, a company or a place.
    SERVING = 22  # What only an agent says.
    NEEDING = 23  # What only a customer says.
    MEETING = 24
    ASKING = 25  # "Your", "may I".
    INTRODUCING = 26  # "This is", "Mr".


class Vocabulary(NamedTuple):
    """What is known of words before any training, by their sorted hashes. Position 0 stands for all other words."""

    hashes: np.ndarray
    clusters: np.ndarray  # Of words with like meanings.
    usages: np.ndarray  # How common it is in lower case, times 4, plus how common with a capital; each from 0 to 3.
    listings: np.ndarray  # GIVEN_NAME, FAMILY_NAME, ENDS_CUE and GRAMMAR.
    cue_hashes: np.ndarray  # Of phrases of up to three words.
    cues: np.ndarray


GIVEN_NAME, FAMILY_NAME, ENDS_CUE, GRAMMAR = 1, 2, 4, 8


class Network(NamedTuple):
    """One hidden layer. It sums integers, so no result depends on the order of the sum or on the processor."""

    rows: np.ndarray  # For each feature's hash, its row of `weights`. Row 0 is zeros, for features that are not known.
    weights: np.ndarray  # int8.
    output: np.ndarray  # For each kind, int32 weights of the hidden units, and then a bias.
    scale: float  # Turns the output into logits.


def save_model(path: Path, vocabulary: Vocabulary, features: np.ndarray, network: Network) -> None:
    arrays: dict[str, Any] = {"format": FORMAT, "features": features} | vocabulary._asdict() | network._asdict()
    del arrays["rows"]
    np.savez_compressed(path, **arrays)


@cache
def load_model() -> tuple[Vocabulary, Network]:
    with as_file(files(__package__) / "data/tagger.npz") as path, np.load(path) as file:
        features, rows = file["features"], np.zeros(1 << FEATURE_BITS, np.uint16)
        rows[features] = np.arange(1, len(features) + 1)
        network = Network(rows, file["weights"], file["output"], float(file["scale"]))
        return Vocabulary(*(file[name] for name in Vocabulary._fields)), network
