"""What the kernels that find personal words are given."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

# For functions that kernels call for each word. They allocate nothing, and counting references would treble their time.
inner = register_jitable(_nrt=False)
wide = cast(Callable[[Any], int], np.int64)  # numba keeps a narrow integer narrow, and makes floats of mixed signs.

# A part's words in the flat arrays: where its first word ever would be, its new words, and the end of the decided ones.
SPAN = np.dtype([(name, "<i8") for name in ("origin", "new", "stop", "decided", "closed")])


class Words(NamedTuple):
    entries: np.ndarray  # The lexicon's, for each distinct spelling.
    spelling: np.ndarray  # From here on, a value for each word.
    channel: np.ndarray
    clock: np.ndarray
    opens_turn: np.ndarray
    ends_turn: np.ndarray
