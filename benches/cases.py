"""What `calls` times: inputs for every RPC and every client command. Making an input is not timed."""

import itertools
import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from context import LARGE, Bench
from generated import entities
from harness import ROOT, Server, rows, write_lines

HEADS = ROOT / "weights/answer.safetensors"
QUESTION_WORDS = 120


def small_memory(bench: Bench, size: int = 1000) -> tuple[list[Any], dict[str, Any]]:
    """The facts of the first subjects that wikidata's questions ask about, and a question's row for each subject."""
    facts: list[Any] = []
    by_subject, asked = defaultdict(list), {}
    for fact in bench.records["fact"]:
        by_subject[fact["subject"]].append(fact)
    for row in rows(bench.sets / "qa/wikidata/dev.jsonl"):
        subject = row["routes"][0]["subject"]
        if len(facts) < size and subject in by_subject:
            facts += by_subject.pop(subject)
            asked[subject] = row
    return facts[:size], asked


class Inputs:
    """For one server. `size` is how many passages, texts or new entities a bulk call has."""

    def __init__(self, bench: Bench, server: Server, folder: Path, size: int, documents: list[Any]) -> None:
        self.server, self.folder, self.size, self.numbers = server, folder, size, itertools.count()
        facts, asked = small_memory(bench)
        self.relations = {fact["subject"]: fact["relation"] for fact in facts}
        self.names = {entity["id"]: entity["name"] for entity in bench.records["entity"]}
        subjects = list(self.relations)
        # Calls that destroy an entity take one that no other call reads.
        self.kept, self.doomed = subjects[::2], subjects[1::2]
        stored = bench.records["fact"] if size > 1 else facts
        self.hub = Counter(fact["object"] for fact in stored).most_common(1)[0][0]
        self.documents = [row["document"]["id"] for row in documents]
        self.rows = itertools.cycle(asked[subject] for subject in self.kept)
        self.claims = itertools.cycle(row["claim"] for row in rows(bench.sets / "verify/scifact/dev.jsonl"))
        queries = rows(bench.sets / "rerank/trec-dl/dev.jsonl.gz")
        self.all_passages = itertools.cycle(" ".join(text.split()) for row in queries for text in row["passages"])
        self.sentences = itertools.cycle(row["text"] for row in rows(bench.sets / "causal/semeval/train.jsonl.gz"))

    def entity(self) -> str:
        return str(random.choice(self.kept))

    def fact(self) -> dict[str, str]:
        subject = self.entity()
        return {"subject": subject, "relation": self.relations[subject], "object": self.entity()}

    def question(self) -> str:
        return str(next(self.rows)["question"])

    def long_question(self) -> str:
        words = [word for word in self.text(QUESTION_WORDS // 8).split() if word.isalpha()]
        question = self.question().split()
        return " ".join(words[: QUESTION_WORDS - 2 * len(question)] + question)

    def text(self, sentences: int) -> str:
        return " ".join(itertools.islice(self.sentences, sentences))

    def passages(self) -> list[str]:
        return list(itertools.islice(self.all_passages, self.size))

    def records(self) -> list[Any]:
        start = next(self.numbers) * self.size
        return entities(range(start, start + self.size))

    def path(self, suffix: str) -> Path:
        return self.folder / f"{next(self.numbers)}{suffix}"

    def file(self, lines: list[Any]) -> Path:
        plain = isinstance(lines[0], str)
        return write_lines(self.path(".txt" if plain else ".jsonl"), lines if plain else map(json.dumps, lines))

    def last_but_one(self, namespace: str = LARGE) -> int:
        """Writes, and returns the revision before that."""
        return int(self.server.write(namespace, [{"put": self.records()[0]}]).revision) - 1

    def namespace(self) -> str:
        name = f"doomed-{next(self.numbers)}"
        self.last_but_one(name)
        return name

    def backup(self) -> Path:
        path = self.path(".backup")
        self.server.run("backup", path)
        return path


def requests(of: Inputs) -> dict[str, Callable[[], dict[str, Any]]]:
    """The fields of each request. A title is the RPC's name, and after a comma what is special about it."""
    return {
        "Ask": lambda: {"question": of.question()},
        "Ask, a long question": lambda: {"question": of.long_question()},
        "Ask, at the hub": lambda: {"question": f"What has to do with {of.names[of.hub]}?", "always_answer": True},
        "SearchHeadPairs": lambda: {"query": of.question()},
        "SearchHeadPairs, exhaustive": lambda: {"query": of.question(), "exhaustive": True},
        "Search": lambda: {"query": next(of.claims)},
        "Rerank, bulk": lambda: {"query": of.question(), "passages": of.passages()},
        "Verify": lambda: {"claim": next(of.claims)},
        "Verify, bulk": lambda: {"claim": next(of.claims), "passages": of.passages()},
        "MatchClaim": lambda: {"claim": next(of.claims)},
        "Embed, bulk": lambda: {"texts": of.passages()},
        "Info": dict,
        "LoadHeads": lambda: {"weights": HEADS.read_bytes()},
        "ListFacts": lambda: {"filter": {"subject": of.entity()}},
        "ListFacts, unfiltered": dict,
        "ListFacts, at the hub": lambda: {"filter": {"object": of.hub}},
        "GetDocument": lambda: {"id": random.choice(of.documents)},
        "ListDocuments": dict,
        "History": lambda: {"subject": of.entity()},
        "History, at the hub": lambda: {"subject": of.hub},
        "GetEntity": lambda: {"entity": of.entity()},
        "GetEntity, at the hub": lambda: {"entity": of.hub},
        "SearchEntities": lambda: {"query": of.names[of.entity()][:-1]},
        "ListNamespaces": dict,
        "Export": dict,
        "Backup": dict,
        "Write": lambda: {"operations": [{"put": {"fact": of.fact()}}]},
        "Import, bulk": lambda: {"records": of.records()},
        "Watch, to its first message": lambda: {"after_revision": of.last_but_one()},
        "Rollback": lambda: {"revision": of.last_but_one()},
        "MergeEntities": lambda: {"into": of.entity(), "entities": [of.doomed.pop()]},
        "Compact": lambda: {"before_revision": of.last_but_one()},
        "Purge": lambda: {"entity": of.doomed.pop()},
        "DropNamespace": lambda: {"namespace": of.namespace()},
    }


def commands(of: Inputs) -> dict[str, Callable[[], list[Any]]]:
    """The arguments of each command, titled likewise."""
    return {
        "ask": lambda: [of.question()],
        "search": lambda: [next(of.claims)],
        "rerank, bulk": lambda: [of.question(), "--file", of.file(of.passages())],
        "verify": lambda: [next(of.claims)],
        "match": lambda: [next(of.claims)],
        "causes, 10 sentences": lambda: [of.file([of.text(10)])],
        "eval, 1 question": lambda: ["answer", of.file([next(of.rows)])],
        "bench, 1 question": lambda: [
            "--requests",
            of.file([of.question()]),
            "--mix",
            "file=1",
            "--clients",
            1,
            "--count",
            1,
        ],
        "info": list,
        "load-heads": lambda: [HEADS],
        "facts": lambda: [of.entity()],
        "facts, all": list,
        "document": lambda: [random.choice(of.documents)],
        "documents": list,
        "entity": lambda: [of.entity()],
        "entities": lambda: [of.names[of.entity()][:-1]],
        "history": lambda: [of.entity()],
        "namespaces": list,
        "export": lambda: [of.path(".jsonl")],
        "backup": lambda: [of.path(".backup")],
        "restore": lambda: [of.backup(), "--data", of.path(".data")],
        "put": lambda: list(of.fact().values()),
        "replace": lambda: list(of.fact().values()),
        "relation": lambda: [of.fact()["relation"], "--alias", f"link {next(of.numbers)}"],
        "import, bulk": lambda: [of.file(of.records())],
        "watch, to its first line": lambda: ["--after-revision", of.last_but_one(), "--json"],
        "rollback": lambda: [of.last_but_one()],
        "delete": lambda: ["--entity", of.doomed.pop()],
        "merge": lambda: [of.doomed.pop(), "--into", of.entity()],
        "compact": lambda: [of.last_but_one()],
        "purge": lambda: [of.doomed.pop()],
        "drop-namespace": lambda: [of.namespace()],
    }
