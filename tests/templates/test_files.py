"""The templates are well formed, and say only what the command and Beam understand. Nothing is launched."""

import json
import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from dialogrank.cli.main import build_parser
from dialogrank.pipelines.runner import Runner

SAMPLES = {
    "output": "gs://bucket/out",
    "index": "gs://bucket/index",
    "model": "fast",
    "alerts": "pubsub://project/alerts",
    "lanes": "8",
    "lateness": "2.5",
    "idle": "60",
    "roll": "30",
}
INPUTS = {"index": "gs://bucket/a gs://bucket/b*", "analyze": "gs://bucket/calls", "stream": "pubsub://project/talk"}


def parse(arguments):
    """The command's own arguments, and what it passes on to Beam."""
    return build_parser().parse_known_args(arguments)


def value_after(flag, call):
    return call[call.index(flag) + 1]


def manifests(templates):
    return [found for file in templates.glob("*/*.yaml") for found in yaml.safe_load_all(file.read_text())]


def manifest(templates, kind):
    (found,) = (each for each in manifests(templates) if each["kind"] == kind)
    return found


@pytest.mark.parametrize("command", INPUTS)
def test_each_parameter_of_a_flex_template_reaches_its_option(templates, command_line, command):
    declared = json.loads((templates / f"dataflow/{command}.json").read_text())["parameters"]
    samples = SAMPLES | {"command": command, "input": INPUTS[command], "options": "--by-speaker --watch 'air bag'"}
    given = {parameter["name"]: samples[parameter["name"]] for parameter in declared}
    for parameter in declared:
        assert all(re.fullmatch(pattern, given[parameter["name"]]) for pattern in parameter.get("regexes", []))

    arguments, passed_on = parse(command_line(given))
    assert passed_on == ["--sdk_location=container"]
    assert ([arguments.source] if command == "stream" else arguments.inputs) == INPUTS[command].split()
    assert arguments.by_speaker and arguments.watch == ["air bag"]
    for name in given.keys() & SAMPLES.keys():
        found = getattr(arguments, name)
        assert found == type(found)(given[name])

    required = {each["name"]: given[each["name"]] for each in declared if not each.get("isOptional")}
    parse(command_line(required))
    for name in required:
        with pytest.raises(SystemExit):
            parse(command_line({other: value for other, value in required.items() if other != name}))


def test_the_build_script_names_files_that_exist(templates, calls_of):
    docker_build, _, *builds = calls_of("dataflow/build.sh")
    files = [value_after("--file", docker_build), *(value_after("--metadata-file", call) for call in builds)]
    assert len(builds) == len(INPUTS) and all((templates.parent / file).is_file() for file in files)


def test_the_run_script_keeps_commas_in_a_value(calls_of, command_line):
    (call,) = calls_of("dataflow/run.sh", "analyze", "input=gs://b/in", "output=gs://b/out", "options=--watch a,b")
    pairs = value_after("--parameters", call).removeprefix("^|^").split("|")
    arguments, passed_on = parse(command_line(dict(pair.split("=", 1) for pair in pairs)))
    assert arguments.watch == ["a,b"] and "--sdk_container_image=registry.example/dialogrank:1" in passed_on


def test_both_schedules_update_the_index(templates, calls_of, command_line):
    (call,) = calls_of("schedule/cloud-scheduler.sh")
    parameters = json.loads(value_after("--message-body", call))["launchParameter"]["parameters"]
    pod = manifest(templates, "CronJob")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    for words in (command_line(parameters), pod["containers"][0]["command"][1:]):
        arguments, passed_on = parse(words)
        assert words[0] == "index" and "--update" not in passed_on and arguments.update


def test_the_flink_job_uses_real_options_and_its_sidecar_s_ports(templates):
    pod = manifest(templates, "Job")["spec"]["template"]["spec"]
    arguments, passed_on = parse(pod["containers"][0]["command"][1:])
    options = Runner(passed_on).options.get_all_options(drop_default=True)
    assert options.keys() == {flag[2:].partition("=")[0] for flag in passed_on}
    host, port, *flags = pod["initContainers"][0]["args"]
    assert arguments.expansion_service == f"{host}:{port}"
    assert f"--job-port={options['job_endpoint'].partition(':')[2]}" in flags
    assert f"--flink-master={manifest(templates, 'FlinkDeployment')['metadata']['name']}-rest:8081" in flags


def test_the_images_and_the_cluster_agree_on_versions(templates):
    pom = (templates / "flink/pom.xml").read_text()
    beam, flink = re.search(r"<beam.version>(.+?)<", pom)[1], re.search(r"runners-flink-([\d.]+)<", pom)[1]
    cluster = manifest(templates, "FlinkDeployment")["spec"]
    assert f"ARG BEAM_VERSION={beam}\n" in (templates / "Dockerfile").read_text()
    assert cluster["image"].startswith(f"flink:{flink}.") and cluster["flinkVersion"] == f"v{flink.replace('.', '_')}"


@pytest.mark.parametrize(("dockerfile", "context"), [("Dockerfile", ".."), ("flink/Dockerfile", "flink")])
def test_a_dockerfile_copies_files_that_exist(templates, dockerfile, context):
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (templates / dockerfile).read_text(), re.MULTILINE)
    assert copies and all((templates / context / name).exists() for names in copies for name in names.split())


def test_kubernetes_own_kinds_follow_their_schemas(templates):
    built_in = [each for each in manifests(templates) if each["kind"] != "FlinkDeployment"]
    assert len(built_in) == 3
    for each in built_in:
        kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)


def test_shellcheck_finds_nothing(templates):
    shellcheck = Path(sys.executable).with_name("shellcheck")
    finished = subprocess.run([shellcheck, *templates.glob("*/*.sh")], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
