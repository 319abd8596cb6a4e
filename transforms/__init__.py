"""Beam transforms over the core, for use in any pipeline."""

from dialogrank.transforms.branches import FindSalience, TagActs
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.live import AnalyzeLive
from dialogrank.transforms.read import ReadRows, ReadTranscripts
from dialogrank.transforms.sequence import Sequence
from dialogrank.transforms.write import WriteTables

__all__ = [
    "AnalyzeLive",
    "BuildIndex",
    "FindSalience",
    "NamedTables",
    "ReadRows",
    "ReadTranscripts",
    "Sequence",
    "TagActs",
    "WriteTables",
]
