import uuid

import httpx
import pytest
from harness import PATIENCE, Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with default settings, which a module's tests share."""
    with Server(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture(scope="module")
def http(server):
    """An HTTP client of that server."""
    with httpx.Client(base_url=server.url, timeout=PATIENCE) as client:
        yield client


@pytest.fixture
def namespace():
    """A name that no other test uses, which keeps apart the tests that share a server."""
    return uuid.uuid4().hex
