"""What lets a stream carry on after a crash: its last checkpoint, and every delivery since."""

import os
from collections.abc import Iterator

import pyarrow as pa

from dialogrank.data.ipc import Envelope
from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import WORK
from dialogrank.storage.versions import CHECKPOINT_FORMAT, check_format

RECOVERY = f"{WORK}/recovery"
CHECKPOINT = f"{RECOVERY}/checkpoint.arrow"


def encode(envelope: Envelope) -> bytes:
    return Envelope(envelope.header | {"format": CHECKPOINT_FORMAT}, envelope.tables).to_bytes()


class Journal:
    def __init__(self, out: Location) -> None:
        self._checkpoint, self._entries = out / CHECKPOINT, out / RECOVERY / "journal"
        # Records are journalled before they are in order, so before they can be masked.
        for private in (out / RECOVERY, out / WORK / "staging"):
            os.makedirs(private.path, mode=0o700, exist_ok=True)

    def checkpoint(self) -> Envelope:
        return _read(self._checkpoint) if self._checkpoint.exists() else Envelope()

    def append(self, delivery: Envelope) -> None:
        (self._entries / _name(delivery.header["delivery"])).write(encode(delivery))

    def after(self, delivery: int) -> Iterator[Envelope]:
        for name in self._entries.files():
            if name.endswith(".arrow") and name > _name(delivery):
                yield _read(self._entries / name)

    def ids(self, checkpoint: Envelope) -> set[str]:
        """Of the conversations that the checkpoint and the later deliveries name."""
        envelopes = [checkpoint, *self.after(checkpoint.header.get("delivery", 0))]
        tables = (
            table for each in envelopes for table in each.tables.values() if "conversation_id" in table.column_names
        )
        return {name for table in tables for name in table["conversation_id"].unique().drop_null().to_pylist()}

    def trim(self, delivery: int) -> None:
        """Forgets the deliveries that a checkpoint now covers."""
        for name in self._entries.files():
            if name.endswith(".arrow") and name <= _name(delivery):
                (self._entries / name).remove()


def _name(delivery: int) -> str:
    return f"{delivery:012}.arrow"


def _read(file: Location) -> Envelope:
    try:
        envelope = Envelope.from_bytes(file.read())
    except (pa.ArrowException, KeyError) as error:
        raise DialogrankError(f"{file} is damaged, so the stream cannot resume: {error}") from error
    check_format(envelope.header.pop("format", None), CHECKPOINT_FORMAT, file)
    return envelope
