"""How fast each family of formats is read into records, on one core, by CPU time.

python benchmarks/readers.py [../shared]
"""

import io
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dialogrank.data.records import Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import plan, read, read_messages

ROUNDS = 5
SAMPLES = (
    "whisper/whisper-timestamped.json",
    "amazon-transcribe/speaker-labels.json",
    "deepgram/speakers-utterances.json",
    "google-stt/v1-diarized-nanos.json",
    "vtt-zoom/zoomgroupstats.vtt",
    "srt/postgresfm.srt",
    "ctm/earnings21-rev.ctm",
    "plain-text/dialog2flow-call.txt",
)
OPTIONS = ReadOptions()


def read_file(name: str, data: bytes) -> list[Reading]:
    def open_file(path: str) -> io.BytesIO:
        return io.BytesIO(data)

    pieces = plan(name, name, len(data), open_file, OPTIONS)
    return [reading for piece in pieces for reading in read(piece, open_file, OPTIONS)]


def read_batch(lines: list[bytes]) -> list[Reading]:
    return [read_messages(lines, "topic", range(len(lines)), OPTIONS)]


def written(write: Callable[[pa.Table, io.BytesIO], None], table: pa.Table) -> bytes:
    sink = io.BytesIO()
    write(table, sink)
    return sink.getvalue()


def cases(shared: Path) -> Iterator[tuple[str, Callable[[], list[Reading]]]]:
    words = pq.read_table(
        shared / "data/ami-words.parquet", columns=["conversation_id", "speaker", "word", "start", "end"]
    )
    turns = pa.concat_tables([pq.read_table(shared / "data/abcd-turns.parquet")] * 10)
    for kind, table in (("words", words), ("turns", turns)):
        lines = [json.dumps(row).encode() for row in table[:200_000].to_pylist()]
        yield f"Parquet, {kind}", partial(read_file, "a.parquet", written(pq.write_table, table))
        yield f"CSV, {kind}", partial(read_file, "a.csv", written(pyarrow.csv.write_csv, table))
        yield f"JSON Lines, {kind}", partial(read_file, "a.jsonl", b"\n".join(lines))
        for count in (3, 50_000):
            yield f"{count:,} messages, {kind}", partial(read_batch, lines[:count])
    for sample in ("../data/icsi-words.parquet", *SAMPLES):
        yield sample.removeprefix("../data/"), partial(read_file, sample, (shared / "samples" / sample).read_bytes())


def main(shared: Path) -> None:
    print(f"{'input':40} {'words':>10} {'ms':>9} {'words/s':>12}")
    for name, run in cases(shared):
        texts = (reading.records["text"] for reading in run())
        words = sum(pc.sum(pc.list_value_length(pc.utf8_split_whitespace(text))).as_py() for text in texts)
        times = []
        for _ in range(ROUNDS):
            began = time.process_time()
            run()
            times.append(time.process_time() - began)
        print(f"{name:40} {words:10,} {1000 * min(times):9.1f} {words / min(times):12,.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
