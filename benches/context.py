"""What every benchmark is given: the options, the public sets, servers, and a cache for set-up."""

import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import Server, rows, serving

LARGE = "wikidata"


@dataclass
class Bench:
    """The fields are the options of `run.py`."""

    sets: Path
    data: Path
    seconds: float
    minutes: float
    peer_facts: int | None
    misses: bool
    serve: list[str]
    device: str

    @cached_property
    def records(self) -> dict[str, list[Any]]:
        lines = rows(self.sets / "qa/wikidata/kb.jsonl.gz")
        return {kind: [line[kind] for line in lines if kind in line] for kind in ("entity", "relation", "fact")}

    @cached_property
    def facts(self) -> list[tuple[str, str, str]]:
        """By name, and shuffled alike in every run, so that the first of them are a sample."""
        names = {thing["id"]: thing["name"] for thing in self.records["entity"] + self.records["relation"]}
        facts = [
            (names[fact["subject"]], names[fact["relation"]], names.get(fact["object"], fact["object"]))
            for fact in self.records["fact"]
        ]
        random.Random(0).shuffle(facts)
        return facts

    @cached_property
    def written_facts(self) -> list[str]:
        return [" ".join(fact) for fact in self.facts]

    @cached_property
    def distinct_questions(self) -> list[str]:
        questions = sorted({*self.questions("wikidata"), *self.questions("wikidata", "train")})
        random.Random(0).shuffle(questions)
        return questions

    def questions(self, name: str, split: str = "dev") -> list[str]:
        return [row["question"] for row in rows(self.sets / "qa" / name / f"{split}.jsonl")]

    def random_facts(self, count: int, entities: int) -> list[dict[str, Any]]:
        ids = [entity["id"] for entity in self.records["entity"][:entities]]
        relations = [relation["id"] for relation in self.records["relation"]]
        pick = random.choice
        return [
            {"fact": {"subject": pick(ids), "relation": pick(relations), "object": pick(ids)}} for _ in range(count)
        ]

    @cached_property
    def cache(self) -> Path:
        folder = Path(f"{self.data.resolve()}-cache")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """On the data's disk: the system's temporary folder may be in memory, where every write is fast."""
        with tempfile.TemporaryDirectory(dir=self.cache) as folder:
            yield Path(folder)

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """A file or folder that is built once. A build that is cut off leaves nothing."""
        path = self.cache / name
        if not path.exists():
            print(f"building {path}", flush=True)
            with self.scratch() as folder:
                build(folder / name)
                (folder / name).rename(path)
        return path

    def serving(self, data: Path, *flags: str) -> AbstractContextManager[Server]:
        return serving(data, *flags, *self.serve, device=self.device)

    @contextmanager
    def empty(self) -> Iterator[Server]:
        with self.scratch() as data, self.serving(data) as server:
            yield server

    @contextmanager
    def wikidata(self, *flags: str) -> Iterator[Server]:
        with self.serving(self.data, *flags) as server:
            server.fill(LARGE, self.sets / "qa/wikidata/kb.jsonl.gz")
            yield server

    def extended(self, name: str, extend: Callable[[Server], object]) -> Path:
        """A cached copy of wikidata's data folder, with more in it."""

        def build(data: Path) -> None:
            with self.wikidata():
                pass
            shutil.copytree(self.data, data)
            with self.serving(data) as server:
                extend(server)
                server.wait_until_idle()

        return self.cached(name, build)
