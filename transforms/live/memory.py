"""What a stateful step remembers of a lane, and how a checkpoint carries it."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from dialogrank.data.ipc import Envelope, Tables, pack, prefixed, unpack, unprefixed
from dialogrank.errors import DialogrankError

STATE = "state/"
WITHDRAWN = "withdrawn"

Keyed = tuple[int, Envelope]

_resident: dict[bytes, Tables] = {}


@dataclass(frozen=True)
class Memory:
    """Keeps a branch's state in a cell of Beam's. With `in_process`, the cell holds a ticket and nothing is copied."""

    branch: str
    in_process: bool

    def recall(self, cell: Any, envelope: Envelope) -> Tables:
        if (stored := cell.read()) is None:
            return unprefixed(f"{STATE}{self.branch}/", envelope.tables)
        state = unprefixed(f"{STATE}{self.branch}/", _resident[stored] if self.in_process else unpack(stored))
        if stored and not state and not self.in_process:
            raise DialogrankError(
                f"the runner gave {self.branch} another step's state: the saved job had another graph"
            )
        return state

    def remember(self, cell: Any, envelope: Envelope, state: Tables) -> Tables:
        """Returns what a checkpoint needs of the state."""
        state = prefixed(f"{STATE}{self.branch}/", state)
        if self.in_process:
            ticket = cell.read() or uuid4().bytes
            _resident[ticket] = state
            cell.write(ticket)
        else:
            cell.write(pack(state))
        return state if envelope.header.get("checkpoint") else {}
