"""The rows of a question set, and JSON Lines files."""

import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypedDict


class Route(TypedDict):
    """Where a question starts and which relations it follows; `^r` reads `r` backwards."""

    subject: str
    path: list[str]


class Row(TypedDict):
    """A question. No answers but a route means that the route breaks after its first hop."""

    question: str
    answers: list[str]
    routes: list[Route]
    kind: str


def read_jsonl(path: Path) -> Iterator[Any]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def write_jsonl(path: Path, items: Iterable[object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(item, ensure_ascii=False) + "\n" for item in items)
