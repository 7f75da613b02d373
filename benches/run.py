"""The benchmarks behind docs/performance.md. They need Linux, a release build and an idle machine."""

import argparse
import math
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from harness import (
    ROOT,
    Server,
    cosines,
    embeddings,
    history_messages,
    memory_messages,
    milliseconds,
    query_messages,
    rows,
    running,
    serving,
    side_by_side,
    spread,
)
from peer import onnx_embedder, onnx_reranker

LARGE = "wikidata"
PEER = (sys.executable, ROOT / "benches/peer.py", "serve")
PEER_SAMPLE = 10_000


@dataclass
class Bench:
    """`sets` holds the public sets. `data` keeps the imported memory between runs."""

    sets: Path
    data: Path

    @cached_property
    def records(self) -> dict[str, list[Any]]:
        lines = rows(self.sets / "qa/wikidata/kb.jsonl.gz")
        return {kind: [line[kind] for line in lines if kind in line] for kind in ("entity", "relation", "fact")}

    def questions(self, name: str) -> list[str]:
        return [row["question"] for row in rows(self.sets / "qa" / name / "dev.jsonl")]

    def random_facts(self, count: int, entities: int) -> list[dict[str, Any]]:
        ids = [entity["id"] for entity in self.records["entity"][:entities]]
        relations = [relation["id"] for relation in self.records["relation"]]
        pick = random.choice
        return [
            {"fact": {"subject": pick(ids), "relation": pick(relations), "object": pick(ids)}} for _ in range(count)
        ]


def embed(bench: Bench) -> None:
    """Embed over gRPC beside ONNX Runtime, in alternating blocks, with no text repeated."""
    questions = [row["question"] for row in rows(bench.sets / "qa/freebase/train.jsonl")]
    short = bench.questions("wikidata")
    loads = {
        "1 short text": [[text] for text in short[:200]],
        "32 short texts": [short[start : start + 32] for start in range(200, 200 + 32 * 60, 32)],
        "16 passages": [[" ".join(random.sample(questions, 6)) for _ in range(16)] for _ in range(30)],
    }
    with tempfile.TemporaryDirectory() as empty, serving(Path(empty)) as server, running(*PEER) as rival:
        for name, calls in loads.items():
            ours, peer = side_by_side({"factmem": server.embed, "peer": rival.embed}, calls).values()
            alike = cosines(embeddings(ours.replies), embeddings(peer.replies))
            print(
                f"{name}: {ours.median:.2f} ms, peer {peer.median:.2f} ms, {peer.median / ours.median:.2f}x;"
                f" cosine mean {alike.mean():.4f}, least {alike.min():.4f}"
            )


def rerank(bench: Bench) -> None:
    """Rerank on trec-dl, with and without ConceptNet's facts, beside the plain cross-encoder on ONNX Runtime."""
    queries = rows(bench.sets / "rerank/trec-dl/dev.jsonl.gz")
    batch = fastest_batch(queries[:2])
    with tempfile.TemporaryDirectory() as empty, serving(Path(empty)) as server, running(*PEER, str(batch)) as peer:
        server.run("import", bench.sets / "rerank/conceptnet.jsonl.gz")
        server.wait_until_idle()
        rivals: dict[str, Callable[[Any], Any]] = {
            f"peer, in batches of {batch}": peer.rerank,
            "without knowledge": server.rerank,
            "with knowledge": partial(server.rerank, without_knowledge=False),
        }
        timed = side_by_side(rivals, queries)
    for name, result in timed.items():
        quality = statistics.mean(map(ndcg_at_10, queries, result.replies))
        print(f"{name}: {result.median:.0f} ms, nDCG@10 {quality:.4f}")
    theirs, plain, informed = (result.median for result in timed.values())
    print(f"{theirs / plain:.2f}x the peer's speed without knowledge and {theirs / informed:.2f}x with it")
    print(f"knowledge takes {informed / plain:.2f}x the time")


def fastest_batch(queries: list[Any]) -> int:
    """The peer's best batch size depends on the processor's caches, so it is found anew."""
    reranker = onnx_reranker()
    calls = [[(row["query"], passage) for passage in row["passages"]] for row in queries]
    reranker.run(calls[0])
    return min((1, 2, 4, 8, 16, 32), key=lambda size: sum(milliseconds(reranker.run, pairs, size) for pairs in calls))


