"""Bounded pipelines on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

from dialogrank.arrays.threads import thread_count
from dialogrank.errors import DialogrankError
from dialogrank.transforms.beam_internals import is_wrapper, local_runner, quick_stages
from dialogrank.transforms.spill import spilling


@contextmanager
def local_pipeline(options: PipelineOptions | None = None, parallel: bool = True) -> Iterator[beam.Pipeline]:
    """A pipeline that runs as the block ends, on a thread for each core, with large data shuffled through a file."""
    options = options or PipelineOptions([])
    direct = options.view_as(DirectOptions)
    if parallel and direct.direct_num_workers == 1:
        direct.direct_num_workers = thread_count()
    in_process = direct.direct_running_mode != "multi_processing"
    with local_failures(), quick_stages(), spilling() if in_process else nullcontext():
        pipeline = beam.Pipeline(local_runner(), options)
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
            wrapped = [cause for cause in causes if not is_wrapper(cause)]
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
