"""The lines of a summary that say what became of the input."""

from collections.abc import Mapping
from typing import Any

from dialogrank.cli.terminal import counted

_COPIES = {"copied_files": "file", "copied_conversations": "conversation", "copied_records": "record"}
_MASKED = "masked_"


def input_notes(counts: Mapping[str, Any]) -> list[str]:
    lines = []
    if masked := [
        f"{n:,} {name.removeprefix(_MASKED).replace('_', ' ')}"
        for name, n in counts.items()
        if name.startswith(_MASKED) and n
    ]:
        lines.append(f"Masked    {', '.join(masked)}")
    if copies := [counted(counts[name], noun) for name, noun in _COPIES.items() if counts.get(name)]:
        lines.append(f"Copies    {', '.join(copies)} delivered again, and counted once")
    if counts.get("skipped_files"):
        lines.append(f"Skipped   {counted(counts['skipped_files'], 'file')}, not transcripts")
    return lines
