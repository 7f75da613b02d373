import random

import pytest

from .sizes import SEED


@pytest.fixture
def rng(request):
    """Seeded for each test alone, so that it draws the same whichever others run."""
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture
def data(tmp_path):
    """A data folder that does not exist yet."""
    return tmp_path / "data"
