"""Decides, before a job starts, which of the listed files it has to read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from dialogrank.formats.detect import check_name
from dialogrank.formats.rejects import NotATranscript, Unreadable
from dialogrank.masking.kinds import Mask
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.sequencing.history import OUTLINES
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.impact import Outdated
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.inputs import InputFile
from dialogrank.storage.locations import Location


@dataclass(frozen=True)
class ReadPlan:
    """What a job reads, and what it knows of earlier jobs' input."""

    earlier: InputManifest
    manifest: InputManifest  # With this job's files, whose conversations are not known yet.
    files: list[InputFile]
    skipped: int  # By their names alone, such as audio.
    passed_over: int  # Because they are known,
    copies: int  # and those of them that repeat another file.
    forgotten: Forgotten
    adds: bool = False  # To what is stored, as opposed to replacing it.
    # Of what is stored, if the job adds to it. If it replaces it, of those parts that its input has to hold.
    outlines: pa.Table = field(default_factory=OUTLINES.empty_table)
    since: float | None = None  # Conversations that started earlier are left out.
    aged: list[str] = field(default_factory=list)  # The stored parts that did.
    pseudonyms: Pseudonyms = field(default_factory=Pseudonyms)
    recalled: list[str] = field(default_factory=list)  # Conversations to read again, though they have not changed.

    @classmethod
    def of(
        cls,
        listed: Sequence[InputFile],
        stored: InputManifest,
        forgotten: Forgotten,
        mask: Mask,
        adds: bool,
        again: bool = False,
    ) -> "ReadPlan":
        pseudonyms = Pseudonyms.of(mask).keeping(stored.names() if adds else [])
        earlier = stored.unsealed(pseudonyms) if adds else stored.cleared()
        readable = [file for file in listed if _may_be_transcript(file)]
        manifest, files, copies = earlier.enter(readable, again, pseudonyms.replace)
        skipped, passed_over = len(listed) - len(readable), len(readable) - len(files)
        return cls(
            earlier,
            manifest,
            files,
            skipped,
            passed_over,
            copies,
            forgotten.known_in(files),
            adds,
            pseudonyms=pseudonyms,
        )

    @property
    def is_partial(self) -> bool:
        """The job is not simply one pass over its files."""
        return self.adds or self.since is not None

    @property
    def has_news(self) -> bool:
        return bool(self.files or self.aged)

    def follow_moves(self, folder: Location) -> None:
        """With no news there is nothing to publish, but a later job may have to find a moved file again."""
        before, after = (
            {name: entry.path for name, entry in each.sources.items()} for each in (self.earlier, self.manifest)
        )
        if after != before:
            self.manifest.sealed(self.pseudonyms).write(folder)

    def outdated(self) -> Outdated:
        held = {file.name: sorted(self.earlier.conversations([file.name])) for file in self.files}
        return Outdated(held, self.recalled, self.aged)


def _may_be_transcript(file: InputFile) -> bool:
    try:
        check_name(file.path)
    except (NotATranscript, Unreadable) as error:
        return not isinstance(error, NotATranscript)
    return True
