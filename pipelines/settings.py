"""What the user chose, as every pipeline takes it."""

from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import read_metadata
from dialogrank.salience.settings import SalienceSettings
from dialogrank.sequencing import Sequencer
from dialogrank.transforms.locations import open_file


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions = field(default_factory=ReadOptions)
    salience: SalienceSettings = field(default_factory=SalienceSettings)
    model: str = DEFAULT_MODEL
    mask: bool = True
    metadata: str | None = None  # The path of a table to join by conversation id.

    def sequencer(self, idle: float = inf) -> Sequencer:
        if self.metadata is None:
            return Sequencer(self.mask, idle)
        return Sequencer(self.mask, idle, read_metadata(self.metadata, open_file, self.reading))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
