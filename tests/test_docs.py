"""Runs the commands, Python and SQL that the manual shows."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from dialogrank.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "examples/README.md"]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [code for language, code in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line.removeprefix(".venv/bin/") for line in lines if re.match(r"(\.venv/bin/)?dialogrank ", line)]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))


def test_every_command_shown_is_valid():
    shown = [part for page in PAGES for line in commands(page) for part in line.split(" | ")]
    for line in shown:
        words = shlex.split(line.partition(" > ")[0], comments=True)
        if words[0] == "dialogrank":
            arguments, unknown = build_parser().parse_known_args(words[1:])
            assert not unknown or ("beam_flags" in arguments and re.search(r"--runner|\$", line)), line
    assert {line.split()[1] for line in shown if line.startswith("dialogrank")} == set(COMMANDS)


def test_the_commands_on_the_examples_run(checkout, demo):
    """Those whose paths are all under `examples/` and `out/`; the others stand for the reader's own files."""
    shutil.copytree(demo, "out/demo")
    runnable = [line for page in PAGES for line in commands(page) if re.search(r" (examples/|out/demo)", line)]
    assert len(runnable) >= 5
    for line in dict.fromkeys(runnable):
        finished = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
        assert finished.returncode == 0, f"{line}\n{finished.stderr}"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_runs(page, checkout, capsys):
    exec("\n".join(blocks(ROOT / page, "python")), {})
    assert "airbag" in capsys.readouterr().out


def test_the_example_pipeline_runs():
    example = [sys.executable, "examples/questions_pipeline.py", "examples/calls"]
    assert "how can" in subprocess.run(example, cwd=ROOT, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("query", blocks(ROOT / "docs/output.md", "sql"), ids=range(5))
def test_each_query_finds_something(query, demo, monkeypatch):
    monkeypatch.chdir(demo)
    assert duckdb.connect().sql(query).fetchall()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
