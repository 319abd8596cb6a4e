"""Has an installed release write the golden files of its format version, from the synthetic examples.

    python tests/golden/write.py PATH_TO_ITS_COMMAND tests/golden/v2

Stored folders record absolute paths, so the release works in `ROOT`, which must be free and writable.
"""

import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

ROOT = Path("/golden")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/calls/help-line.csv"
FORGOTTEN = "call-003"


def calls(first: int, last: int) -> list[dict]:
    with EXAMPLES.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if first <= int(row["conversation_id"][-3:]) <= last]


def write_csv(name: str, rows: list[dict]) -> None:
    (ROOT / name).parent.mkdir(exist_ok=True)
    with (ROOT / name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_output_and_index(run) -> None:
    first = calls(1, 12)
    write_csv("calls/first.csv", [*first, first[0] | {"start": "soon"}])
    run("analyze", "calls", "-o", "output", "--watch", "tow")
    run("index", "calls", "-o", "index")
    write_csv("calls/second.csv", calls(13, 16))
    run("index", "calls", "-o", "index", "--update")
    run("forget", FORGOTTEN, "--index", "index")


def write_model(run) -> None:
    """The labels are the shipped model's own."""
    acts = pq.read_table(ROOT / "output/acts", columns=["conversation_id", "speaker", "start", "end", "text", "act"])
    write_csv(
        "model/labelled.csv", acts.sort_by([("conversation_id", "ascending"), ("start", "ascending")]).to_pylist()
    )
    run("train", "model/labelled.csv", "-o", "model/model.npz", "--max-features", "300")
    (ROOT / "model/scores.json").write_text(
        run("evaluate", "model/labelled.csv", "--model", "model/model.npz", "--json")
    )


def write_killed_stream(command: str) -> None:
    """One call has closed. Two are open, with turns in the checkpoint and later ones only in the journal."""
    closed = [*calls(17, 17), {"conversation_id": "call-017", "ended": True}]
    still_open = sorted(calls(18, 19), key=lambda row: float(row["start"]))
    third = len(still_open) // 3
    log, recovery = ROOT / "live/talk.jsonl", ROOT / "stream/.dialogrank/recovery"
    log.parent.mkdir()

    def run_until(rows: list[dict], roll: int, is_done) -> None:
        options = ["--index", "index", "--lateness", "0", "--roll", str(roll), "--watch", "airbags"]
        with subprocess.Popen([command, "stream", "live", "-o", "stream", *options], cwd=ROOT) as process:
            time.sleep(15)
            with log.open("a") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
            while not is_done():
                time.sleep(0.01)
            process.kill()

    def is_checkpointed() -> bool:
        time.sleep(3)
        return not list(recovery.glob("journal/*.arrow"))

    run_until([*closed, *still_open[:third]], 1, is_checkpointed)
    run_until(still_open[third : 2 * third], 600, lambda: list(recovery.glob("journal/*.arrow")))
    (ROOT / "rest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in still_open[2 * third :]))


def main(command: str, target: str) -> None:
    def run(*arguments: str) -> str:
        return subprocess.run([command, *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout

    ROOT.mkdir()
    write_output_and_index(run)
    write_model(run)
    write_killed_stream(command)
    (ROOT / "output/report.html").unlink()  # Every release writes its own.
    shutil.move(ROOT, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
