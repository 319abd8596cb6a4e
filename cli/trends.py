"""Show which themes and terms rose or fell in a slice of the conversations, by more than chance would explain.

With no slice, the latest seven days are compared with all before them.
"""

import argparse
from typing import TYPE_CHECKING, Any

from dialogrank.cli.query_options import add_query_options, chosen_slice, listed, print_as_data, print_columns
from dialogrank.cli.terminal import counted, plain

if TYPE_CHECKING:
    from dialogrank.salience.index import Index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "count only the words of this role or speaker, such as customer", compares=True)
    add = parser.add_argument
    add("--against", metavar="INDEX", help="compare with an earlier index, or an earlier output folder's")
    add("--acts", action="append", default=[], metavar="ACT", help="count only these acts, such as question")
    add("--all", action="store_true", help="list the terms that moved most, even where chance would explain it")
    add("-n", "--top", type=int, default=10, metavar="N", help="how many to list each way (%(default)s)")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.queries.trends import trends
    from dialogrank.storage.output import Output

    if arguments.against and arguments.previous:
        arguments.parser.error("--previous cannot go with --against")
    against = _earlier_index(arguments.against) if arguments.against else None
    narrowing = listed(arguments.acts), arguments.role, arguments.top, arguments.all
    found = trends(Output(arguments.output), chosen_slice(arguments), against, *narrowing)
    if print_as_data(found.table, arguments):
        return
    rows, count = found.table.to_pylist(), f"{found.other_conversations:,}"
    others = f"the {count} of {arguments.against or 'the period before'}"
    others = others if against or arguments.previous else f"{count} others"
    print(plain(f"{counted(found.conversations, 'conversation')} ({found.chosen}) against {others}"))
    if not rows:
        print("\nNothing changed by more than chance would explain.")
        return
    _print_side("Rose", [row for row in rows if row["change"] != "fell"])
    _print_side("Fell", [row for row in rows if row["change"] == "fell"])


def _earlier_index(folder: str) -> "Index":
    from dialogrank.salience.index_files import ABOUT_FILE
    from dialogrank.storage.index_store import CURRENT, load_index, read_version
    from dialogrank.storage.locations import as_location
    from dialogrank.storage.output import Output

    location = as_location(folder)
    if (location / ABOUT_FILE).exists():
        return read_version(location)
    is_output = (location / "run.json").exists() and not (location / CURRENT).exists()
    return Output(location).index() if is_output else load_index(location)


def _print_side(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}" if rows else f"\n{title}: nothing")
    lines = [("", "what", "kind", "here", "elsewhere", "with", "examples")] if rows else []
    for number, row in enumerate(rows, 1):
        here = f"{row['share']:.1%} ({row['conversations']:,})"
        elsewhere = "new" if row["change"] == "new" else f"{row['other_share']:.1%} ({row['other_conversations']:,})"
        lists = ", ".join(row["related"]), " ".join(row["examples"])
        lines.append((f"{number:>3}", row["term"], row["kind"], here, elsewhere, *lists))
    print_columns(lines)
