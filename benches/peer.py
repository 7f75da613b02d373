"""The default encoder on ONNX Runtime in f32.

`peer.py serve` answers Embed over gRPC. `peer.py reference` prints the tests' reference embeddings.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
import onnxruntime
from harness import query_messages, query_services
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 32
REFERENCE_TEXTS = [
    "",
    "Who founded Tarn?",
    "Zoë Lindqvist leads pg-eu-7 (北京) in C#.",
    "The ferry leaves the harbour at dawn, weather permitting, and calls at three islands before noon. " * 7,
]


class Embedder:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(256)

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """In batches of like length, as sentence-transformers does."""
        order = np.argsort([len(text) for text in texts])
        batches = [
            self.embed_batch([texts[at] for at in order[start:][:BATCH]]) for start in range(0, len(texts), BATCH)
        ]
        return np.concatenate(batches)[np.argsort(order)]

    def embed_batch(self, texts: list[str]) -> Any:
        encodings = self.tokenizer.encode_batch(texts)
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        states = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums = np.einsum("btw,bt->bw", states, mask.astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def serve(embedder: Embedder) -> None:
    def embed(request: Any, _context: object) -> Any:
        vectors = embedder.embed(list(request.texts)).tolist()
        return query_messages.EmbedResponse(embeddings=[{"values": values} for values in vectors])

    service = query_services.QueryServiceServicer()
    service.Embed = embed
    server = grpc.server(ThreadPoolExecutor(1))
    query_services.add_QueryServiceServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"listening on 127.0.0.1:{port}", file=sys.stderr, flush=True)
    server.wait_for_termination()


def print_reference(embedder: Embedder) -> None:
    vectors = embedder.embed(REFERENCE_TEXTS).astype(float).round(6).tolist()
    print(json.dumps(dict(zip(REFERENCE_TEXTS, vectors, strict=True)), separators=(",", ":")))


if __name__ == "__main__":
    {"serve": serve, "reference": print_reference}[sys.argv[1]](Embedder())