def ndcg_at_10(row: dict[str, Any], reply: Any) -> float:
    def gain(grades: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    return gain([row["grades"][result.index] for result in reply.results]) / gain(sorted(row["judged"], reverse=True))


def documents(bench: Bench) -> None:
    """Imports politifact's articles, searches them for each claim once, and restarts."""
    folder = bench.sets / "match/politifact"
    first, *claims = (row["claim"] for row in rows(folder / "dev.jsonl"))
    with tempfile.TemporaryDirectory() as data:
        with serving(Path(data)) as server:
            wall = milliseconds(server.run, "import", *sorted(folder.glob("corpus-*.jsonl.gz")))
            print(
                f"imported in {wall / 1000:.1f} s; the first search takes {milliseconds(server.search, first):.1f} ms"
            )
            server.wait_until_idle()
            times = [milliseconds(server.search, claim) for claim in claims]
            print(f"search: {spread(times)}, {server.resident_megabytes():.0f} MB resident")
        time_restarts(Path(data), lambda server: server.search(first))


def load(bench: Bench) -> None:
    """Imports wikidata, beside the peer's embedding of a sample of its written-out facts."""
    names = {thing["id"]: thing["name"] for thing in bench.records["entity"] + bench.records["relation"]}
    parts = ("subject", "relation", "object")
    written = [" ".join(names.get(fact[part], fact[part]) for part in parts) for fact in bench.records["fact"]]
    embedder, start = onnx_embedder(), time.process_time()
    embedder.run(random.sample(written, PEER_SAMPLE))
    peer = (time.process_time() - start) * len(written) / PEER_SAMPLE

    with serving(bench.data) as server:
        if server.write(LARGE, []).revision:
            sys.exit(f"{bench.data} already holds the memory. Pass an empty --data folder")
        wall = milliseconds(server.run, "import", bench.sets / "qa/wikidata/kb.jsonl.gz", "--namespace", LARGE)
        server.ask(LARGE, bench.questions("wikidata")[0])
        ours = server.cpu_seconds() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        print(f"answerable after {wall / 1000:.0f} s and {ours:.0f} CPU-s; peer {peer:.0f} CPU-s, {peer / ours:.2f}x")
        before = server.cpu_seconds()
        server.wait_until_idle()
        print(f"graphs built after {server.cpu_seconds() - before:.0f} CPU-s more")


def restart(bench: Bench) -> None:
    question = bench.questions("wikidata")[0]
    time_restarts(bench.data, lambda server: server.ask(LARGE, question))


def time_restarts(data: Path, call: Callable[[Server], object]) -> None:
    """From starting the process to its first answer."""
    for _ in range(3):
        start = time.perf_counter()
        with serving(data) as server:
            call(server)
            print(f"restarted in {time.perf_counter() - start:.2f} s, {server.resident_megabytes():.0f} MB resident")


def ask(bench: Bench) -> None:
    """One client, each question once: with the whole model, and without each part."""
    for flags in ([], ["--without", "entity-memory"], ["--without", "tail-attention"]):
        with serving(bench.data, *flags) as server:
            server.wait_until_idle()
            print(*flags, spread([milliseconds(server.ask, LARGE, text) for text in bench.questions("wikidata")]))


def hub(_: Bench) -> None:
    """Questions at and through an entity with 100,000 facts."""
    table = "".join(f"sensor-{number},Umber Depot,maker {number % 7}\n" for number in range(100_000))
    questions = ["What is located in Umber Depot?", "Who made the sensors that are located in Umber Depot?"]
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder, "data")) as server:
        Path(folder, "hub.csv").write_text("name,located_in,made_by\n" + table)
        server.run("import", Path(folder, "hub.csv"))
        server.wait_until_idle()
        for question in questions:
            times = [milliseconds(server.ask, "", question, always_answer=True) for _ in range(20)]
            reply = server.ask("", question, always_answer=True)
            print(f"{question} {reply.total_answers} answers, partial {reply.partial}, {spread(times)}")


