"""How much each test does, and how it says so."""

import os

import pytest

LONG = os.environ.get("FACTMEM_LONG_TESTS") == "1"
SEED = int(os.environ.get("FACTMEM_TEST_SEED", "1"))

long_only = pytest.mark.skipif(not LONG, reason="set FACTMEM_LONG_TESTS=1")


def size(*, quick, long):
    return long if LONG else quick


def report(title, counts):
    print(f"\n{title}")
    for name, count in sorted(counts.items()):
        print(f"{count:>9,}  {name}")
