import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public corpora and vendor samples, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the corpora and samples in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The output of `dialogrank analyze` on the examples. Read it, do not change it."""
    from tests.processes import EXAMPLES, run

    out = tmp_path_factory.mktemp("demo") / "out"
    finished = run("analyze", EXAMPLES, "-o", out)
    assert finished.returncode == 0, finished.stderr
    (out.parent / "summary.txt").write_text(finished.stdout)
    return out


@pytest.fixture
def command(capsys):
    """Runs `dialogrank` in this process, which saves its start-up. Gives the status, standard output and error."""
    from dialogrank.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


# Not the key of whoever runs the tests.
os.environ["DIALOGRANK_KEY"] = "a key for the tests alone"