def write(bench: Bench) -> None:
    """One-fact writes on known entities, alternating between wikidata and 1,000 facts. Then reads before them."""
    with serving(bench.data) as server:
        server.wait_until_idle()
        records = [{"entity": entity} for entity in bench.records["entity"][:800]]
        records += [{"relation": relation} for relation in bench.records["relation"]] + bench.random_facts(1000, 800)
        server.write("small", ({"put": record} for record in records))
        before = server.write(LARGE, []).revision
        facts = {LARGE: bench.random_facts(1000, len(bench.records["entity"])), "small": bench.random_facts(1000, 800)}
        times: dict[str, list[float]] = {LARGE: [], "small": []}
        for at in range(1000):
            for namespace, taken in times.items():
                taken.append(milliseconds(server.write, namespace, [{"put": facts[namespace][at]}]))
        ratio = statistics.median(times[LARGE]) / statistics.median(times["small"])
        print(f"wikidata: {spread(times[LARGE])}; 1,000 facts: {spread(times['small'])}; {ratio:.2f}x")

        def read_old(label: str, revision: int) -> None:
            resident = server.resident_megabytes()
            request = memory_messages.ListFactsRequest(namespace=LARGE, at_revision=revision, page_size=1)
            first, again = (milliseconds(server.memory.ListFacts, request) for _ in range(2))
            grown = server.resident_megabytes() - resident
            print(f"{label}: {first:.1f} ms, then {again:.1f} ms; {grown:+.0f} MB on {resident:.0f} MB")

        read_old("the revision 1,000 writes back", before)
        bulk = bench.random_facts(300_000, len(bench.records["entity"]))
        messages = [
            memory_messages.ImportRequest(namespace=LARGE, records=bulk[start : start + 20_000])
            for start in range(0, len(bulk), 20_000)
        ]
        seconds = milliseconds(server.memory.Import, iter(messages)) / 1000
        print(f"{len(bulk)} facts on known entities: {len(bulk) / seconds:.0f} a second")
        read_old("the revision before that import", before + 999)
        restore(server, before)
        server.run("drop-namespace", "small")


def restore(server: Server, revision: int) -> None:
    rolled = server.memory.Rollback(history_messages.RollbackRequest(namespace=LARGE, revision=revision))
    server.run("compact", str(rolled.revision), "--namespace", LARGE)


def recall(bench: Bench) -> None:
    """SearchHeadPairs against `exhaustive`, on questions whose subject's every word is misspelt."""
    names = {entity["id"]: entity["name"].lower() for entity in bench.records["entity"]}
    queries: list[str] = []
    for row in rows(bench.sets / "qa/wikidata/dev.jsonl"):
        name, question = names[row["routes"][0]["subject"]], row["question"].lower()
        if name in question and len(queries) < 300:
            queries.append(question.replace(name, " ".join(misspell(word) for word in name.split())))

    with serving(bench.data) as server:

        def measure(label: str) -> None:
            server.wait_until_idle()
            found = total = 0
            for query in queries:
                fast, exact = (head_pairs(server, query, exhaustive) for exhaustive in (False, True))
                found, total = found + len(fast & exact), total + len(exact)
            print(f"{label}: recall@10 {found / total:.4f} on {len(queries)} queries")

        measure("whole memory")
        before = server.write(LARGE, []).revision
        doomed = random.sample(sorted(names), len(names) // 2)
        server.write(LARGE, ({"delete_entity": entity} for entity in doomed))
        measure("half the entities deleted")
        restore(server, before)


def misspell(word: str) -> str:
    """Two letters are put in, so that neither the alias index nor the one-typo lookup finds it."""
    for _ in range(2):
        at = random.randint(1, len(word))
        word = word[:at] + random.choice("aeiouhr") + word[at:]
    return word


def head_pairs(server: Server, query: str, exhaustive: bool) -> set[tuple[str, str, bool]]:
    request = query_messages.SearchHeadPairsRequest(namespace=LARGE, query=query, exhaustive=exhaustive)
    return {(pair.entity, pair.relation, pair.inverse) for pair in server.query.SearchHeadPairs(request).head_pairs}


def swap(bench: Bench) -> None:
    """Asks without pause while freebase is swapped in for family. A failed call stops the run."""
    questions = bench.questions("family")
    with tempfile.TemporaryDirectory() as empty, serving(Path(empty)) as server, ThreadPoolExecutor(1) as pool:
        server.run("import", bench.sets / "qa/family/kb.jsonl.gz")
        print("idle:", spread([milliseconds(server.ask, "", question) for question in questions]))
        swapping = pool.submit(milliseconds, server.run, "import", "--replace", bench.sets / "qa/freebase/kb.jsonl.gz")
        times = []
        while not swapping.done():
            times.append(milliseconds(server.ask, "", random.choice(questions)))
        print(f"during a swap of {swapping.result() / 1000:.0f} s: {spread(times)}, with no errors")


def main() -> None:
    in_order = (embed, rerank, documents, load, restart, ask, hub, write, recall, swap)
    benchmarks = {benchmark.__name__: benchmark for benchmark in in_order}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(benchmarks)}; by default all")
    parser.add_argument("--sets", type=Path, required=True, help="holds qa/, rerank/ and match/")
    parser.add_argument("--data", type=Path, required=True, help="a data folder, which `load` fills for the rest")
    arguments = parser.parse_args()
    bench = Bench(arguments.sets, arguments.data)
    for name in arguments.names or benchmarks:
        print(f"== {name}")
        random.seed(0)
        benchmarks[name](bench)


if __name__ == "__main__":
    main()
