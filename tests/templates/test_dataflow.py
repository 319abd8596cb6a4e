"""Dataflow's graphs, built offline by Beam's dry run.

Keep the flags as they are: Beam goes to the network for a malformed bucket, no region, `--update` or a template.
"""

import json
import socket

import pytest
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2

from dialogrank.pipelines.runner import Runner
from dialogrank.storage.output import Output
from tests.processes import EXAMPLES

dataflow = pytest.importorskip("google.cloud.dataflow_v1beta3", reason="Dataflow's graphs need the gcp extra")

DRY_RUN = {
    "runner": "DataflowRunner",
    "project": "synthetic",
    "region": "europe-west1",
    "temp_location": "gs://synthetic-bucket/temp",
    "staging_location": "gs://synthetic-bucket/staging",
    "sdk_container_image": "registry.example/dialogrank:1",
    "dry_run": "true",
    "experiments": "disable_logging_submission_environment",
}


@pytest.fixture
def graph_of(command, command_line, monkeypatch, tmp_path):
    """The job that a template's parameters would submit."""
    jobs, submit = [], Runner.submit
    monkeypatch.setattr(Runner, "submit", lambda *arguments: jobs.append(submit(*arguments)))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a dry run looked up a host"))
    monkeypatch.setattr("google.auth.default", lambda *_, **__: pytest.fail("a dry run looked for credentials"))

    def build(**parameters):
        status, _, errors = command(*command_line({"output": tmp_path / "out"} | parameters | DRY_RUN), "--no_auth")
        assert status == 0, errors
        return jobs.pop().job

    return build


def steps_of(job):
    return {step.unique_name: step for step in job.proto_pipeline.components.transforms.values()}


@pytest.mark.parametrize("name", ["index", "analyze"])
def test_a_batch_template_publishes_from_inside_the_job(graph_of, name, tmp_path):
    job = graph_of(command=name, input=EXAMPLES)
    assert job.proto.type_ == dataflow.JobType.JOB_TYPE_BATCH
    assert "Publish" in steps_of(job)
    assert not list(tmp_path.glob("out/*.json"))


def test_the_stream_template_reads_and_writes_pubsub_natively_with_standard_state_coders(graph_of, demo, tmp_path):
    source, alerts = "pubsub://synthetic/talk", "pubsub://synthetic/alerts"
    job = graph_of(command="stream", input=source, index=demo / "index", alerts=alerts)
    assert job.proto.type_ == dataflow.JobType.JOB_TYPE_STREAMING
    urns = {step.spec.urn for step in steps_of(job).values()}
    assert {common_urns.composites.PUBSUB_READ.urn, common_urns.composites.PUBSUB_WRITE.urn} <= urns
    assert common_urns.requirements.REQUIRES_STABLE_INPUT.urn not in job.proto_pipeline.requirements

    pardos = [
        step.spec.payload for step in steps_of(job).values() if step.spec.urn == common_urns.primitives.PAR_DO.urn
    ]
    states = [
        state
        for payload in pardos
        for state in beam_runner_api_pb2.ParDoPayload.FromString(payload).state_specs.values()
    ]
    used = {state.bag_spec.element_coder_id or state.read_modify_write_spec.coder_id for state in states}
    coders = {job.proto_pipeline.components.coders[name].spec.urn for name in used}
    assert coders == {"beam:coder:bytes:v1", "beam:coder:string_utf8:v1", "beam:coder:varint:v1"}
    inputs = [
        name
        for step in steps_of(job).values()
        if step.unique_name.rpartition("/")[2] in ("Sequence", "Salience", "Acts", "Gather")
        for name in step.inputs.values()
    ]
    assert len(set(inputs)) == 4  # Or else Flink can swap their states in a savepoint.
    assert len(Output(tmp_path / "out").table("alerts")) == 0


def test_google_s_own_types_accept_the_metadata_and_the_scheduled_request(templates, calls_of):
    for file in templates.glob("dataflow/*.json"):
        assert len(dataflow.TemplateMetadata.from_json(file.read_text()).parameters) >= 4
    (call,) = calls_of("schedule/cloud-scheduler.sh")
    launch = dataflow.LaunchFlexTemplateRequest.from_json(call[-1]).launch_parameter
    declared = json.loads((templates / "dataflow" / launch.container_spec_gcs_path.rpartition("/")[2]).read_text())
    assert set(launch.parameters) == {each["name"] for each in declared["parameters"]} | {"sdk_container_image"}
