"""Reads encyclopedia.toml and the memory that it asks about."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from synthetic.graph import Graph
from synthetic.rows import read_jsonl


@dataclass(frozen=True, eq=False)
class Property:
    id: str
    subjects: Sequence[str]
    objects: Sequence[str]
    noun: str
    questions: Sequence[str]
    loose: Sequence[str]
    phrases: Sequence[str]

    def can_follow(self, last: "Property") -> bool:
        return any(kind in last.objects for kind in self.subjects)


def load_properties(path: Path) -> list[Property]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    return [Property(id_, **fields) for id_, fields in tables.items()]


class Memory:
    """A memory in the native format. It never reads a fact's sources, which mark distractors."""

    def __init__(self, path: Path) -> None:
        self.graph = Graph()
        self.names: dict[str, str] = {}
        subjects: dict[str, set[str]] = {}
        for record in read_jsonl(path):
            if entity := record.get("entity"):
                self.names[entity["id"]] = entity["name"]
            elif fact := record.get("fact"):
                self.graph.add(fact["subject"], fact["relation"], fact["object"])
                subjects.setdefault(fact["relation"], set()).add(fact["subject"])
        self._bearers = Counter(name.casefold() for name in self.names.values())
        # For each relation, the subjects that a question can start from.
        self.starts = {relation: sorted(filter(self.has_unique_name, ids)) for relation, ids in subjects.items()}

    def has_unique_name(self, id_: str) -> bool:
        return self._bearers[self.names[id_].casefold()] == 1
