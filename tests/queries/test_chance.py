from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogrank import Output
from dialogrank.queries.chance import Comparison
from dialogrank.queries.trends import trends
from tests.processes import write_lines


@given(st.integers(1, 40), st.integers(1, 40), st.data())
def test_p_values_are_fishers(our_total, other_total, data):
    ours, others = data.draw(st.integers(0, our_total)), data.draw(st.integers(0, other_total))
    both = ours + others
    ways = [comb(our_total, count) * comb(other_total, both - count) for count in range(ours, both + 1)]
    expected = (sum(ways) - ways[0] / 2) / comb(our_total + other_total, both)
    [found] = Comparison(np.array([ours]), np.array([others]), our_total, other_total).p_values()
    assert found == pytest.approx(expected) or (found == 1 and expected > 0.1)


def test_chance_gives_no_more_than_is_allowed():
    rng, listed = np.random.default_rng(0), np.zeros(2)
    rates = 0.5 / np.arange(1, 2001) ** 0.8
    for _ in range(100):
        comparison = Comparison(rng.binomial(250, rates), rng.binomial(750, rates), 250, 750)
        listed += comparison.rises(0.2)[0].sum(), comparison.arrivals(0.2).sum()
    assert listed.min() > 0 and listed.max() <= 30


def test_a_passing_mention_in_a_long_meeting_counts_for_less_than_its_subject(command, tmp_path):
    def meeting(number):
        said = " merger" * 6 + " biscuit" if number >= 10 else ""
        text = "so we went on to the point " * 700 + said
        return {"conversation_id": f"m{number}", "text": text, "started_at": f"2026-03-{2 + 14 * (number >= 10):02}"}

    source = write_lines(tmp_path / "a.jsonl", map(meeting, range(18)))
    command("analyze", source, "-o", tmp_path / "out", "--skip", "acts")
    [row] = trends(Output(tmp_path / "out")).table.to_pylist()
    assert (row["term"], row["conversations"]) == ("merger", 8) and "biscuit" not in row["related"]
