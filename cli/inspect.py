"""Show how a file is read: its format, its speakers, its first turns and what is rejected.

Nothing is stored, and nothing is masked.
"""

import argparse
import os

from dialogrank.cli.query_options import print_columns
from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.cli.terminal import clock, counted, plain, shortened

_TURNS, _SPEAKERS, _REJECTS = 8, 12, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a transcript on this machine")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> None:
    import pyarrow.compute as pc

    from dialogrank.analyses.stage import run_stage
    from dialogrank.data.records import describe_reject, join_readings
    from dialogrank.formats.reading import Piece, read
    from dialogrank.sequencing.sequencer import Sequencer
    from dialogrank.storage.locations import open_file
    from dialogrank.utterances.stage import UtteranceStage

    path = arguments.file
    readings = list(read(Piece(path, path, os.path.getsize(path)), open_file, read_options(arguments)))
    reading = join_readings(readings)
    lines = [("Format", readings[-1].format or ("not a transcript" if reading.skipped_files else "unknown"))]
    if len(reading.records):
        chunk = Sequencer(mask=False).finish(reading.records)[0]
        turns = run_stage(UtteranceStage(), chunk)[0]["utterances"]
        speakers = pc.unique(turns["speaker"]).drop_null().to_pylist()
        is_timed = reading.records["start"].null_count < len(reading.records)
        lines += [
            ("Holds", f"{counted(len(chunk), 'conversation')}, {counted(len(chunk.words), 'word')}"),
            ("Times", "in the file" if is_timed else "none, so they are estimated"),
            ("Speakers", "; ".join(speakers[:_SPEAKERS]) + "; ..." * (len(speakers) > _SPEAKERS) or "none"),
            ("Metadata", shortened(", ".join(map("=".join, chunk.parts["metadata"][0].as_py() or ())), 100) or "none"),
        ]
    print_columns(lines)
    if len(reading.records):
        print()
        first = turns[:_TURNS].to_pylist()
        print_columns([(clock(row["start"]), row["speaker"] or "", shortened(row["text"], 90)) for row in first])
    if len(reading.rejects):
        print(f"\nRejected  {counted(len(reading.rejects), 'record')}")
        print("\n".join(plain(f"  {describe_reject(row)}") for row in reading.rejects[:_REJECTS].to_pylist()))
