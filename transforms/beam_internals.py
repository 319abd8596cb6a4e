"""Everything that rests on Beam's private parts, each with its reason.

`tests/test_beam_internals.py` fails if Beam changes under one of them, and `setup.py` bounds Beam's version. What has
to be patched is restored as soon as the job no longer needs it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystem import FileSystem
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.portability import common_urns
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

SAMPLING_MS = 10

_patching = threading.Lock()
_quick_jobs: list[tuple] = []  # For each job under way, the sampler's own defaults.


def file_system(url: str) -> FileSystem:
    """Outside a pipeline Beam has no options, and its S3 file system refuses to start. No public call tells."""
    found = FileSystems.get_filesystem(url)
    return found if FileSystems._pipeline_options is not None else type(found)(PipelineOptions([]))


def is_wrapper(error: BaseException) -> bool:
    """Beam wraps a step's error in another of the same type, whose message names the step."""
    return hasattr(error, "_tagged_with_step")


@contextmanager
def quick_stages() -> Iterator[None]:
    """Each local stage ends by waiting out a nap of Beam's profiler, up to 200 ms. No option shortens it."""
    from apache_beam.runners.worker.statesampler import StateSampler

    start = StateSampler.__init__
    with _patching:
        _quick_jobs.append(_quick_jobs[0] if _quick_jobs else start.__defaults__)
        start.__defaults__ = (SAMPLING_MS,)
    try:
        yield
    finally:
        with _patching:
            defaults = _quick_jobs.pop()
            if not _quick_jobs:
                start.__defaults__ = defaults


class StableParDo(beam.ParDo):
    """Java's `@RequiresStableInput`, which Beam's model has but its Python SDK does not offer."""

    def to_runner_api_parameter(self, context: Any, **extra: Any) -> tuple[str, Any]:
        urn, payload = super().to_runner_api_parameter(context, **extra)
        payload.requires_stable_input = True
        context.add_requirement(common_urns.requirements.REQUIRES_STABLE_INPUT.urn)
        return urn, payload


def element_event(element: object, micros: int) -> object:
    from apache_beam.testing.test_stream import ElementEvent

    return ElementEvent([TimestampedValue(element, Timestamp(micros=micros))])


def watermark_event(micros: int) -> object:
    from apache_beam.testing.test_stream import WatermarkEvent

    return WatermarkEvent(Timestamp(micros=micros))


def run_unbounded(events: Iterator[object], transform: beam.PTransform, options: PipelineOptions) -> Any:
    """Starts `transform` in this process on `events`, which may block, and returns Beam's `PipelineResult`.

    The local runners have no working unbounded source but `TestStream`. That would fetch its events from an endpoint by
    gRPC, which a proxy setting or a pause of 30 s breaks, so they are handed to it directly.
    """
    from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
    from apache_beam.runners.direct.test_stream_impl import _TestStream
    from apache_beam.testing.test_stream import TestStream

    options.view_as(StandardOptions).streaming = True
    pipeline = beam.Pipeline(BundleBasedDirectRunner(), options)
    _ = pipeline | TestStream(endpoint="unused") | transform
    with _patching:
        original = vars(_TestStream)["events_from_rpc"]
        _TestStream.events_from_rpc = staticmethod(lambda *_: events)
        try:
            return pipeline.run(test_runner_api=False)
        finally:
            _TestStream.events_from_rpc = original


def local_runner() -> beam.runners.PipelineRunner:
    """Plain `DirectRunner` would first try to download Prism."""
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    return FnApiRunner()
