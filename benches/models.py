"""The benchmarks of Embed and Rerank, beside ONNX Runtime in f32 and in int8."""

import json
import math
import random
import statistics
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from context import Bench
from driver import Driver
from graphs import PRECISIONS, graph
from harness import ROOT, Server, cosines, embeddings, milliseconds, rows, running, side_by_side
from peer import BATCH, THREADS, WORKERS, fastest_batch, onnx_reranker, pairs


def peer(bench: Bench, precision: str, threads: int, batch: int = BATCH) -> AbstractContextManager[Server]:
    graphs = (graph(bench, model, precision) for model in ("encoder", "reranker"))
    return running(sys.executable, ROOT / "benches/peer.py", "serve", *graphs, threads, batch)


def rerank_queries(bench: Bench) -> list[Any]:
    return rows(bench.sets / "rerank/trec-dl/dev.jsonl.gz")


def rerank_settings(bench: Bench, precision: str) -> tuple[int, int]:
    """The threads and the batch size with which the peer reranks fastest for one client."""

    def tune(path: Path) -> None:
        queries = rerank_queries(bench)[:2]
        rerankers = {threads: onnx_reranker(graph(bench, "reranker", precision), threads) for threads in THREADS}
        batch = fastest_batch(rerankers[THREADS[-1]], queries)
        threads = min(THREADS, key=lambda threads: milliseconds(rerankers[threads].run, pairs(queries[0]), batch))
        path.write_text(json.dumps([threads, batch]))

    threads, batch = json.loads(bench.cached(f"rerank-{precision}.json", tune).read_text())
    return threads, batch


def embed(bench: Bench) -> None:
    """One client, in alternating blocks, with no text repeated."""
    questions, short = bench.questions("freebase", "train"), bench.questions("wikidata")
    loads = {
        "1 short text": [[text] for text in short[:200]],
        "32 short texts": [short[start : start + 32] for start in range(200, 200 + 32 * 60, 32)],
        "16 passages": [[" ".join(random.sample(questions, 6)) for _ in range(16)] for _ in range(30)],
    }
    settings = {
        precision: {f"{precision} with {count} threads": count for count in THREADS} for precision in PRECISIONS
    }
    with ExitStack() as stack:
        rivals = {"factmem": stack.enter_context(bench.empty()).embed}
        for precision, named in settings.items():
            rivals |= {name: stack.enter_context(peer(bench, precision, count)).embed for name, count in named.items()}
        for title, calls in loads.items():
            timed = side_by_side(rivals, calls)
            best = [min(named, key=lambda name: timed[name].median) for named in settings.values()]
            print(f"{title}:")
            for name in ("factmem", *best):
                alike = cosines(embeddings(timed[name].replies), embeddings(timed[best[0]].replies))
                print(
                    f"  {name}: {timed[name].median:.2f} ms, {timed[name].median / timed['factmem'].median:.2f}x;"
                    f" cosine to f32 mean {alike.mean():.4f}, least {alike.min():.4f}"
                )


def rerank(bench: Bench) -> None:
    """One client on trec-dl, with and without ConceptNet's facts, beside the plain cross-encoder."""
    queries = rerank_queries(bench)
    peers: dict[str, Callable[[Any], Any]] = {}
    with ExitStack() as stack:
        for precision in PRECISIONS:
            threads, batch = rerank_settings(bench, precision)
            rival = stack.enter_context(peer(bench, precision, threads, batch))
            peers[f"{precision} with {threads} threads and batches of {batch}"] = rival.rerank
        server = stack.enter_context(bench.serving(bench.cache / "conceptnet"))
        server.fill("default", bench.sets / "rerank/conceptnet.jsonl.gz")
        ours: dict[str, Callable[[Any], Any]] = {
            "without knowledge": server.rerank,
            "with knowledge": partial(server.rerank, without_knowledge=False),
        }
        timed = side_by_side({**ours, **peers}, queries)
    for name, result in timed.items():
        quality = statistics.mean(map(ndcg_at_10, queries, result.replies))
        print(f"{name}: {result.median:.0f} ms, nDCG@10 {quality:.4f}")
    plain, informed = (timed[name].median for name in ours)
    for name in peers:
        theirs = timed[name].median
        print(f"against {name}: {theirs / plain:.2f}x without knowledge and {theirs / informed:.2f}x with it")
    print(f"knowledge takes {informed / plain:.2f}x the time")


def ndcg_at_10(row: dict[str, Any], reply: Any) -> float:
    def gain(grades: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    return gain([row["grades"][result.index] for result in reply.results]) / gain(sorted(row["judged"], reverse=True))


def model_throughput(bench: Bench) -> None:
    """Several clients at once, for which a peer's best threads may be others than for one."""
    short = bench.distinct_questions
    loads: dict[str, list[Any]] = {
        "embed": [{"texts": short[start : start + 32]} for start in range(0, len(short) - 31, 32)],
        "rerank": [
            {"query": row["query"], "passages": row["passages"], "withoutKnowledge": True}
            for row in rerank_queries(bench)
        ],
    }

    def measure(starter: AbstractContextManager[Server]) -> dict[str, float]:
        with starter as server:
            server.rerank({"query": "warm", "passages": ["up"]})
            driver = Driver(bench, server, "default")
            return {call: driver.replay(call, requests, WORKERS).per_second for call, requests in loads.items()}

    ours = measure(bench.empty())
    print(f"factmem: {ours['embed']:.1f} Embed of 32 texts a second, {ours['rerank']:.2f} Rerank of 100 passages")
    for precision in PRECISIONS:
        _, batch = rerank_settings(bench, precision)
        theirs = {threads: measure(peer(bench, precision, threads, batch)) for threads in THREADS}
        for call in loads:
            rate, threads = max((rates[call], threads) for threads, rates in theirs.items())
            print(f"{call}, {precision} with {threads} threads: {rate:.2f} a second; factmem {ours[call] / rate:.2f}x")
