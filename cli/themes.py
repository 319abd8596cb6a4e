"""Show why people get in touch, how often, and what is growing.

Name a theme to see its terms and its most typical conversations.
"""

import argparse
from itertools import groupby
from operator import itemgetter
from typing import Any

from dialogrank.cli.query_options import add_query_options, chosen_slice, print_as_data, print_columns
from dialogrank.cli.terminal import counted, plain, shortened
from dialogrank.errors import DialogrankError
from dialogrank.themes.settings import slug

_EXAMPLES, _EXAMPLES_OF_ONE = 3, 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "count only the conversations in which this role or speaker speaks", compares=True)
    add = parser.add_argument
    add("theme", nargs="*", metavar="THEME", help="the name or id of a theme, or of a broad theme")
    add("--broad", action="store_true", help="show the broad themes alone")
    add("--themes", metavar="FILE", help="show the stored results under your own names and themes")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.queries.themes import themes
    from dialogrank.storage.output import Output
    from dialogrank.themes.file import read_themes

    custom, name = read_themes(arguments.themes) if arguments.themes else None, " ".join(arguments.theme)
    chosen, examples = chosen_slice(arguments), _EXAMPLES_OF_ONE if name else _EXAMPLES
    found = themes(Output(arguments.output), chosen, arguments.role, custom, examples)
    table = found.table.take(_named(found.table.to_pylist(), name)) if name else found.table
    if print_as_data(table, arguments):
        return
    rows, where = table.to_pylist(), f" ({chosen})" * bool(chosen.where or chosen.has_period)
    print(
        plain(f"{counted(len(found.table), 'theme')} in {counted(found.conversations, 'conversation')}{where}") + "\n"
    )
    if name:
        _print_details(rows)
        return
    _print_overview(rows, found.conversations, arguments.broad)
    if found.compared and not any(row["change"] in ("rose", "fell") or row["broad_change"] for row in rows):
        print("\n" + plain(f"No theme rose or fell by more than chance would explain ({found.compared})."))
    elif found.compared:
        print("\n" + plain(f"Changes compare the conversations {found.compared} with the others."))


def _named(rows: list[dict[str, Any]], name: str) -> list[int]:
    for column in ("theme", "theme_id", "broad_theme"):
        if found := [at for at, row in enumerate(rows) if slug(row[column]) == slug(name)]:
            return found
    if found := [at for at, row in enumerate(rows) if slug(name) in slug(row["theme"])]:
        return found
    raise DialogrankError(f"no theme here is called {name!r}; leave the name out to list them")


def _print_overview(rows: list[dict[str, Any]], total: int, only_broad: bool) -> None:
    def line(name: str, members: list[dict[str, Any]], change: str | None, about: str) -> tuple[str, ...]:
        count = sum(row["conversations"] for row in members)
        if change in ("rose", "fell"):
            before, now = (sum(row[column] for row in members) for column in ("other_share", "recent_share"))
            change = f"{change} from {before:.1%} to {now:.1%}"
        return name, f"{count:>7,}", f"{count / total:>6.1%}", change or "", shortened(about, 70)

    def typical(row: dict[str, Any]) -> str:
        return f'"{row["reasons"][0]}"' if row["reasons"][0] else ", ".join(row["terms"])

    lines: list[tuple[str, ...]] = []
    for broad, group in groupby(rows, itemgetter("broad_theme")):
        members = list(group)
        if [row["theme"] for row in members] == [broad]:
            lines.append(line(broad, members, members[0]["change"], typical(members[0])))
            continue
        about = "; ".join(row["theme"] for row in members) if only_broad else ""
        lines.append(line(broad, members, members[0]["broad_change"], about))
        lines += [line(f"  {row['theme']}", [row], row["change"], typical(row)) for row in members if not only_broad]
    if without := total - sum(row["conversations"] for row in rows):
        lines.append(line("(no theme)", [{"conversations": without}], None, ""))
    print_columns(lines)


def _print_details(rows: list[dict[str, Any]]) -> None:
    for number, row in enumerate(rows):
        size = f"{counted(row['conversations'], 'conversation')}, {row['share']:.1%}"
        print("\n" * bool(number) + plain(f"{row['theme']}: {', '.join(filter(None, [size, row['change']]))}"))
        facts = [("  Id", row["theme_id"]), ("  Under", row["broad_theme"]), ("  Terms", ", ".join(row["terms"]))]
        examples = zip(row["examples"], row["reasons"], strict=True)
        print_columns([*facts, *((f"  {name}", shortened(reason or "", 110)) for name, reason in examples)])
