"""Sizes, and how a message may write them."""

import re

KIB, MIB, GIB = 2**10, 2**20, 2**30


def assert_names(message, number):
    units = [(KIB, "KiB"), (MIB, "MiB"), (GIB, "GiB")]
    forms = [str(number), f"{number:,}", *(f"{number // unit} {name}" for unit, name in units if number % unit == 0)]
    assert re.search(rf"\b({'|'.join(forms)})\b", message), f"{number:,} is not named in: {message}"
