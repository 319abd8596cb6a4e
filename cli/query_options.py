"""What the commands that ask about an output folder share: the choice of conversations, and how rows are printed."""

import argparse
import csv
import json
import re
import sys
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from dialogrank.cli.terminal import plain

if TYPE_CHECKING:
    import pyarrow as pa

    from dialogrank.queries.slices import Slice


def add_query_options(parser: argparse.ArgumentParser, role: str, compares: bool = False) -> None:
    add_slice_options(parser, role, compares)
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON object a line")
    formats.add_argument("--csv", action="store_true", help="print CSV")


def add_slice_options(parser: argparse.ArgumentParser, role: str, compares: bool = False) -> None:
    """`role` is the help for `--role`. A command that `compares` two periods also gets `--previous`."""
    add = parser.add_argument
    add("output", metavar="OUT", help="the output folder")
    about = "a condition on metadata or on the theme, such as queue=billing,app or agent!=maria; may be repeated"
    add("--where", action="append", default=[], metavar="COLUMN=VALUE", help=about)
    add("--week", type=week, metavar="WEEK", help="a week from Monday: 2026-W12, or any date in it")
    add("--since", type=moment, metavar="DATE", help="from this date or time on (UTC)")
    add("--until", type=end_of, metavar="DATE", help="up to and with this date, or up to this time")
    if compares:
        add("--previous", action="store_true", help="compare with the period just before, not with all other times")
    add("--role", help=role)
    parser.set_defaults(previous=False)


def chosen_slice(arguments: argparse.Namespace) -> "Slice":
    from dialogrank.queries.slices import WEEK, Slice

    since, until = arguments.since, arguments.until
    if arguments.week:
        if since or until:
            arguments.parser.error("--week cannot go with --since or --until")
        since, until = arguments.week, arguments.week + WEEK
    return Slice(arguments.where, since, until, arguments.previous)


def listed(given: Sequence[str]) -> list[str]:
    """The values of an option that may be repeated, and may have commas between."""
    return [value.strip() for each in given for value in each.split(",") if value.strip()]


def print_as_data(table: "pa.Table", arguments: argparse.Namespace) -> bool:
    """Prints the rows if JSON or CSV was asked for, and says whether it did."""
    if arguments.json:
        print_json(table.to_pylist())
    elif arguments.csv:
        rows = ([_cell(value) for value in row.values()] for row in table.to_pylist())
        csv.writer(sys.stdout, lineterminator="\n").writerows([map(_cell, table.column_names), *rows])
    return bool(arguments.json or arguments.csv)


def print_json(rows: Sequence[dict[str, Any]]) -> None:
    print("".join(json.dumps(row, default=_iso) + "\n" for row in rows), end="")


def print_columns(lines: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(plain("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()))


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


def _iso(value: date) -> str:
    return value.isoformat()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before it."""
    if isinstance(value, list):
        value = "; ".join(str(each) for each in value if each is not None)
    if not isinstance(value, str):
        return value
    return "'" * plain(value).lstrip().startswith(("=", "+", "-", "@")) + plain(value)
