"""The benchmark of vector search alone, beside faiss: one thread, at the same recall."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from context import Bench
from harness import CORES, ROOT, embeddings, milliseconds

WIDTH, STORED, QUERIES = 384, 50_000, 1000
NEAREST, RECALL = 10, 0.98
LINKS, BUILD_BREADTH = 16, 100
BREADTHS = (*range(10, 64, 2), *range(64, 256, 8), *range(256, 1025, 64))
EMBED_TEXTS = 1024

# A breadth of search, its queries a second, and the positions that it found for each query.
Trial = tuple[int, float, Any]


def fact_vectors(bench: Bench, count: int) -> Any:
    """Of the first written-out facts. factmem's Embed computes them, as it is faster than the peers' own encoder."""
    path = bench.cache / "facts.f32"
    with path.open("ab") as file:
        done = file.tell() // (4 * WIDTH)
        file.truncate(done * 4 * WIDTH)
        if done < count:
            print(f"embedding {count - done} facts", flush=True)
            with bench.empty() as server:
                for start in range(done, count, EMBED_TEXTS):
                    reply = server.embed(bench.written_facts[start : start + EMBED_TEXTS])
                    file.write(embeddings([reply]).astype("<f4").tobytes())
    return np.fromfile(path, "<f4", count * WIDTH).reshape(count, WIDTH)


def filled(index: Any, stored: Any) -> Any:
    faiss.omp_set_num_threads(CORES)
    index.hnsw.efConstruction = BUILD_BREADTH
    index.train(stored)
    index.add(stored)
    return index


def flat_index(stored: Any) -> Any:
    return filled(faiss.IndexHNSWFlat(WIDTH, LINKS, faiss.METRIC_INNER_PRODUCT), stored)


def quantised_index(stored: Any) -> Any:
    return filled(faiss.IndexHNSWSQ(WIDTH, faiss.ScalarQuantizer.QT_8bit, LINKS, faiss.METRIC_INNER_PRODUCT), stored)


def faiss_trials(index: Any, queries: Any) -> Iterator[Trial]:
    faiss.omp_set_num_threads(1)
    for breadth in BREADTHS:
        index.hnsw.efSearch = breadth
        _, nearest = index.search(queries, NEAREST)
        yield breadth, 1000 * len(queries) / milliseconds(index.search, queries, NEAREST), nearest


def factmem_trials(bench: Bench, stored: Any, queries: Any) -> Iterator[Trial]:
    with bench.scratch() as folder:
        files = folder / "vectors.f32", folder / "queries.f32"
        stored.tofile(files[0])
        queries.tofile(files[1])
        command = ["cargo", "bench", "--bench", "vectors", "--", str(WIDTH), *map(str, files)]
        output = subprocess.check_output(command, cwd=ROOT, text=True)
    for trial in (json.loads(line) for line in output.splitlines() if line.startswith("{")):
        yield trial["breadth"], trial["per_second"], np.array(trial["nearest"])


def vectors(bench: Bench) -> None:
    """Written-out facts, with others held out as queries. A result that ties with the tenth nearest is right."""
    stored, queries = np.split(fact_vectors(bench, STORED + QUERIES), [STORED])
    exact = queries @ stored.T
    tenth = np.partition(exact, -NEAREST)[:, [-NEAREST]]

    def speed(name: str, trials: Iterator[Trial]) -> float:
        for breadth, per_second, nearest in trials:
            recall = np.mean((np.take_along_axis(exact, nearest, 1) >= tenth - 1e-6) & (nearest >= 0))
            if recall >= RECALL:
                print(f"{name}: {per_second:.0f} queries a second at breadth {breadth}, recall@{NEAREST} {recall:.4f}")
                return per_second
        print(f"{name} does not reach the recall: {recall:.4f} at breadth {breadth}")
        return float("nan")

    ours = speed("factmem", factmem_trials(bench, stored, queries))
    for name, build in {"f32": flat_index, "8-bit": quantised_index}.items():
        path = bench.cached(f"vectors-{name}.faiss", partial(save, build, stored))
        theirs = speed(f"faiss HNSW {name}", faiss_trials(faiss.read_index(str(path)), queries))
        print(f"  factmem has {ours / theirs:.2f}x its speed")


def save(build: Callable[[Any], Any], stored: Any, path: Path) -> None:
    faiss.write_index(build(stored), str(path))
