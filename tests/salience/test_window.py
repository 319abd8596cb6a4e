"""The incremental window against the paper's dense definition, which ranks the whole dictionary afresh."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogrank.salience import window
from dialogrank.salience.ranks import DEFAULT, PAPER, PRINTED, absent_ranks, rrd, segment_ranks, term_score
from dialogrank.salience.window import slide

SIZE = 30
# Term `t` has the universal rank `t + 1`.
PROFILES = np.column_stack([np.arange(1.0, SIZE + 1), np.linspace(1, 2, SIZE), np.full(SIZE, 9.0), np.full(SIZE, 7.0)])
ARRIVALS = st.lists(
    st.tuples(st.integers(0, SIZE - 1) | st.integers(0, 4), st.sampled_from([0, 0, 0.25, 0.5, 1, 4, 30])),
    min_size=1,
    max_size=80,
)


def dense_ranks(said):
    counts = Counter(said)
    return {term: rank for rank, term in enumerate(sorted(range(SIZE), key=lambda term: (-counts[term], term)), 1)}


def dense_scores(said, form):
    ranks = dense_ranks(said)
    return {term: term_score(PROFILES[term], ranks[term], count, form, 1.3) for term, count in Counter(said).items()}


def run(arrivals, length, hop, form=PAPER, threshold=np.inf, top=SIZE):
    terms, gaps = zip(*arrivals, strict=True)
    terms, clock = np.array(terms), np.cumsum(gaps, dtype=float)
    ticks = np.array([1]), np.array([int((clock[-1] + length) / hop) + 1])
    found = slide(np.array([0, len(terms)]), terms, clock, PROFILES, ticks, length, hop, form, 1.3, threshold, top)
    return terms, clock, *found


@given(ARRIVALS, st.sampled_from([1.0, 4.0, 20.0]), st.sampled_from([DEFAULT, PAPER, PRINTED]))
def test_every_arrival_equals_the_dense_definition(arrivals, length, form):
    terms, clock, events, _ = run(arrivals, length, 1.0, form, threshold=0.4)
    episodes = {}
    for at, term in enumerate(terms):
        said = terms[: at + 1][clock[: at + 1] > clock[at] - length].tolist()
        scores = dense_scores(said, form)
        episodes[term] = at if said.count(term) == 1 else episodes[term]
        assert (events.counts[at], events.ranks[at]) == (said.count(term), dense_ranks(said)[term])
        assert events.episodes[at] == episodes[term]
        assert events.crossed[at] == (scores[term] > 0.4 and scores[term] == max(scores.values()))


@given(ARRIVALS, st.sampled_from([1.0, 4.0]), st.sampled_from([DEFAULT, PAPER, PRINTED]), st.sampled_from([3, SIZE]))
def test_the_sorted_list_equals_the_dense_definition_after_every_event(arrivals, length, form, top):
    """Times are multiples of the hop, so there is a position after every arrival and every departure."""
    terms, clock, _, positions = run(arrivals, length, 0.25, form, top=top)
    for tick in range(1, int((clock[-1] + length) * 4) + 2):
        scores = dense_scores(terms[(tick / 4 - length <= clock) & (clock < tick / 4)].tolist(), form)
        rows = positions.ticks == tick
        assert positions.ranks[rows].tolist() == list(range(1, min(len(scores), top) + 1))
        assert positions.scores[rows] == pytest.approx(sorted(scores.values(), reverse=True)[:top])
        assert positions.scores[rows] == pytest.approx([scores[term] for term in positions.slots[rows]])


@given(st.lists(st.integers(0, SIZE - 1), min_size=1))
def test_whole_segments_and_absent_terms_equal_the_dense_definition(said):
    present, counts = np.unique(said, return_counts=True)
    absent, ranks = np.setdiff1d(np.arange(SIZE), present), dense_ranks(said)
    assert segment_ranks(np.zeros(len(present), int), counts, present + 1).tolist() == [ranks[t] for t in present]
    assert absent_ranks(absent + 1, present + 1).tolist() == [ranks[term] for term in absent]


def test_the_presets_are_the_printed_equation_and_the_papers_examples():
    assert rrd(253, 8, PRINTED, 1.3) == pytest.approx(245 / 253**1.3)
    assert rrd(253, 8, PAPER, 1.3) == pytest.approx(245 / 8**1.3)
    assert rrd(3, 8, PRINTED, 0) == 5


def test_a_full_window_lets_its_oldest_word_go():
    _, _, events, _ = run([(0, 0)] * 5 + [(1, 0)] * window.CAPACITY + [(0, 0)], 120.0, 15.0)
    assert events.counts[-2:].tolist() == [window.CAPACITY, 1]
