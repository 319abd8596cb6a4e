"""Cuts a growing run of bytes into JSON Lines messages."""

from dataclasses import dataclass

from dialogrank.data.records import Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import read_messages
from dialogrank.pipelines.sources.source import POLL_BYTES


@dataclass
class LineCursor:
    offset: int = 0  # Bytes consumed.
    line: int = 0  # Lines begun.
    mid_line: bool = False  # The line begun last has been read, but its end has not come yet.

    def read(self, data: bytes, source: str, options: ReadOptions, to_end: bool) -> Reading:
        """Consumes the whole lines of `data`, which starts at `offset`; with `to_end`, also an unfinished last one."""
        *lines, rest = data.split(b"\n")
        # An endless line is cut off, and so rejected, rather than held in memory.
        take_rest = bool(rest) and (to_end or len(rest) >= POLL_BYTES)
        self.offset += len(data) - (0 if take_rest else len(rest))
        lines += [rest] * take_rest
        if lines:
            lines, self.mid_line = lines[self.mid_line :], take_rest
        first, self.line = self.line + 1, self.line + len(lines)
        return read_messages(lines, source, range(first, self.line + 1), options) if lines else Reading()
