"""Turns Beam's flags into a pipeline on the right runner."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    PortableOptions,
    StandardOptions,
    TestOptions,
)
from apache_beam.runners.runner import PipelineState

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.cluster import flink
from dialogrank.pipelines.local import local_pipeline, quiet_beam
from dialogrank.storage.locations import Location, is_url
from dialogrank.storage.publishing import Change, lock
from dialogrank.transforms.remote import LEASE_SECONDS

_LOCK_RETRY_SECONDS = 5


class _Options(PipelineOptions):
    """Beam parses the flags anew at each look at them, hundreds of times a graph. Views share their values."""

    view_as = lru_cache(maxsize=64)(PipelineOptions.view_as)


class Runner:
    def __init__(self, flags: Sequence[str] = ()) -> None:
        self._flags = list(flags)
        self.options = _Options(self._flags)
        self.name: str = self.options.view_as(StandardOptions).runner or "DirectRunner"
        self.is_local = self.name.lower() in ("directrunner", "direct")
        self.is_dataflow = "dataflow" in self.name.lower()
        if flags:
            self._refuse_typos(flags)
            FileSystems.set_options(self.options)  # Endpoints and credentials, for the launcher's own reads and writes.

    @property
    def detaches(self) -> bool:
        """The launcher exits before the job ends, as a template's does, so there are no results to read back."""
        return not self.is_local and bool(
            self.options.view_as(GoogleCloudOptions).template_location
            or self.options.view_as(PortableOptions).output_executable_path
            or self.options.view_as(StandardOptions).no_wait_until_finish
            or self.options.view_as(TestOptions).dry_run
        )

    @property
    def resumes(self) -> bool:
        """The job takes over an earlier one's state."""
        return self.options.view_as(GoogleCloudOptions).update or self._has_flag("--savepoint_path")

    def _has_flag(self, name: str) -> bool:
        return any(flag.partition("=")[0] == name for flag in self._flags)

    def _refuse_typos(self, flags: Sequence[str]) -> None:
        """Beam ignores flags that it does not know. A job server has more of its own, but none with a hyphen."""
        with quiet_beam():
            known = self.options.get_all_options()

        def is_stray(before: str, word: str) -> bool:
            if not word.startswith("--"):
                return not before.startswith("--") or "=" in before
            name = word[2:].partition("=")[0]
            return name not in known and (self.is_local or "-" in name)

        if unknown := [word for before, word in zip(["", *flags], flags, strict=False) if is_stray(before, word)]:
            raise DialogrankError(f"unrecognized arguments: {' '.join(unknown)}")

    def run_batch(
        self,
        build: Callable[[beam.Pipeline], beam.PCollection],
        parallel: bool,
        change: Change,
        conclude: Callable[[], None],
    ) -> None:
        """Runs a bounded job, then `conclude`, which commits `change`. `parallel`: there is work for several cores."""
        if self.is_local:
            with local_pipeline(self.options, parallel) as pipeline:
                build(pipeline)
            conclude()
            return
        self.check_shared(change.folder)
        pipeline = self._cluster_pipeline(flink.BATCH_DEFAULTS)
        written = beam.pvalue.AsList(build(pipeline))
        if self.detaches:
            once = pipeline | "Once" >> beam.Create([None], reshuffle=False)
            _ = once | "Publish" >> beam.Map(_conclude_on_worker, written, change, conclude)
        job = self.submit(pipeline)
        if self.detaches:
            change.hand_over()
            return
        try:
            self.wait(job)
        except KeyboardInterrupt:
            job.cancel()  # Nobody would publish what it wrote.
            raise
        conclude()

    def streaming_pipeline(self) -> beam.Pipeline:
        return self._cluster_pipeline(flink.STREAM_DEFAULTS, "--streaming")

    def _cluster_pipeline(self, flink_defaults: flink.Defaults, *required: str) -> beam.Pipeline:
        flags = [*self._flags, *required]
        for name, value in flink_defaults.items():
            if not (self.is_dataflow or self._has_flag(name)):
                flags.append(name if value is None else f"{name}={value}")
        return beam.Pipeline(options=PipelineOptions(flags))

    def check_shared(self, folder: Location) -> None:
        if self.is_dataflow and not is_url(folder.path) and not self.options.view_as(TestOptions).dry_run:
            raise DialogrankError(f"Dataflow's workers cannot reach {folder}: give a URL, such as gs://bucket/folder")

    def submit(self, pipeline: beam.Pipeline) -> Any:
        """Starts a job on a cluster, and gives Beam's `PipelineResult`."""
        with _cluster_failures("the job could not be started"):
            return pipeline.run()

    def wait(self, job: Any) -> None:
        with _cluster_failures("the job failed"):
            state = job.wait_until_finish()
            if state not in (PipelineState.DONE, PipelineState.DRAINED, PipelineState.UPDATED):
                raise DialogrankError(f"it ended as {state}")


def _conclude_on_worker(_: None, written: list[None], change: Change, conclude: Callable[[], None]) -> None:
    """A runner may retry this at any point, also once it is done and nothing is staged any more."""
    with ExitStack() as held:
        patience = time.monotonic() + 2 * LEASE_SECONDS  # An attempt that died may have left its lease.
        while True:
            try:
                held.enter_context(lock(change.folder))
                break
            except DialogrankError:
                if time.monotonic() > patience:
                    raise
                time.sleep(_LOCK_RETRY_SECONDS)
        if change.is_committed():
            change.apply()
        elif change.staged.files() or not written:
            conclude()


@contextmanager
def _cluster_failures(what: str) -> Iterator[None]:
    """Beam has logged the stack traces. What is left to say is the cause: a worker's last line, if there is one."""
    try:
        yield
    except Exception as error:
        causes = re.findall(r"^[\w.]+(?:Error|Exception): .*", str(error), re.MULTILINE)
        raise DialogrankError(f"{what}: {causes[-1] if causes else str(error) or type(error).__name__}") from error
