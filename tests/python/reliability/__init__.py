"""Kills, full disks, damage, concurrency, access, limits and generated requests, against the real binary.

FACTMEM_LONG_TESTS=1 chooses the long sizes, FACTMEM_TEST_SEED another seed, and `pytest -s` shows the figures.
"""
