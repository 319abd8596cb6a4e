"""Each test fails if Beam changes under one of the private hooks, or if the hook is no longer needed."""

import inspect
import queue
import re
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.direct.test_stream_impl import _TestStream
from apache_beam.runners.worker.statesampler import StateSampler
from apache_beam.utils.counters import CounterFactory

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.local import local_pipeline
from dialogrank.transforms import beam_internals

ROOT = Path(__file__).resolve().parents[1]
SEEN = queue.SimpleQueue()


def test_a_file_system_has_options_outside_a_pipeline_and_beam_is_left_as_it_was(monkeypatch):
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)
    monkeypatch.setattr("apache_beam.options.value_provider.RuntimeValueProvider.runtime_options", None)
    assert FileSystems.get_filesystem("s3://bucket/file")._options is None
    assert isinstance(beam_internals.file_system("s3://bucket/file")._options, PipelineOptions)
    assert FileSystems._pipeline_options is None
    FileSystems.set_options(given := PipelineOptions([]))
    assert beam_internals.file_system("s3://bucket/file")._options is given


def refuse(_):
    raise DialogrankError("just this")


def test_a_step_s_own_error_is_told_from_beam_s_wrapping():
    with pytest.raises(DialogrankError, match=r"^just this$"), local_pipeline() as pipeline:
        _ = pipeline | beam.Create([1]) | beam.Map(refuse)


def test_the_sampler_is_quick_only_while_a_job_runs():
    def period():
        return StateSampler("test", CounterFactory()).sampling_period_ms

    assert list(inspect.signature(StateSampler.__init__).parameters)[3:] == ["sampling_period_ms"]
    with beam_internals.quick_stages():
        with beam_internals.quick_stages():
            pass
        assert period() == beam_internals.SAMPLING_MS
    assert period() == 200


def test_stable_input_reaches_the_graph_that_a_runner_gets():
    def payload_and_requirements(kind):
        pipeline = beam.Pipeline(beam_internals.local_runner())
        _ = pipeline | beam.Impulse() | "Write" >> kind(beam.DoFn())
        graph = pipeline.to_runner_api()
        (step,) = (each for each in graph.components.transforms.values() if each.unique_name == "Write")
        return beam_runner_api_pb2.ParDoPayload.FromString(step.spec.payload), graph.requirements

    payload, requirements = payload_and_requirements(beam_internals.StableParDo)
    assert payload.requires_stable_input and common_urns.requirements.REQUIRES_STABLE_INPUT.urn in requirements
    assert not payload_and_requirements(beam.ParDo)[0].requires_stable_input


def note(element, timestamp=beam.DoFn.TimestampParam):
    SEEN.put((element, timestamp.micros))


def test_an_unbounded_pipeline_takes_events_as_they_come_and_nothing_stays_patched():
    events, original = queue.SimpleQueue(), _TestStream.events_from_rpc
    result = beam_internals.run_unbounded(iter(events.get, None), beam.Map(note), PipelineOptions([]))
    assert _TestStream.events_from_rpc is original
    for element, micros in (("first", 5), ("second", 9)):
        events.put(beam_internals.watermark_event(micros))
        events.put(beam_internals.element_event(element, micros))
        assert SEEN.get(timeout=60) == (element, micros)
    events.put(None)
    assert result.wait_until_finish() == "DONE"


def test_no_other_module_reaches_into_beam():
    private = re.compile(
        r"apache_beam\.(testing|portability|runners\.(direct|worker|portability))|unittest|beam\S*\._[^_]"
    )
    files = [file for layer in ("transforms", "pipelines", "cli") for file in (ROOT / layer).rglob("*.py")]
    assert [file.name for file in files if private.search(file.read_text(encoding="utf-8"))] == ["beam_internals.py"]
