import pytest

from tests.pipelines.archives import write_night


@pytest.fixture
def archive(tmp_path):
    write_night(tmp_path / "in", 1)
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
