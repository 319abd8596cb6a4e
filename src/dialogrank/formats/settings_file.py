"""Reads the small text files in which users write terms, aliases and themes."""

import os
import re
from pathlib import Path

from dialogrank.errors import DialogrankError

MAX_BYTES = 1 << 20


def read_settings_file(path: str | os.PathLike[str]) -> str:
    """The text, in whatever encoding it was saved, with plain line ends and no control codes."""
    from dialogrank.formats.cleaning import CONTROL_CODES
    from dialogrank.formats.files import decode_text

    if not os.path.isfile(path):
        raise DialogrankError(f"{path}: no such file")
    if os.path.getsize(path) > MAX_BYTES:
        raise DialogrankError(f"{path}: it is larger than {MAX_BYTES >> 20} MB")
    try:
        return re.sub(CONTROL_CODES, "", "\n".join(decode_text(Path(path).read_bytes()).splitlines()))
    except UnicodeError as error:
        raise DialogrankError(f"{path}: {error}; save it as UTF-8 text") from None
