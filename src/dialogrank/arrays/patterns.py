"""Regular expressions over Arrow strings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    """Whether each string holds a match, in RE2's syntax."""
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)
