"""Tells milliseconds from seconds by how slowly people would have to be speaking."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LOOKS_LIKE_MILLISECONDS = "the times look like milliseconds; pass --time-unit ms, or --time-unit s if they are seconds"


@dataclass(frozen=True)
class Pace:
    """Rows whose times name no unit."""

    start: np.ndarray  # NaN where there is none, or it is a date.
    end: np.ndarray
    texts: pa.StringArray

    def too_slow_rows(self) -> np.ndarray:
        """Rows with whole-number times in which each word would last a minute or more."""
        slow = (self.end - self.start >= 60) & (self.start == np.floor(self.start)) & (self.end == np.floor(self.end))
        if slow.any():
            rows = np.flatnonzero(slow)
            words = pc.utf8_split_whitespace(self.texts.take(rows).fill_null("")).value_lengths().to_numpy()
            letters = pc.utf8_length(self.texts.take(rows).fill_null("")).to_numpy()
            slow[rows] = (self.end - self.start)[rows] >= 60 * np.maximum(words, letters / 10)
        return slow

    def too_slow_table(self, conversations: np.ndarray) -> bool:
        """Whether most rows are too slow or, with no ends, come 1,000 or more after the row before."""
        timed = ~np.isnan(self.start)
        if np.nanmax(self.start[:1000] % 1, initial=0) > 0:
            return False
        if ended := np.count_nonzero(timed & ~np.isnan(self.end)):
            return bool(2 * np.count_nonzero(self.too_slow_rows()) > ended)
        starts, owners = self.start[timed], conversations[timed]
        if (starts != np.floor(starts)).any():
            return False
        order = np.lexsort((starts, owners))
        gaps = np.diff(starts[order])[np.diff(owners[order]) == 0]
        is_words = not pc.any(pc.match_substring(self.texts, " ")).as_py()
        return len(gaps) >= 2 and bool(np.median(gaps) >= (100 if is_words else 1000))
