"""Writes to the terminal. Transcripts are users' text, so their control characters never reach it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dialogrank.display import clock as clock
from dialogrank.display import plain as plain

_FIRST_DELAY = 1.5  # A short job shows no progress at all.
_LOG_SECONDS = 10.0


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3].rsplit(" ", 1)[0] + "..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def status_line(describe: Callable[[], str]) -> Iterator[None]:
    """Keeps `describe()` up to date on a terminal. In a log it is written every ten seconds."""
    finished = threading.Event()

    def show() -> None:
        if finished.wait(_FIRST_DELAY):
            return
        if not sys.stderr.isatty():
            while not finished.wait(_LOG_SECONDS):
                print(describe(), file=sys.stderr, flush=True)
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(describe())) as status:
            while not finished.wait(0.25):
                status.update(Text(describe()))

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
