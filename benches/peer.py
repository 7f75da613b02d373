"""The default encoder and cross-encoder on ONNX Runtime, in f32 or int8.

`peer.py serve ENCODER RERANKER THREADS BATCH` answers Embed and Rerank over gRPC from those two ONNX files,
the latter in batches of that size.
`peer.py reference` and `peer.py reference-scores` print the tests' reference embeddings and scores.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from harness import CORES, answer, milliseconds, query_messages, retrieval_messages
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

ENCODER = "Xenova/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH = 32
# The intra-op threads to try: one for each of several calls at once, or every core for each.
THREADS = sorted({1, CORES})
# Enough to keep the cores busy while some wait for Python's lock.
WORKERS = 2 * CORES
TEXT_TOKENS, PAIR_TOKENS = 256, 512
FERRY = "The ferry leaves the harbour at dawn, weather permitting, and calls at three islands before noon. "
REFERENCE_TEXTS = ["", "Who founded Tarn?", "Zoë Lindqvist leads pg-eu-7 (北京) in C#.", FERRY * 7]
REFERENCE_PAIRS = [
    ("When does the ferry leave?", FERRY * 7),
    ("When does the ferry leave?", "Boats to the islands sail every morning at six."),
    ("When does the ferry leave?", "The ferry is painted blue, and carries forty cars."),
    ("When does the ferry leave?", ""),
    ("Who leads pg-eu-7?", REFERENCE_TEXTS[2]),
    ("Who founded Tarn?", "Tarn was set up in 2011 by two former glaciologists."),
    ("Who founded Tarn?", "Tarn makes sensors, and its founder still runs it."),
    ("Who founded Tarn?", "A tarn is a small mountain lake."),
    ("why does bread go stale", "Starch in a loaf recrystallises as it cools, and the crumb turns hard."),
    ("why does bread go stale", "Stale bread makes good croutons."),
]

Feed = dict[str, Any]


class Model:
    """Tokenizes texts or pairs of texts for `forward`, which gives one result for each."""

    def __init__(self, tokenizer: str, tokens: int, forward: Callable[[Feed], Any]) -> None:
        self.tokenizer, self.forward = Tokenizer.from_file(tokenizer), forward
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(tokens)

    def run(self, inputs: list[Any], batch: int = BATCH) -> Any:
        """In batches of like length, as sentence-transformers does."""
        order = np.argsort([len(item if isinstance(item, str) else "".join(item)) for item in inputs])
        batches = ([inputs[at] for at in order[start:][:batch]] for start in range(0, len(inputs), batch))
        return np.concatenate([self.forward(self.tokenize(part)) for part in batches])[np.argsort(order)]

    def tokenize(self, inputs: list[Any]) -> Feed:
        encodings = self.tokenizer.encode_batch(inputs)
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        return {name: np.array([getattr(each, field) for each in encodings]) for name, field in fields.items()}


def encoder_graph() -> bytes:
    return Path(hf_hub_download(ENCODER, "onnx/model.onnx")).read_bytes()


def reranker_weights() -> dict[str, Any]:
    return dict(load_file(hf_hub_download(RERANKER, "model.safetensors")))


def reranker_graph() -> bytes:
    """The two models have one shape, so the encoder's graph serves, with the cross-encoder's weights put in."""
    weights, model = reranker_weights(), onnx.load_from_string(encoder_graph())
    users = {name: node.name for node in model.graph.node for name in node.input}
    for tensor in model.graph.initializer:
        values = weights.get(f"bert.{tensor.name}")
        if values is None:
            # The export transposed the matrices, and left their names only on the nodes that use them.
            values = weights["bert" + users[tensor.name].replace("/", ".").replace("MatMul", "weight")].T
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    return bytes(model.SerializeToString())


def session(graph: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise the threads of one model would go on spinning while the next one runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options)


def onnx_embedder(graph: Path | None = None, threads: int = CORES) -> Model:
    bert = session(graph or encoder_graph(), threads)

    def forward(feed: Feed) -> Any:
        sums = np.einsum("btw,bt->bw", bert.run(None, feed)[0], feed["attention_mask"].astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return Model(hf_hub_download(ENCODER, "tokenizer.json"), TEXT_TOKENS, forward)


def onnx_reranker(graph: Path | None = None, threads: int = CORES) -> Model:
    weights, bert = reranker_weights(), session(graph or reranker_graph(), threads)

    def linear(name: str, states: Any) -> Any:
        # Unlike `@`, this wakes no BLAS threads to compete with ONNX Runtime's.
        return np.einsum("bi,oi->bo", states, weights[f"{name}.weight"]) + weights[f"{name}.bias"]

    def forward(feed: Feed) -> Any:
        pooled = np.tanh(linear("bert.pooler.dense", bert.run(None, feed)[0][:, 0]))
        return 1 / (1 + np.exp(-linear("classifier", pooled)[:, 0]))

    return Model(hf_hub_download(RERANKER, "tokenizer.json"), PAIR_TOKENS, forward)


def fastest_batch(reranker: Model, queries: list[Any]) -> int:
    """The best batch size depends on the processor's caches, so it is found by trial."""
    reranker.run(pairs(queries[0]))
    return min(
        (1, 2, 4, 8, 16, 32), key=lambda size: sum(milliseconds(reranker.run, pairs(row), size) for row in queries)
    )


def pairs(row: dict[str, Any]) -> list[tuple[str, str]]:
    return [(row["query"], passage) for passage in row["passages"]]


def serve(embedder: Model, reranker: Model, text_batch: int, pair_batch: int) -> None:
    def embed(request: Any, _context: object) -> Any:
        vectors = embedder.run(list(request.texts), text_batch).tolist()
        return query_messages.EmbedResponse(embeddings=[{"values": values} for values in vectors])

    def rerank(request: Any, _context: object) -> Any:
        scores = reranker.run([(request.query, passage) for passage in request.passages], pair_batch)
        order = np.argsort(-scores, kind="stable").tolist()
        return retrieval_messages.RerankResponse(results=[{"index": at, "score": scores[at]} for at in order])

    answer(WORKERS, Embed=embed, Rerank=rerank)


def print_reference() -> None:
    vectors = onnx_embedder().run(REFERENCE_TEXTS).astype(float).round(6).tolist()
    print(json.dumps(dict(zip(REFERENCE_TEXTS, vectors, strict=True)), separators=(",", ":")))


def print_reference_scores() -> None:
    scored = zip(REFERENCE_PAIRS, onnx_reranker().run(REFERENCE_PAIRS).tolist(), strict=True)
    rows = [{"query": query, "passage": passage, "score": round(score, 6)} for (query, passage), score in scored]
    print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", encoder, reranker, threads, batch]:
            models = onnx_embedder(Path(encoder), int(threads)), onnx_reranker(Path(reranker), int(threads))
            serve(*models, BATCH, int(batch))
        case ["reference"]:
            print_reference()
        case ["reference-scores"]:
            print_reference_scores()
        case _:
            sys.exit(__doc__)
