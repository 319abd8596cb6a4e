"""Reads a user's TOML file of named tables, such as themes or rules, and knows the line of each."""

import os
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from dialogrank.errors import DialogrankError
from dialogrank.formats.settings_file import read_settings_file

_BARE_HEADING = re.compile(r"""(?m)^[ \t]*\[[ \t]*([^\[\]"'\n][^\[\]"\n]*?)[ \t]*\][ \t]*(#.*)?$""")


@dataclass(frozen=True)
class TomlFile:
    path: str | os.PathLike[str]
    lines: list[str]
    tables: dict[str, Any]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "TomlFile":
        text = read_settings_file(path)
        try:
            tables = tomllib.loads(_BARE_HEADING.sub(r'["\1"]', text))  # TOML wants quotes round a name with a space.
        except (ValueError, RecursionError) as error:
            lines = text.split("\n")
            cause = str(error).replace("at end of document", f"at line {len(lines)}, the end of the file")
            hint = "; use straight quotes" if "Invalid value" in cause and re.search(r"[=\[,]\s*[“‘]", text) else ""
            raise DialogrankError(f"{path}: {cause}{hint}") from None
        return cls(path, text.split("\n"), tables)

    def place(self, name: str, key: str | None = None) -> str:
        """The file and line of a table, or of one of its keys, and the table's name."""
        line = self._find(rf"""\[*\s*["']?{re.escape(name)}["']?\s*[\]=]""", 0)
        line = self._find(rf"""["']?{re.escape(key)}["']?\s*=""", line) if key else line
        return f"{self.path}, line {line + 1}: {name!r}"

    def _find(self, pattern: str, first: int) -> int:
        starts = re.compile(pattern).match
        return next((at for at in range(first, len(self.lines)) if starts(self.lines[at].lstrip())), first)
