import pytest

from tests.engines.isolated import is_isolated


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not is_isolated():
        pytest.skip("run these with `make test-flink`, which gives them a network of their own")
    from tests.engines.cluster import S3

    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def cluster(s3, tmp_path_factory):
    from tests.engines.cluster import Flink

    with Flink(tmp_path_factory.mktemp("flink")) as cluster:
        yield cluster


@pytest.fixture
def flink(cluster):
    yield cluster
    cluster.workers.before_start = lambda: None
    cluster.cancel_all()
