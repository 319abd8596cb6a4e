"""Find the conversations most like a given one, a transcript file or a phrase, with the terms they share."""

import argparse
import json
import os
from typing import TYPE_CHECKING

from dialogrank.cli.terminal import plain
from dialogrank.errors import DialogrankError

if TYPE_CHECKING:
    import pyarrow as pa

    from dialogrank.storage.output import Output

_FILE_ENDINGS = (".json", ".jsonl", ".csv", ".tsv", ".vtt", ".srt", ".txt", ".ctm", ".stm", ".parquet", ".xlsx", ".gz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT", help="the output folder")
    parser.add_argument("query", nargs="*", metavar="QUERY", help="a conversation's id, else a file, else a phrase")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--conversation", metavar="ID", help="the query is a conversation of OUT")
    kinds.add_argument("--file", metavar="FILE", help="the query is a transcript, in any format")
    kinds.add_argument("--text", metavar="PHRASE", help="the query is a phrase")
    parser.add_argument("-n", "--top", type=int, default=10, metavar="N", help="how many to list (%(default)s)")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.storage.output import Output

    query = " ".join(arguments.query)
    if bool(query) == bool(arguments.conversation or arguments.file or arguments.text):
        arguments.parser.error("give one query: a conversation's id, a file or a phrase")
    subject, table = _search(Output(arguments.output), query, arguments)
    rows = table.drop_columns("query").to_pylist()
    if arguments.json:
        print("".join(json.dumps(row) + "\n" for row in rows), end="")
        return
    print(plain(f"Most like {subject}:" if rows else f"No conversation shares a term with {subject}"))
    names = [plain(row["conversation_id"]) + (f" (part {row['part']})" if row["part"] else "") for row in rows]
    for name, row in zip(names, rows, strict=True):
        print(f"{row['rank']:>3}  {name:<{max(map(len, names))}}  {row['score']:.2f}  {plain(', '.join(row['terms']))}")


def _search(output: "Output", query: str, arguments: argparse.Namespace) -> tuple[str, "pa.Table"]:
    """What the query was taken to be, and its matches."""
    from dialogrank.data.names import find_conversation
    from dialogrank.queries.similar import similar_to_conversations, similar_to_texts

    if name := arguments.conversation or query:
        ids = output.table("conversations", ["conversation_id"])["conversation_id"]
        is_new_file = os.path.isfile(query) and ids.index(name).as_py() < 0  # It may be named like an earlier one.
        if not is_new_file and (found := find_conversation(ids, name)):
            return f"the conversation {found}", similar_to_conversations(output, [found], arguments.top)
        if arguments.conversation:
            raise DialogrankError(f"{output.folder} has no conversation {name!r}")
    if arguments.file or os.path.isfile(query) or query.lower().endswith(_FILE_ENDINGS):
        path = arguments.file or query
        return f"the file {path}", similar_to_texts(output, [_text_of(path)], arguments.top)
    text = arguments.text or query
    return f'the phrase "{text}"', similar_to_texts(output, [text], arguments.top)


def _text_of(path: str) -> str:
    from dialogrank.api import read_transcripts
    from dialogrank.data.records import describe_reject

    reading = read_transcripts(path)
    if not len(reading.records):
        cause = describe_reject(reading.rejects.to_pylist()[0]) if len(reading.rejects) else "it holds no words"
        raise DialogrankError(f"{path} could not be read: {cause}")
    return " ".join(reading.records["text"].drop_null().to_pylist())
