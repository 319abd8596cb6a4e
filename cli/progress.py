"""Shows how far a batch job has come, on standard error."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from dialogrank.cli.terminal import status_line
from dialogrank.transforms.counters import watching


@contextmanager
def batch_progress(*passes: str) -> Iterator[None]:
    """`passes` names the counters that each reach the number of words by the end of the job."""
    counts: Counter[str] = Counter()

    def describe() -> str:
        if not counts:  # Workers in other processes report to their runner, not to this one.
            return "Running"
        if counts["pieces_read"] < counts["pieces_planned"] or not counts["words_ordered"]:
            return f"Reading: {counts['records_read']:,} records"
        done = sum(counts[name] for name in passes) / len(passes) / max(counts["words_read"], 1)
        return f"Analyzing about {counts['words_read']:,} words: {min(done, 1):.0%}"

    with watching(lambda name, amount: counts.update({name: amount})), status_line(describe):
        yield
