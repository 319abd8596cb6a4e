"""Follows an index folder, so that a stream takes up each new version without a restart."""

import logging
import time

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.output_folder import INDEX_COPIES
from dialogrank.storage.index_store import copy_version, current_version
from dialogrank.storage.locations import Location

_CHECK_SECONDS = 1.0


class IndexFollower:
    """Copies each version into the output folder: open conversations need theirs even after it has been pruned."""

    def __init__(self, index: Location, out: Location) -> None:
        self._index, self._out = index, out
        self._problem, self._checked = "", time.monotonic()
        self._versions: list[str] = []
        self._adopt(current_version(index))

    def current(self) -> str:
        """The name of the copy of the version in service."""
        if time.monotonic() - self._checked >= _CHECK_SECONDS:
            self._checked = time.monotonic()
            try:
                if (published := current_version(self._index)) != self._published:
                    self._adopt(published)
            except (DialogrankError, OSError) as error:
                if str(error) != self._problem:
                    logging.getLogger(__name__).warning("keeping the present index: %s", error)
                self._problem = str(error)
        return self._versions[-1]

    def since(self, version: str) -> set[str]:
        """`version`, and those that came into service after it."""
        del self._versions[: self._versions.index(version)]
        return set(self._versions)

    def _adopt(self, published: Location) -> None:
        self._versions.append(copy_version(published, self._out / INDEX_COPIES))
        self._published = published
