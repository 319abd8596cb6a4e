"""The lines of a summary that say what became of the input."""

import shlex
import sys
from collections.abc import Mapping
from typing import Any

from dialogrank.cli.terminal import counted, plain
from dialogrank.formats.options import READ_AS
from dialogrank.masking.kinds import VERSION, masking_version

_COPIES = {"copied_files": "file", "copied_conversations": "conversation", "copied_records": "record"}
_MASKED, _FILE = "masked_", "file"


def input_notes(counts: Mapping[str, Any]) -> list[str]:
    lines = []
    if formats := sorted((-n, name.removeprefix(READ_AS)) for name, n in counts.items() if name.startswith(READ_AS)):
        lines.append(f"Read      {'; '.join(f'{counted(-n, _FILE)} as {name}' for n, name in formats)}")
    if masked := [
        f"{n:,} {name.removeprefix(_MASKED).replace('_', ' ')}"
        for name, n in sorted(counts.items(), key=lambda count: count[0])
        if name.startswith(_MASKED) and n
    ]:
        lines.append(f"Masked    words by kind: {', '.join(masked)}")
    if copies := [counted(counts[name], noun) for name, noun in _COPIES.items() if counts.get(name)]:
        lines.append(f"Copies    {', '.join(copies)} delivered again, and counted once")
    if counts.get("skipped_files"):
        lines.append(f"Skipped   {counted(counts['skipped_files'], 'file')}, not transcripts")
    return lines


def warn_of_older_masking(folder: str) -> None:
    """Says so if some of an output's or an index's words were masked by an earlier release."""
    from dialogrank.storage import index_store as store
    from dialogrank.storage.locations import locate
    from dialogrank.storage.output import read_run

    version = store.version_if_any(locate(folder))
    record = store.read_manifest(version) if version else read_run(locate(folder))
    if record["settings"]["mask"] and masking_version(record) < VERSION:
        print(
            "",
            plain(f"The earlier rows of {folder} were masked under the old rules, which left names and addresses in."),
            plain(f"To mask them again, with the index and the report: dialogrank remask {shlex.quote(folder)}"),
            sep="\n",
            file=sys.stderr,
        )
