"""List the conversations that most need a supervisor, or try new rules on stored results.

With --rules it shows each rule's strongest and weakest matches, so that the rule can be tuned. Nothing is stored.
"""

import argparse
from typing import TYPE_CHECKING, Any

from dialogrank.cli.query_options import add_query_options, chosen_slice, listed, print_as_data, print_columns
from dialogrank.cli.terminal import clock, counted, plain, shortened
from dialogrank.errors import DialogrankError

if TYPE_CHECKING:
    import pyarrow as pa

_CONVERSATIONS, _SAMPLES = 15, 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "only the flags on what this role or speaker said")
    add = parser.add_argument
    add("--rules", metavar="FILE", help="a TOML file of rules to apply to the stored results")
    add("--rule", action="append", default=[], metavar="NAME,...", help="only these rules")
    about = (
        f"how many to show: {_CONVERSATIONS} conversations, or {_SAMPLES} matches of each rule; JSON and CSV have all"
    )
    add("--top", "--limit", type=int, metavar="N", help=about)


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.flags.file import read_rules, rules_in_force
    from dialogrank.queries.counts import find
    from dialogrank.queries.flags import apply_rules, chosen_conversations, stored_flags, worst_first
    from dialogrank.queries.people import is_said_by, voices
    from dialogrank.storage.output import Output

    own, output = read_rules(arguments.rules) if arguments.rules else (), Output(arguments.output)
    rules, conversations = (
        own or rules_in_force(output.settings.rules),
        chosen_conversations(output, chosen_slice(arguments)),
    )
    known, names = [rule.name for rule in rules if rule.enabled], [name.lower() for name in listed(arguments.rule)]
    if unknown := [name for name in names if name not in known]:
        raise DialogrankError(f"no rule is called {unknown[0]!r}; there are: {', '.join(known)}")
    flags = apply_rules(output, conversations, own) if own else stored_flags(output, conversations)
    if names:
        flags = flags.filter(find(flags["rule"], names) >= 0)
    if arguments.role:
        flags = flags.filter(is_said_by(flags, voices(output, arguments.role)))
    table = flags if own else worst_first(flags, conversations, rules)
    if print_as_data(table if own else table[: arguments.top], arguments):
        return
    if own:
        for number, name in enumerate(names or known):
            print(end="\n" * bool(number))
            _print_samples(name, flags.filter(find(flags["rule"], [name]) == 0), len(conversations), arguments.top)
    else:
        _print_worst(table, len(conversations), arguments.top or _CONVERSATIONS)


def _print_worst(table: "pa.Table", total: int, top: int) -> None:
    tallies = table["rules"].combine_chunks().flatten().value_counts().to_pylist()
    by_rule = ", ".join(f"{row['values']} {row['counts']:,}" for row in sorted(tallies, key=lambda row: -row["counts"]))
    print(plain(f"{len(table):,} of {counted(total, 'conversation')} flagged" + f": {by_rule}" * bool(by_rule)))
    for row in table[:top].to_pylist():
        facts = [_name(row), row["started_at"] and f"{row['started_at']:%Y-%m-%d %H:%M}", row["theme"]]
        print("\n" + plain("  ".join(filter(None, facts))))
        reasons = zip(
            *(row[name] for name in ("rules", "counts", "times", "speakers", "quotes", "missing")), strict=True
        )
        print_columns([(f"  {rule}" + f" x{count}" * (count > 1), *_said(*rest)) for rule, count, *rest in reasons])
    if len(table) > top:
        print(f"\n{len(table) - top:,} more; --top N shows them")


def _print_samples(name: str, flags: "pa.Table", total: int, top: int | None) -> None:
    flagged = len(flags.group_by(["conversation_id", "part"]).aggregate([]))
    share = f"{flagged:,} of {counted(total, 'conversation')} ({flagged / max(total, 1):.1%})"
    print(plain(f"{name}: {counted(len(flags), 'flag')} in {share}"))
    rows = list({row["quote"].lower(): row for row in flags.sort_by([("score", "descending")]).to_pylist()}.values())
    half = (top or _SAMPLES) / 2
    lines = [
        (f"  {row['score']:.2f}", _name(row), *_said(row["time"], row["speaker"], row["quote"], row["missing"]))
        for at, row in enumerate(rows)
        if at < half or len(rows) - at <= half
    ]
    print_columns(lines)


def _name(row: dict[str, Any]) -> str:
    return row["conversation_id"] + f" (part {row['part']})" * bool(row["part"])


def _said(time: float, speaker: str | None, quote: str, missing: bool) -> tuple[str, str]:
    return clock(time), "not said; instead " * missing + f"{speaker}: " * bool(speaker) + f'"{shortened(quote, 90)}"'
