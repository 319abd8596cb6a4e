"""Bounded pipelines on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

from dialogrank.arrays.threads import thread_count
from dialogrank.errors import DialogrankError
from dialogrank.transforms.spill import spilling

# Each stage ends by waiting out a nap of Beam's profiler, up to 200 ms by default. No option sets it.
_SAMPLING_MS = 10


@contextmanager
def local_pipeline(options: PipelineOptions | None = None, parallel: bool = True) -> Iterator[beam.Pipeline]:
    """A pipeline that runs as the block ends, on a thread for each core, with large data shuffled through a file."""
    # Plain DirectRunner would first try to download Prism.
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner
    from apache_beam.runners.worker.statesampler import StateSampler

    StateSampler.__init__.__defaults__ = (_SAMPLING_MS,)
    options = options or PipelineOptions([])
    direct = options.view_as(DirectOptions)
    if parallel and direct.direct_num_workers == 1:
        direct.direct_num_workers = thread_count()
    in_process = direct.direct_running_mode != "multi_processing"
    with local_failures(), spilling() if in_process else nullcontext():
        pipeline = beam.Pipeline(FnApiRunner(), options)
        yield pipeline
        pipeline.run().wait_until_finish()


@contextmanager
def local_failures() -> Iterator[None]:
    """Raises a step's own error, such as a full disk, in place of Beam's wrapping and logging of it."""
    with quiet_beam():
        try:
            yield
        except Exception as error:
            causes: list[BaseException] = [error]
            while causes[-1].__context__ is not None:
                causes.append(causes[-1].__context__)
            wrapped = [cause for cause in causes if not hasattr(cause, "_tagged_with_step")]
            raise next((cause for cause in wrapped if isinstance(cause, DialogrankError | OSError)), error) from None


@contextmanager
def quiet_beam() -> Iterator[None]:
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
