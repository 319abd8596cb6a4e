"""Reads parts of an output's index. Loading all of it would start numba, and take most of a query's time."""

from collections.abc import Callable

import pyarrow as pa

from dialogrank.data.ipc import Tables
from dialogrank.salience import index_files
from dialogrank.salience.aliases import AliasList
from dialogrank.storage.output import Output


def index_terms(output: Output) -> pa.Table:
    """Every term, in rank order."""
    with index_files.reading(read := _reader(output)):
        return index_files.read_table(read(index_files.TERMS_FILE))


def index_themes(output: Output) -> Tables:
    return index_files.read_learned(_reader(output), "themes", ["about", "themes"])


def aliases_in_force(output: Output) -> AliasList:
    with index_files.reading(_reader(output)) as about:
        return output.settings.salience.aliases or tuple(map(tuple, about["settings"].get("aliases", ())))


def _reader(output: Output) -> Callable[[str], bytes]:
    return lambda name: (output.folder / output.run["index"] / name).read()
