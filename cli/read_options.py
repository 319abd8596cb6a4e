"""The flags that every command that reads transcripts shares."""

import argparse

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import DATE_ORDERS, DECIMAL_MARKS, FIELDS, UNITS_PER_SECOND, ReadOptions


def add_read_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading", "Formats are recognised by themselves. These settle what is ambiguous."
    )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help=f"the table column that holds a field, or FIELD= for none; repeatable. Fields: {', '.join(FIELDS)}",
    )
    group.add_argument("--metadata", metavar="FILE", help="a table of agent, queue or date, joined by conversation id")
    group.add_argument("--time-unit", choices=list(UNITS_PER_SECOND), help="the unit of a table's numeric times")
    group.add_argument("--date-order", choices=DATE_ORDERS, help="whether 03/04/2024 puts the day or the month first")
    group.add_argument("--decimal-mark", choices=DECIMAL_MARKS, metavar="MARK", help="'.' or ',', in a table's times")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding of the files, such as cp1250")
    about = "the line that opens a turn in plain text, such as '{time} <{name}> {text}'; {any} is left out"
    group.add_argument("--layout", metavar="LINE", help=about)


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    columns = {}
    for pair in arguments.column:
        field, equals, name = pair.partition("=")
        if not equals:
            raise DialogrankError(f"--column takes FIELD=NAME, as in --column text=Body, not {pair!r}")
        columns[field.strip()] = name
    names = ("time_unit", "date_order", "decimal_mark", "encoding", "layout")
    return ReadOptions(columns, **{name: getattr(arguments, name) for name in names})
