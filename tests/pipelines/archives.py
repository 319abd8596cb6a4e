"""Small synthetic archives, and ways to look at the folders made from them."""

from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

import dialogrank
from dialogrank.storage.locations import Location
from tests.helpers import random_rows
from tests.processes import write_lines


def night(number, conversations=4, **columns):
    """Conversations `nN-call-0` and up."""
    rows = random_rows(number, conversations, turns=8)
    return [row | {"conversation_id": f"n{number}-{row['conversation_id']}"} | columns for row in rows]


def write_night(folder, number, **columns):
    return write_lines(folder / f"night-{number}.jsonl", night(number, **columns))


def said(conversation, text, **columns):
    return {"conversation_id": conversation, "speaker": "A", "text": text} | columns


@contextmanager
def interrupted(monkeypatch, method, at):
    """Presses Ctrl-C when a method of `Location` is called on a path that holds `at`."""
    original = getattr(Location, method)

    def stop(place, *arguments):
        if at in place.path:
            raise KeyboardInterrupt
        original(place, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Location, method, stop)
        yield


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in Location(str(folder)).files()}


def ranks(index):
    index = dialogrank.load_index(index) if isinstance(index, Path) else index
    return index.conversation_count, index.word_count, index.terms.to_pylist()


def rebuilt(source):
    return ranks(dialogrank.build_index(source))


def uses(index, term):
    return sum(row["count"] for row in ranks(index)[2] if row["term"] == term)


def files_with(folder, text):
    """Looks at names, at bytes, and at every value of a Parquet file."""

    def content(path):
        return str(pq.read_table(path).to_pydict()) if path.suffix == ".parquet" else path.read_text(errors="replace")

    return [path for path in folder.rglob("*") if path.is_file() and text in path.name + content(path).lower()]
