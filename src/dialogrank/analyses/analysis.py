"""What an analysis declares about itself, so that every interface can run, store, skip and forget it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa

from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Tables
from dialogrank.settings import Settings

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

# The branches run side by side. Only the first has the index. Savepoints know them by these names.
SALIENCE, ACTS = BRANCHES = ("salience", "acts")


class Scope(Enum):
    """What a setting can bind: it may not change while that is added to."""

    INDEX = "index"
    OUTPUT = "output"
    STREAM = "stream"  # The open conversations of one.


class Learner(Protocol):
    """Learns from a bounded sample of the whole corpus. The index keeps both the sample and what was learned."""

    def sample(self, chunk: Chunk, counts: pa.Table, settings: Settings) -> pa.Table:
        """Rows for those whole conversations that could be in the sample. `forget` goes by `conversation_id`."""

    def trim(self, sample: pa.Table) -> pa.Table:
        """The rows to keep. The result must not depend on their order, nor on whether some were trimmed before."""

    def learn(self, sample: pa.Table, index: "Index", previous: Tables, settings: Settings) -> Tables:
        """The tables of `index.learned[name]`. `previous` has those of the version that is being updated, if any.

        An update's sample is the old one and that of the new input, not yet trimmed together, so that what is new
        can be seen. The index keeps them trimmed, unless a table named "sample" is given back.
        """


@dataclass(frozen=True, eq=False)
class Analysis:
    """Declaring one imports nothing heavy, since queries read the registry too. Its functions import what they need."""

    name: str  # For `--skip`, and the key of its state and of what it learned.
    branch: str
    stage: Callable[[Settings, "Index"], Any]  # Makes its `Stage`. In the acts branch the index is None.
    tables: Mapping[str, pa.Schema] = field(default_factory=dict)
    # Earlier analyses. `advance` then takes a third argument: what they made of the same chunk, which may include
    # things that are not output tables. One of the other branch is run again in this one, so it may not use the index.
    needs: tuple[str, ...] = ()
    # Columns that it adds to their tables. Its stage gives these, and any that it revises, row for row with theirs.
    columns: Mapping[str, pa.Schema] = field(default_factory=dict)
    essential: bool = False  # It cannot be skipped.
    binds: Callable[[Settings, Scope], dict[str, Any]] = lambda settings, scope: {}  # By the names that users see.
    models: Callable[[Settings], dict[str, str]] = lambda settings: {}  # Loads them, and gives their versions.
    learner: Callable[[], Learner] | None = None
