import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

_RECORDER = """#!{python}
import json, sys
print(json.dumps(sys.argv[1:]))
"""


@pytest.fixture(scope="session")
def templates():
    return Path(__file__).resolve().parents[2] / "templates"


@pytest.fixture(scope="session")
def command_line(templates):
    """From a Flex Template's parameters to dialogrank's arguments. Dataflow passes each as `--name=value`."""
    translate = runpy.run_path(str(templates / "dataflow/launch.py"))["command_line"]
    return lambda parameters: translate([f"--{name}={value}" for name, value in parameters.items()])


@pytest.fixture
def calls_of(templates, tmp_path):
    """Runs a script where `gcloud` and `docker` only print their arguments, and gives those."""
    for tool in ("gcloud", "docker"):
        (tmp_path / tool).write_text(_RECORDER.format(python=sys.executable))
        (tmp_path / tool).chmod(0o755)
    environment = {
        "PATH": f"{tmp_path}{os.pathsep}{os.defpath}",
        "PROJECT": "synthetic",
        "REGION": "europe-west1",
        "SERVICE_ACCOUNT": "reindex@synthetic.example",
        "IMAGE": "registry.example/dialogrank:1",
        "TEMPLATES": "gs://bucket/templates",
        "INPUT": "gs://bucket/calls",
        "INDEX": "gs://bucket/index",
    }

    def run(script, *arguments):
        finished = subprocess.run([templates / script, *arguments], env=environment, capture_output=True, check=True)
        return [json.loads(line) for line in finished.stdout.splitlines()]

    return run
