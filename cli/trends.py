"""Show what a slice of the conversations says more and less than the rest.

With no slice, the latest seven days are compared with all before them.
"""

import argparse
import json
import re
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from dialogrank.cli.terminal import counted, plain

if TYPE_CHECKING:
    from dialogrank.salience.index import Index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("output", metavar="OUT", help="the output folder")
    add(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="a condition on metadata, such as queue=billing,app or agent!=maria; may be repeated",
    )
    add("--week", type=week, metavar="WEEK", help="a week from Monday: 2026-W12, or any date in it")
    add("--since", type=moment, metavar="DATE", help="from this date or time on (UTC)")
    add("--until", type=end_of, metavar="DATE", help="up to and with this date, or up to this time")
    add("--against", metavar="INDEX", help="compare with an earlier index, or an earlier output folder's")
    add("--acts", action="append", default=[], metavar="ACT", help="count only these acts, such as question")
    add("--role", help="count only the words of this role or speaker, such as customer")
    add("-n", "--top", type=int, default=10, metavar="N", help="how many to list each way (%(default)s)")
    add("--json", action="store_true", help="print one JSON object a line")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.queries.slices import WEEK, Slice
    from dialogrank.queries.trends import trends
    from dialogrank.storage.output import Output

    since, until = arguments.since, arguments.until
    if arguments.week:
        if since or until:
            arguments.parser.error("--week cannot go with --since or --until")
        since, until = arguments.week, arguments.week + WEEK
    chosen = Slice(arguments.where, since, until) if arguments.where or since or until else None
    acts = [act.strip() for given in arguments.acts for act in given.split(",") if act.strip()]
    against = _earlier_index(arguments.against) if arguments.against else None
    found = trends(Output(arguments.output), chosen, against, acts, arguments.role, arguments.top)
    rows = found.table.to_pylist()
    if arguments.json:
        print("".join(json.dumps(row) + "\n" for row in rows), end="")
        return
    others = (
        f"the {found.other_conversations:,} of {arguments.against}"
        if against
        else f"{found.other_conversations:,} others"
    )
    print(plain(f"{counted(found.conversations, 'conversation')} ({found.chosen}) against {others}"))
    _print_side("Rose", [row for row in rows if row["change"] != "fell"])
    _print_side("Fell", [row for row in rows if row["change"] == "fell"])


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"write {text!r} like 2026-03-25 or 2026-03-25T09:30") from None


def end_of(text: str) -> datetime:
    return moment(text) + timedelta(days=len(text) <= len("2026-01-31"))


def week(text: str) -> datetime:
    numbered = re.fullmatch(r"(\d{4})-?[wW](\d\d?)", text)
    day = date.fromisocalendar(int(numbered[1]), int(numbered[2]), 1) if numbered else moment(text).date()
    return datetime.combine(day - timedelta(days=day.weekday()), time())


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
    lines = [("", "term", "here", "elsewhere", "rank", "with", "examples")] if rows else []
    for number, row in enumerate(rows, 1):
        here = f"{row['share']:.1%} ({row['conversations']:,})"
        elsewhere = "new" if row["change"] == "new" else f"{row['other_share']:.1%} ({row['other_conversations']:,})"
        ranks = f"{row['other_rank'] or '-'} > {row['rank'] or '-'}"
        lists = ", ".join(row["related"]), " ".join(row["examples"])
        lines.append((f"{number:>3}", plain(row["term"]), here, elsewhere, ranks, plain(lists[0]), plain(lists[1])))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
