import os

import pytest

from tests.pipelines.histories import History

FIRST, _, LAST = os.environ.get("DIALOGRANK_HISTORIES", "0-9").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST)))
def test_a_random_history_stores_just_the_words_that_it_should(seed, tmp_path, command, demo):
    History(seed, tmp_path, command, demo / "index").play(length=6)
