import os

import pytest
from reliability.conftest import rng  # noqa: F401 - a fixture.

from scripts.cluster import missing_programs, running_storage

from .register import Register
from .relay import Relay
from .servers import Cluster


@pytest.fixture(scope="package", autouse=True)
def programs():
    if missing := missing_programs():
        give_up = pytest.fail if os.environ.get("REQUIRE_CLUSTER") == "1" else pytest.skip
        give_up(f"PATH has no {' or '.join(missing)}: install conda-forge's etcd and seaweedfs")


@pytest.fixture(scope="package")
def storage(tmp_path_factory):
    with running_storage(tmp_path_factory.mktemp("storage")) as storage:
        yield storage


@pytest.fixture(scope="module")
def cluster(storage, tmp_path_factory):
    """A module's tests share it."""
    with Cluster(storage, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def servers(cluster):
    return [cluster.serve() for _ in range(3)]


@pytest.fixture
def register(servers, namespace):
    return Register(servers[0], namespace)


@pytest.fixture
def new_cluster(storage, tmp_path):
    """One with no servers and no data yet."""
    with Cluster(storage, tmp_path) as cluster:
        yield cluster


@pytest.fixture
def relay(storage):
    with Relay(storage.etcd[0].port) as relay:
        yield relay


@pytest.fixture
def relayed(cluster, relay):
    """A server of the module's cluster whose only way to etcd is the relay."""
    with cluster.serve(etcd=relay.url) as server:
        yield server
