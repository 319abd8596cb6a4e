"""Words a second through the sliding window, on one core, for small and large vocabularies.

    python benchmarks/window.py

The words are drawn by Zipf's law, 2.5 a second, into calls of 2,000 words. Every word is ranked, so each one is an
arrival and a departure. The time covers counting the terms and looking up their ranks, but not splitting text.
"""

import time

import numpy as np
import pyarrow as pa

from dialogrank.salience.ranks import Ranking
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.tally import Stream, count_stream
from dialogrank.salience.vocabulary import build_vocabulary
from dialogrank.salience.window import advance_windows

CALLS, CALL_WORDS, PACE, CALLS_IN_CHUNK = 1000, 2000, 2.5, 100


def words_a_second(size: int, settings: SalienceSettings, with_positions: bool) -> float:
    counts = np.maximum(10 * size // np.arange(1, size + 1), 1)
    totals = pa.table(
        {"term": [f"w{rank}x" for rank in range(size)], "count": counts, "conversations": counts // 2 + 1}
    )
    ranking = Ranking(build_vocabulary(totals, int(counts[0]), int(counts.sum())), settings)
    drawn = np.random.default_rng(0).choice(size, CALLS * CALL_WORDS, p=counts / counts.sum())
    numbers, offsets = np.tile(np.arange(CALL_WORDS), CALLS_IN_CHUNK), np.arange(CALLS_IN_CHUNK + 1) * CALL_WORDS
    last_tick = int(CALL_WORDS / PACE / settings.hop) + 1
    ticks = (np.full(CALLS_IN_CHUNK, 1), np.full(CALLS_IN_CHUNK, last_tick)) if with_positions else None
    streams = [
        Stream(offsets, keys, numbers, numbers / PACE, np.zeros(len(keys), np.int32))
        for keys in ranking.vocabulary.keys[drawn].reshape(CALLS // CALLS_IN_CHUNK, -1)
    ]
    seconds = []
    for _ in range(3):
        start = time.process_time()
        for stream in streams:
            advance_windows(stream, count_stream(stream), ranking, settings, ticks=ticks)
        seconds.append(time.process_time() - start)
    return len(drawn) / min(seconds)


if __name__ == "__main__":
    print("| Vocabulary | Events alone | With the top terms of every position |\n|---|---|---|")
    for size in (10_000, 1_000_000):
        rates = (words_a_second(size, SalienceSettings(), with_positions) for with_positions in (False, True))
        print(f"| {size:,} | " + " | ".join(f"{rate / 1e6:.1f} million words/s" for rate in rates) + " |")
