"""A live stream and an archive give the same rows."""

import pytest

from dialogrank.analyses.stage import run_stage
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.stage import SalienceStage
from tests.helpers import assert_same_rows, chunk_of, random_rows, rows_in_pieces

SETTINGS = [
    SalienceSettings(alert_rate=0.5),
    SalienceSettings(window=10, hop=3, alert_rate=0.9, by_speaker=True, mute=("engine",)),
    SalienceSettings(window=20, threshold=0.3, watch=("brake", "so the", "b:tyres", "yeah so the")),
    SalienceSettings(window=7, hop=7, scoring="paper", alert_rate=0.5),
    SalienceSettings(scoring="printed", alpha=1, threshold=0.5, by_speaker=True),
]


@pytest.mark.parametrize("seed", range(10))
def test_rows_do_not_depend_on_chunking(random_index, seed):
    stage = SalienceStage(random_index, SETTINGS[seed % len(SETTINGS)])
    chunk = chunk_of(random_rows(seed, conversations=8, turns=60))
    whole, _ = run_stage(stage, chunk)
    assert all(len(table) for table in whole.values())
    assert_same_rows(rows_in_pieces(stage, chunk, seed), whole)
