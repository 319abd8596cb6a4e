"""Changes a folder all at once: files are staged out of sight, then moved in by a plan that survives a crash."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from uuid import uuid4

from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import Location

WORK = ".dialogrank"  # The hidden folder for the lock, staged files and whatever else is not for users to read.
MARK = b"\n"  # The content of a file that only has to exist. Beam cannot write an empty one to S3.
_DESKTOP_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def unique_name() -> str:
    """Sorts by time of making."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid4().hex[:6]}"


def lock(folder: Location) -> AbstractContextManager[None]:
    return (folder / WORK / "lock").lock(f"writing to {folder}")


@contextmanager
def claim(folder: Location, may_be_there: Callable[[str], object]) -> Iterator[None]:
    """Holds a folder for writing, once an interrupted commit is finished. Refuses one with other people's files."""
    for name in folder.files():
        if not (name.startswith(f"{WORK}/") or may_be_there(name) or name.endswith((*_DESKTOP_LITTER, ".tmp"))):
            raise DialogrankError(f"{folder} holds {name}, which this command did not write: choose an empty folder")
    with lock(folder):
        staging = folder / WORK / "staging"
        for plan in sorted(name for name in staging.files() if name.endswith("/plan.json")):
            Change(folder, plan.partition("/")[0]).apply()
        staging.remove()
        yield


@dataclass(frozen=True)
class Change:
    """Files to add to `folder`. Until `commit`, readers of the folder see none of them."""

    folder: Location
    name: str

    @classmethod
    @contextmanager
    def begin(cls, folder: Location) -> Iterator["Change"]:
        """A change that leaves nothing behind if it fails before its commit."""
        change = cls(folder, unique_name())
        try:
            yield change
        finally:
            if not (change.is_committed() or change._handed_over.exists()):
                # After Ctrl-C, workers may still be adding files. The next claim removes what is left.
                with suppress(OSError):
                    change._root.remove()

    @property
    def staged(self) -> Location:
        """Where to write the files, laid out as they will be in the folder."""
        return self._root / "files"

    def hand_over(self) -> None:
        """Keeps what is staged, for another process to add to and commit."""
        self._handed_over.write(MARK)

    def is_committed(self) -> bool:
        """The plan is written, and `apply` has yet to finish."""
        return self._plan.exists()

    def commit(self, add: Sequence[str], remove: Sequence[str] = ()) -> None:
        """Removes, then adds, in the order given but for runs of Parquet files. Other staged files are dropped."""
        if lost := set(add).difference(self.staged.files()):
            raise DialogrankError(f"{self.staged / min(lost)} has vanished: is another run writing to {self.folder}?")
        self._plan.write_json({"remove": list(remove), "add": list(add)})
        self.apply()

    def apply(self) -> None:
        plan, waiting = self._plan.read_json(), set(self.staged.files())
        moved = set(plan["add"]) - waiting
        for names in _steps(name for name in plan["remove"] if name not in moved):
            self.folder.remove_files(names)
        for names in _steps(name for name in plan["add"] if name in waiting):
            self.staged.move_files(names, self.folder)
        self._plan.remove()
        self._root.remove()

    @property
    def _root(self) -> Location:
        return self.folder / WORK / "staging" / self.name

    @property
    def _plan(self) -> Location:
        return self._root / "plan.json"

    @property
    def _handed_over(self) -> Location:
        return self._root / "handed-over"


def _steps(names: Iterable[str]) -> Iterator[list[str]]:
    """Parquet files are many and go together. Anything else may point at them, so it keeps its turn."""
    for _, group in groupby(names, key=lambda name: name.endswith(".parquet") or name):
        yield list(group)
