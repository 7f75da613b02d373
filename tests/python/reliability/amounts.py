"""The documented limits, and how a message may write them."""

import re

KIB, MIB, GIB = 2**10, 2**20, 2**30
# By their names in `Info`.
LIMITS = {
    "calls": 4096,
    "document_bytes": 2 * MIB,
    "embed_texts": 2048,
    "import_bytes": 4 * GIB,
    "list_bytes": 256 * KIB,
    "message_bytes": 64 * MIB,
    "message_items": 4_000_000,
    "namespace_bytes": 128,
    "namespaces": 10_000,
    "operations": 1_000_000,
    "page_items": 10_000,
    "passage_bytes": 8 * MIB,
    "passages": 10_000,
    "question_words": 128,
    "results": 1000,
    "streams": 1024,
    "text_bytes": 16 * KIB,
}


def assert_names(message, number):
    units = [(KIB, "KiB"), (MIB, "MiB"), (GIB, "GiB")]
    forms = [str(number), f"{number:,}", *(f"{number // unit} {name}" for unit, name in units if number % unit == 0)]
    assert re.search(rf"\b({'|'.join(forms)})\b", message), f"{number:,} is not named in: {message}"
