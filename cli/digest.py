"""Show what happened in a meeting: who spoke, chapters, decisions, actions and open questions.

With no ID, list the decisions and actions of all the chosen conversations, by person or by subject.
"""

import argparse

from dialogrank.cli.query_options import add_query_options, chosen_slice, print_as_data, print_json
from dialogrank.errors import DialogrankError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query_options(parser, "across meetings, only what this person is to do or decided, or what this role said")
    add = parser.add_argument
    add("id", nargs="?", metavar="ID", help="a conversation's id, or any piece of it that only one has")
    add("--part", type=int, metavar="N", help="which use of the id (the last)")
    add("--by", choices=("person", "subject"), help="how to group the list across meetings (person)")
    add("--markdown", action="store_true", help="print Markdown")


def run(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from dialogrank.queries.digest import ITEMS, digest, outcomes
    from dialogrank.queries.digest_text import as_markdown, as_text, meeting_page, outcomes_page
    from dialogrank.storage.output import Output

    output, chosen, name = Output(arguments.output), chosen_slice(arguments), arguments.id
    is_list = bool(chosen.where or chosen.has_period or arguments.role or arguments.by)
    if name and is_list:
        raise DialogrankError("the filters and --by are for the list across meetings, so they cannot go with an ID")
    if not name and not is_list and output.dataset("conversations").count_rows() == 1:
        name = output.table("conversations", ["conversation_id"])["conversation_id"][0].as_py()
    if name:
        found = digest(output, name, arguments.part)
        if arguments.json:
            print_json([found])
            return
        points = [point for chapter in found["chapters"] for point in chapter["key_points"]]
        items, page = pa.Table.from_pylist(points + found["decisions"] + found["actions"], ITEMS), meeting_page(found)
    else:
        items = outcomes(output, chosen, arguments.role)
        page = outcomes_page(items.to_pylist(), arguments.by or "person")
    if not print_as_data(items, arguments):
        print((as_markdown if arguments.markdown else as_text)(page))
