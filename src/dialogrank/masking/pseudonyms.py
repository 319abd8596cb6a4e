"""Stable stand-ins for the personal pieces of ids, file names, labels and metadata.

A pseudonym is a keyed hash. There are few enough phone numbers to try them all, so the key is never stored with the
results: it is the user's, and stays behind when they are handed on.
"""

import hmac
import os
import re
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.errors import DialogrankError
from dialogrank.masking.identifiers import MAY_IDENTIFY, personal_pieces
from dialogrank.masking.kinds import Kind, Mask, hidden_kinds

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

SEALED = "sealed:"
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
    # Names that a folder has in the clear, as an older release stored them. They stay until it is masked again.
    kept: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, mask: Mask = True, kept: frozenset[str] = frozenset()) -> "Pseudonyms":
        kinds = hidden_kinds(mask)
        return cls(kinds, load_key() if kinds else b"", kept)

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
        for start, stop, kind in reversed(personal_pieces(name) if self.kinds and name not in self.kept else []):
            if kind in self.kinds:
                name = name[:start] + self.make(name[start:stop], kind) + name[stop:]
        return name

    def replace_all(self, names: pa.Array) -> pa.Array:
        given, replaced = self.changes(names)
        if not given:
            return names
        return pc.coalesce(pa.array(replaced, names.type).take(pc.index_in(names, pa.array(given, names.type))), names)

    def changes(self, names: pa.Array) -> tuple[list[str], list[str]]:
        """Those of the names that may hold something personal, and what becomes of each."""
        distinct = pc.unique(names).drop_null() if self.kinds else names[:0]
        suspects = distinct.filter(matches(distinct, MAY_IDENTIFY)).to_pylist()
        return suspects, [self.replace(name) for name in suspects]

    def keeping(self, stored: Iterable[str]) -> "Pseudonyms":
        """For adding to a folder that has these names."""
        return Pseudonyms(
            self.kinds, self.key, frozenset(name for name in stored if self.kinds and personal_pieces(name))
        )

    def seal(self, path: str) -> str:
        """A path that later runs must open again: encrypted, if it holds anything personal."""
        if not any(kind in self.kinds for _, _, kind in personal_pieces(path)) or path.startswith(SEALED):
            return path
        return SEALED + self._cipher().encrypt(os.fsencode(path)).decode()

    def unseal(self, path: str) -> str:
        """It stays sealed if that was done with another key."""
        if not path.startswith(SEALED) or not self.key:
            return path
        from cryptography.fernet import InvalidToken

        try:
            return os.fsdecode(self._cipher().decrypt(path.removeprefix(SEALED)))
        except InvalidToken:
            return path

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        return Fernet(urlsafe_b64encode(self.digest("\0paths")))


def pseudonymised(name: str) -> str:
    """The name under which a conversation or a file is stored, if it was masked."""
    return Pseudonyms.of().replace(name) if personal_pieces(name) else name
