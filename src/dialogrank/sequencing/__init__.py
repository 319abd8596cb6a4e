"""Records become chunks. Only this package decides order, duplicates, lateness, closes and missing times."""

from dialogrank.sequencing.sequencer import Sequencer, sequence

__all__ = ["Sequencer", "sequence"]
