"""Stable stand-ins for the personal pieces of ids, file names, labels and metadata.

A pseudonym is a keyed hash. There are few enough phone numbers to try them all, so the key is never stored with the
results: it is the user's, and stays behind when they are handed on.
"""

import hmac
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.errors import DialogrankError
from dialogrank.masking.identifiers import MAY_IDENTIFY, personal_pieces
from dialogrank.masking.kinds import Kind, Mask, hidden_kinds

KEY_VARIABLE = "DIALOGRANK_KEY"
PSEUDONYM = re.compile(r"(?:name|address|email|phone|card|account|username|number)-[a-p]{16}")
_SHORTEST_KEY = 16
_AS_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")  # So that no pseudonym holds a number.


def key_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "dialogrank", "key")


def load_key() -> bytes:
    """From the environment, or else from the user's key file, which is made at first use. Empty if it cannot be."""
    if given := os.environ.get(KEY_VARIABLE, "").strip():
        if len(given) < _SHORTEST_KEY:
            raise DialogrankError(f"{KEY_VARIABLE} could be guessed: give it at least {_SHORTEST_KEY} characters")
        return given.encode()
    file = key_file()
    with suppress(OSError):
        if not file.exists():
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
                print(secrets.token_hex(32), file=draft, flush=True)
                os.link(draft.name, file)  # Whole or not at all, and the first of two runs wins.
        return file.read_bytes().strip()
    return b""


@dataclass(frozen=True)
class Pseudonyms:
    """It carries the key, so that workers on other machines give the same pseudonyms."""

    kinds: frozenset[Kind] = frozenset()
    key: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, mask: Mask = True) -> "Pseudonyms":
        kinds = hidden_kinds(mask)
        return cls(kinds, load_key() if kinds else b"")

    def digest(self, text: str) -> bytes:
        if not self.key:
            raise DialogrankError(
                f"an id or a label needs a pseudonym, but the key for that cannot be kept in {key_file()}: "
                f"set {KEY_VARIABLE} to a long secret, the same for every run"
            )
        return hmac.digest(self.key, text.encode(errors="surrogatepass"), "sha256")

    def make(self, text: str, kind: Kind) -> str:
        if PSEUDONYM.fullmatch(text):
            return text
        prefix = "name" if kind == Kind.PERSON else kind.name.lower()
        return f"{prefix}-{self.digest(text)[:8].hex().translate(_AS_LETTERS)}"

    def replace(self, name: str) -> str:
        """The id or file name, with a pseudonym for each phone number and e-mail address in it."""
        for start, stop, kind in reversed(personal_pieces(name) if self.kinds else []):
            if kind in self.kinds:
                name = name[:start] + self.make(name[start:stop], kind) + name[stop:]
        return name

    def replace_all(self, names: pa.Array) -> pa.Array:
        if not self.kinds or not (suspects := matches(names.fill_null(""), MAY_IDENTIFY)).any():
            return names
        distinct = names.filter(suspects).dictionary_encode()
        replaced = pa.array([self.replace(name) for name in distinct.dictionary.to_pylist()], names.type)
        return pc.replace_with_mask(names, pa.array(suspects), replaced.take(distinct.indices))
