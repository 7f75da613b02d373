"""Off-the-shelf question answering in f32, over facts that are written out as "subject relation object".

`ask_peer.py FOLDER THREADS ENCODER` answers Ask over gRPC with the ends of the nearest facts in faiss HNSW.
`ask_peer.py FOLDER THREADS ENCODER RERANKER` adds those that BM25 finds, and orders both with the cross-encoder.
FOLDER holds the indexes that `ask_peers.py` builds, and the models are ONNX files.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from harness import answer, query_messages
from keywords import Keywords
from peer import WORKERS, fastest_batch, onnx_embedder, onnx_reranker

DEPTH, BREADTH, LIMIT = 20, 64, 10

# From a question to the positions of facts, best first.
Search = Callable[[str], list[int]]


def vector_search(folder: Path, threads: int, encoder: Path) -> Search:
    embedder, index = onnx_embedder(encoder, threads), faiss.read_index(str(folder / "index.faiss"))
    index.hnsw.efSearch = BREADTH

    def search(question: str) -> list[int]:
        # One query is one thread's work, and the setting is each worker's own.
        faiss.omp_set_num_threads(1)
        return [at for at in index.search(embedder.run([question]), DEPTH)[1][0].tolist() if at >= 0]

    return search


def hybrid_search(folder: Path, threads: int, graph: Path, nearest: Search, facts: list[Any]) -> Search:
    keywords, reranker = Keywords(folder / "keywords"), onnx_reranker(graph, threads)

    def candidates(question: str) -> dict[int, str]:
        return {at: " ".join(facts[at]) for at in nearest(question) + keywords.search(question, DEPTH).tolist()}

    trials = [f"What is the {relation} of {subject}?" for subject, relation, _ in facts[:2]]
    batch = fastest_batch(reranker, [{"query": text, "passages": candidates(text).values()} for text in trials])

    def search(question: str) -> list[int]:
        found = candidates(question)
        scores = reranker.run([(question, text) for text in found.values()], batch)
        return list(np.array(list(found))[np.argsort(-scores)])

    return search


def serve(folder: Path, threads: int, encoder: Path, reranker: Path | None = None) -> None:
    facts = json.loads((folder / "facts.json").read_bytes())
    search = vector_search(folder, threads, encoder)
    if reranker:
        search = hybrid_search(folder, threads, reranker, search, facts)

    def ask(request: Any, _context: object) -> Any:
        best = (facts[at] for at in search(request.question))
        ends = list(dict.fromkeys(name for subject, _, tail in best for name in (tail, subject)))
        return query_messages.AskResponse(
            revision=1, answers=[{"entity": {"name": name}} for name in ends[: request.limit or LIMIT]]
        )

    answer(WORKERS, Ask=ask)


if __name__ == "__main__":
    # The tokenizer's threads would only compete with the workers.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    match sys.argv[1:]:
        case [folder, threads, *graphs] if len(graphs) in (1, 2):
            serve(Path(folder), int(threads), *map(Path, graphs))
        case _:
            sys.exit(__doc__)
