"""Checks and times the wgpu path beside the CPU's and sentence-transformers. It needs no network: the weights are random.

factmem is called over gRPC. sentence-transformers is called in this process, which favours it.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import BINARY, ROOT, Server, cosines, embeddings, serving, side_by_side
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, logging

MODELS: dict[str, Any] = {"encoder": AutoModel, "reranker": AutoModelForSequenceClassification}
OURS, PLAIN, REFERENCE = "wgpu", "wgpu f32", "CPU f32"
PEER, TUNED_PEER = "sentence-transformers", "sentence-transformers tuned"
TUNED_BATCH = 256
# Of a score, or of one number in an embedding.
TOLERANCE = 0.01
# In words, each of which is one token.
SHORT, PASSAGE = (4, 16), (60, 140)

Writer = Callable[[int, tuple[int, int]], list[str]]
Call = Callable[[Any], Any]

logging.disable_progress_bar()


@dataclass
class Rival:
    embed: Call
    rerank: Call


def write_checkpoint(name: str, real: Path, folder: Path) -> None:
    """At BERT's own initial range, texts would all get much the same result, and no check could fail."""
    model = MODELS[name].from_config(AutoConfig.from_pretrained(real / name, initializer_range=0.1))
    for parameter in model.parameters():
        # Biases start at 0 and norms at 1, which would hide their being left out.
        if parameter.dim() == 1:
            parameter.data += 0.02 * torch.randn_like(parameter)
    model.save_pretrained(folder / name)
    shutil.copytree(real / name, folder / name, dirs_exist_ok=True)


def peer(folder: Path, is_tuned: bool) -> Rival:
    """At its defaults, or in f16 with large batches."""
    loading = {"model_kwargs": {"dtype": torch.float16}} if is_tuned else {}
    batch = {"batch_size": TUNED_BATCH} if is_tuned else {}
    encoder = SentenceTransformer(str(folder / "encoder"), **loading)
    reranker = CrossEncoder(str(folder / "reranker"), activation_fn=torch.nn.Sigmoid(), **loading)
    return Rival(
        lambda texts: encoder.encode(texts, normalize_embeddings=True, **batch),
        lambda row: reranker.predict([(row["query"], passage) for passage in row["passages"]], **batch),
    )


def start_rivals(stack: ExitStack, folder: Path) -> dict[str, Rival]:
    encoder, heads = ("--encoder", str(folder / "encoder")), folder / "heads"
    # A server starts only with heads that were trained on its encoder.
    train = ("train", "answer", "--facts", ROOT / "examples/sample.csv", "--epochs", "1", "--device", "cpu")
    subprocess.run([BINARY, *train, *encoder, "--out", heads], check=True)

    def ours(name: str, device: str, precision: str) -> Rival:
        flags = (*encoder, "--reranker", folder / "reranker", "--weights", heads, "--precision", precision)
        start = time.perf_counter()
        server: Server = stack.enter_context(serving(folder / name, *flags, device=device))
        print(f"{name} started in {time.perf_counter() - start:.1f} s on", server.said[-2].split(" on ")[-1].strip())
        return Rival(server.embed, server.rerank)

    # cuDNN's attention plans anew for every shape, which takes longer than the call.
    torch.backends.cuda.enable_cudnn_sdp(False)
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    settings = {OURS: ("gpu", "int8"), PLAIN: ("gpu", "f32"), REFERENCE: ("cpu", "f32"), "CPU int8": ("cpu", "int8")}
    rivals = {name: ours(name, *setting) for name, setting in settings.items()}
    return rivals | {PEER: peer(folder, False), TUNED_PEER: peer(folder, True)}


def writer(tokenizer: Path) -> Writer:
    """Short words give about as many bytes to a token as prose has, and factmem sizes its batches by bytes."""
    words = [
        word for word in json.loads(tokenizer.read_bytes())["model"]["vocab"] if word.isalpha() and 1 < len(word) < 5
    ]
    return lambda count, size: [" ".join(random.choices(words, k=random.randint(*size))) for _ in range(count)]


def compare(title: str, calls: dict[str, Call], requests: list[Any], read: Call) -> bool:
    """Prints the times and the differences, and returns whether both wgpu paths agree with the reference."""
    timed = side_by_side(calls, requests)
    is_peer = {name: name in (PEER, TUNED_PEER) for name in timed}
    results = {
        name: np.array([reply if is_peer[name] else read(reply) for reply in result.replies], np.float64)
        for name, result in timed.items()
    }
    print(f"== {title}, {len(requests)} calls")
    for name, result in timed.items():
        first, *later = result.times
        print(
            f"{name}: median {result.median:.2f} ms, {result.median / timed[OURS].median:.2f}x {OURS}'s;"
            f" first {first:.1f} ms, worst of the rest {max(later):.1f} ms; {difference(results[name], results[REFERENCE])}"
        )
    print("another call's results:", difference(np.roll(results[REFERENCE], 1, axis=0), results[REFERENCE]))
    return all(np.abs(results[name] - results[REFERENCE]).max() < TOLERANCE for name in (OURS, PLAIN))


def difference(found: Any, expected: Any) -> str:
    least = cosines(*(array.reshape(-1, array.shape[-1]) for array in (found, expected))).min()
    return f"least cosine {least:.6f}, largest difference {np.abs(found - expected).max():.1e}"


def embed(rivals: dict[str, Rival], write: Writer) -> list[bool]:
    loads = {
        "1 short text": [write(1, SHORT) for _ in range(50)],
        "32 short texts": [write(32, SHORT) for _ in range(30)],
        "16 passages": [write(16, PASSAGE) for _ in range(30)],
        "256 passages": [write(256, PASSAGE) for _ in range(10)],
    }
    calls = {name: rival.embed for name, rival in rivals.items()}
    return [compare(f"Embed, {name}", calls, load, lambda reply: embeddings([reply])) for name, load in loads.items()]


def rerank(rivals: dict[str, Rival], write: Writer) -> list[bool]:
    def scores(reply: Any) -> list[float]:
        return [result.score for result in sorted(reply.results, key=lambda result: result.index)]

    rows = [{"query": query, "passages": write(100, PASSAGE)} for query in write(20, SHORT)]
    return [compare("Rerank, 100 passages", {name: rival.rerank for name, rival in rivals.items()}, rows, scores)]


def run(models: Path, names: list[str]) -> None:
    """`models` holds encoder/ and reranker/, each with its config.json and its tokenizer's files."""
    benchmarks = {benchmark.__name__: benchmark for benchmark in (embed, rerank)}
    random.seed(0)
    torch.manual_seed(0)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in MODELS:
            write_checkpoint(name, models, folder)
        rivals, write = start_rivals(stack, folder), writer(folder / "encoder/tokenizer.json")
        checks = [agrees for name in names for agrees in benchmarks[name](rivals, write)]
        if not all(checks):
            sys.exit(f"wgpu differs from the CPU by more than {TOLERANCE}")
