"""Show what people ask most, and how much of it is left open.

Questions are grouped by meaning. Greetings and rhetorical questions are left out, and so are agents' questions unless
--role asks for them.
"""

import argparse

from dialogrank.cli.query_options import add_query_options, chosen_slice, print_as_data, print_columns
from dialogrank.cli.terminal import clock, counted, plain, shortened

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "only the questions of this role or speaker")
    parser.add_argument("--open", action="store_true", help="list each question that was left open")
    about = f"how many to show ({_SHOWN}); JSON and CSV have all"
    parser.add_argument("--top", "--limit", type=int, metavar="N", help=about)


def run(arguments: argparse.Namespace) -> None:
    import pyarrow.compute as pc

    from dialogrank.queries.questions import asked, grouped, refuse_unlinked
    from dialogrank.questions.schema import UNANSWERED
    from dialogrank.storage.output import Output

    output, top = Output(arguments.output), arguments.top or _SHOWN
    found = asked(output, chosen_slice(arguments), arguments.role)
    refuse_unlinked(output)
    left_open = found.rows.filter(pc.field("status") == UNANSWERED)
    columns = ["conversation_id", "part", "start", "speaker", "text", "confidence"]
    table = left_open.select(columns) if arguments.open else grouped(output, found.rows)
    if print_as_data(table[: arguments.top], arguments):
        return
    share = f", {len(left_open):,} ({len(left_open) / len(found.rows):.0%}) left open" if len(found.rows) else ""
    print(
        plain(counted(len(found.rows), "question") + share + "; --role agent shows the agents'" * found.without_agents)
    )
    rows, lines = table[:top].to_pylist(), list[tuple[str, ...]]()
    if arguments.open:
        lines = [(r["conversation_id"], clock(r["start"]), r["speaker"] or "", shortened(r["text"], 100)) for r in rows]
    elif rows:
        lines = [("  asked", "open", "question", "example")]
        for row in rows:
            figures = f"{row['count']:>7,}", f"{row['unanswered_share']:>4.0%}"
            lines.append((*figures, shortened(row["question"], 80), row["examples"][0]))
    print(end="\n" * bool(lines))
    print_columns(lines)
    if len(table) > top:
        print(f"\n{len(table) - top:,} more; --top N shows them")
