from functools import cache

import pytest

from tests.engines.isolated import is_isolated


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not is_isolated():
        pytest.skip("run these with `make test-flink`, which gives them a network of their own")
    from botocore.loaders import JSONFileLoader

    from tests.engines.cluster import S3

    with S3(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        # Beam makes a new client for every call, and each would parse the same megabytes of definitions.
        patch.setattr(JSONFileLoader, "load_file", staticmethod(cache(JSONFileLoader().load_file)))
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
