"""Turns Beam's flags into a pipeline on the right runner."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners.runner import PipelineState

from dialogrank.errors import DialogrankError
from dialogrank.publishing import Change
from dialogrank.transforms.spill import spilling

_MAX_THREADS = 8  # Each holds a chunk in memory, and past this the interpreter's lock limits them.


class Runner:
    def __init__(self, flags: Sequence[str] = ()) -> None:
        self.options = PipelineOptions(list(flags))
        self.name: str = self.options.view_as(StandardOptions).runner or "DirectRunner"
        self.is_local = self.name.lower() in ("directrunner", "direct")
        self.detaches = False  # The launcher exits before the job ends, so there are no results to read back.
        if flags:
            self._refuse_typos(flags)
            FileSystems.set_options(self.options)  # Endpoints and credentials, for the launcher's own reads and writes.

    def _refuse_typos(self, flags: Sequence[str]) -> None:
        """Beam ignores flags that it does not know. Only a job server can have more of its own."""
        with _quiet_beam():
            known = self.options.get_all_options()
        unknown = [
            flag
            for before, flag in zip(["", *flags], flags, strict=False)
            if (self.is_local and flag[2:].partition("=")[0] not in known and flag.startswith("--"))
            or not (flag.startswith("--") or (before.startswith("--") and "=" not in before))
        ]
        if unknown:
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
            self._run_here(build, parallel)
        else:
            _run(beam.Pipeline(options=self.options), build)
        conclude()

    def _run_here(self, build: Callable[[beam.Pipeline], object], parallel: bool) -> None:
        # Plain DirectRunner would first try to download Prism.
        from apache_beam.runners.portability.fn_api_runner import FnApiRunner

        direct = self.options.view_as(DirectOptions)
        if parallel and direct.direct_num_workers == 1:
            direct.direct_num_workers = min(_usable_cores(), _MAX_THREADS)
        in_process = direct.direct_running_mode != "multi_processing"
        with local_failures(), spilling() if in_process else nullcontext():
            _run(beam.Pipeline(FnApiRunner(), self.options), build)


def _run(pipeline: beam.Pipeline, build: Callable[[beam.Pipeline], object]) -> None:
    build(pipeline)
    state = pipeline.run().wait_until_finish()
    if state != PipelineState.DONE:
        raise DialogrankError(f"the job ended as {state}")


@contextmanager
def local_failures() -> Iterator[None]:
    """Raises a step's own error, such as a full disk, in place of Beam's wrapping and logging of it."""
    with _quiet_beam():
        try:
            yield
        except Exception as error:
            causes: list[BaseException] = [error]
            while causes[-1].__context__ is not None:
                causes.append(causes[-1].__context__)
            wrapped = [cause for cause in causes if not hasattr(cause, "_tagged_with_step")]
            raise next((cause for cause in wrapped if isinstance(cause, DialogrankError | OSError)), error) from None


@contextmanager
def _quiet_beam() -> Iterator[None]:
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
