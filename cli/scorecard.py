"""Compare agents, teams or queues.

Each figure is a mean over conversations, with its 95% interval. A difference is marked only where chance and the mix
of themes would not explain it.
"""

import argparse
from typing import Any

from dialogrank.cli.query_options import add_query_options, chosen_slice, print_as_data, print_columns
from dialogrank.cli.terminal import clock, counted, plain

_SHOWN, _ACROSS = 40, 5
_FORMATS = {"response_time": "{:.1f}s", "silence": "{:.0f}s", "talk_share": "{:.0%}"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "only the conversations in which this role speaks; with --by speaker, only its speakers")
    add = parser.add_argument
    add("--by", default="agent", metavar="COLUMN", help="a metadata column, or speaker (%(default)s)")
    add("--rules", metavar="FILE", help="a TOML file of more rules, to apply to the stored results")
    add("--top", "--limit", type=int, metavar="N", help=f"how many rows to show ({_SHOWN}); JSON and CSV have all")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.flags.file import read_rules
    from dialogrank.queries.scorecard import scorecard
    from dialogrank.storage.output import Output

    rules = read_rules(arguments.rules) if arguments.rules else ()
    card = scorecard(Output(arguments.output), arguments.by, chosen_slice(arguments), arguments.role, rules)
    if print_as_data(card.table[: arguments.top], arguments):
        return
    by, rows, top = card.table.column_names[0], card.table.to_pylist(), arguments.top or _SHOWN
    for row in rows:
        row[by] = row[by] or "(none)"
    print(plain(f"{counted(card.conversations, 'conversation')} by {by}: means, with 95% intervals"))
    if card.inferred:
        print(f"Who is the agent was inferred from their words in {counted(card.inferred, 'conversation')}.")
    for first in range(0, len(card.measures), _ACROSS):
        measures = card.measures[first : first + _ACROSS]
        lines = [(row[by], f"{row['conversations']:,}", *(_cell(row, name) for name in measures)) for row in rows[:top]]
        print()
        print_columns([(by, "conversations", *map(_title, measures)), *lines])
    if len(rows) > top:
        print(f"\n{len(rows) - top:,} more; --top N shows them")
    marked = [(row, name) for row in rows for name in card.measures if row[f"{name}_mark"]]
    beyond = "than chance and the mix of themes would explain"
    print(f"\n* More {beyond}:" if marked else f"\nNo difference is more {beyond}.")
    for row, name in marked:
        figures = f"{_shown(name, row[name])}, where {_shown(name, row[f'{name}_expected'])} was expected"
        print(plain(f"  {row[by]}: {_title(name)} is {row[f'{name}_mark']}: {figures}"))


def _title(measure: str) -> str:
    return measure.replace("_", " ")


def _cell(row: dict[str, Any], measure: str) -> str:
    if row[measure] is None:
        return "-"
    low, high = (row[f"{measure}_{end}"] for end in ("low", "high"))
    spread = "" if high is None else f" ({_shown(measure, low)} to {_shown(measure, high)})"
    return _shown(measure, row[measure]) + "*" * bool(row[f"{measure}_mark"]) + spread


def _shown(measure: str, value: float) -> str:
    if measure == "handle_time":
        return clock(value)
    return _FORMATS.get(measure, "{:.0%}" if measure.endswith("_rate") else "{:.2f}").format(value)
