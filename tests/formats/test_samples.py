"""Files as real tools wrote them, through the command."""

import csv
from collections import defaultdict

import pyarrow.parquet as pq
import pytest

from dialogrank.cli.main import main


def test_the_whole_folder_gives_each_file_its_words_speakers_and_times(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(shared / "samples")
    assert main(["analyze", ".", "-o", str(tmp_path / "out"), "--model", "fast"]) == 0
    conversations = {row["conversation_id"]: row for row in pq.read_table(tmp_path / "out/conversations").to_pylist()}
    speakers = defaultdict(set)
    for row in pq.read_table(tmp_path / "out/utterances").to_pylist():
        speakers[row["conversation_id"]] |= {row["speaker"]} - {None}
    assert pq.read_table(tmp_path / "out/rejects")["source"].to_pylist() == ["expected.tsv"]
    with open("expected.tsv", encoding="utf-8") as listing:
        for expected in csv.DictReader(listing, delimiter="\t", quoting=csv.QUOTE_NONE):
            file = expected["file"]
            ids = {file}
            if file.endswith((".ctm", ".stm")):  # These name their recordings.
                ids = {line.split()[0] for line in (shared / "samples" / file).read_text().splitlines() if line}
            found = [conversations[name] for name in ids]
            named = {(name if file.endswith(".ctm") else "", speaker) for name in ids for speaker in speakers[name]}
            assert sum(row["word_count"] for row in found) == int(expected["words"]), file
            assert len(named) == int(expected["speakers"]), file
            if expected["first_start"]:
                span = min(row["start"] for row in found), max(row["end"] for row in found)
                assert span == pytest.approx((float(expected["first_start"]), float(expected["last_end"])), abs=1e-3)
