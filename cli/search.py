"""Find where something was said, in these words or in others.

A phrase in double quotes must be there as it stands: dialogrank search OUT '"money back" refund'
"""

import argparse
from datetime import timedelta
from typing import Any

from dialogrank.cli.query_options import add_query_options, chosen_slice, listed, print_as_data, print_columns
from dialogrank.cli.terminal import clock, plain

_DAYS = {"day": 1, "week": 7, "month": 28}
_BAR = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "search only the words of this role or speaker, such as customer")
    add = parser.add_argument
    add("query", nargs="+", metavar="QUERY", help="words, a sentence, or phrases in double quotes")
    add("--acts", action="append", default=[], metavar="ACT", help="search only these acts, such as question")
    add("--conversation", metavar="ID", help="search only this conversation")
    about = "count the conversations on the subject in each day, week (the default) or month of four weeks"
    add("--over-time", nargs="?", const="week", choices=_DAYS, help=about)
    add("-n", "--top", type=int, default=10, metavar="N", help="how many to list (%(default)s)")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.queries.search import course, search
    from dialogrank.storage.output import Output

    query = " ".join(arguments.query)
    within = chosen_slice(arguments), arguments.role, listed(arguments.acts), arguments.conversation
    if arguments.over_time:
        table = course(Output(arguments.output), query, *within, timedelta(_DAYS[arguments.over_time]))
    else:
        table = search(Output(arguments.output), query, *within, arguments.top)
    if print_as_data(table, arguments):
        return
    if arguments.over_time:
        _print_course(table.to_pylist(), arguments.over_time)
        return
    if not len(table):
        print(plain(f"Nothing like {query!r} was said"))
    for row in table.to_pylist():
        name = row["conversation_id"] + (f" (part {row['part']})" if row["part"] else "")
        day = row["started_at"] and f"{row['started_at']:%Y-%m-%d}"
        time = "about " * (row["timed"] is False) + clock(row["start"])
        facts = filter(None, [name, day, time, row["speaker"]])
        print(plain(f"{row['rank']:>3}  {'  '.join(facts)}"), plain(f"     {row['quote']}"), sep="\n")


def _print_course(rows: list[dict[str, Any]], period: str) -> None:
    shares = [row["conversations"] / row["all_conversations"] for row in rows]
    lines = [(f"{period} from", "conversations", " share", "")]
    for row, share in zip(rows, shares, strict=True):
        bar = "#" * round(_BAR * share / (max(shares) or 1))
        lines.append(
            (str(row["period"]), f"{row['conversations']:,} of {row['all_conversations']:,}", f"{share:6.1%}", bar)
        )
    print_columns(lines)
