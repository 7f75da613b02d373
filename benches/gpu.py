"""Checks and times the wgpu path beside the CPU paths and PyTorch. It needs no network: the weights are random.

`run.py --device gpu` runs it. `gpu.py FOLDER DTYPE` is the PyTorch peer that it starts.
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
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import BINARY, ROOT, Server, cosines, embeddings, running, serving, side_by_side
from peer import PAIR_TOKENS, TEXT_TOKENS, Feed, Model, serve
from transformers import BertConfig, BertForSequenceClassification, BertModel, logging

MODELS: dict[str, Any] = {"encoder": BertModel, "reranker": BertForSequenceClassification}
CHECKED, REFERENCES = "wgpu", ("CPU f32", "PyTorch float32")
TOLERANCE = 1e-4
# A GPU is idle between small batches.
PEER_BATCH = 256
# In words, each of which is one token.
SHORT, PASSAGE = (4, 16), (60, 140)

Writer = Callable[[int, tuple[int, int]], list[str]]

logging.disable_progress_bar()


def write_checkpoint(name: str, real: Path, folder: Path) -> None:
    """At BERT's own initial range, texts would all get much the same result, and no check could fail."""
    model = MODELS[name](BertConfig.from_pretrained(real / name, initializer_range=0.1))
    for parameter in model.parameters():
        # Biases start at 0 and norms at 1, which would hide their being left out.
        if parameter.dim() == 1:
            parameter.data += 0.02 * torch.randn_like(parameter)
    model.save_pretrained(folder / name)
    for file in ("config.json", "tokenizer.json"):
        shutil.copyfile(real / name / file, folder / name / file)


def serve_peer(folder: Path, dtype: str) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"PyTorch {torch.__version__} on {device}", file=sys.stderr)
    # cuDNN's attention plans anew for every shape, which takes longer than the call.
    torch.backends.cuda.enable_cudnn_sdp(False)

    def load(name: str, tokens: int, finish: Callable[[Any, Any], Any]) -> Model:
        model = MODELS[name].from_pretrained(folder / name, dtype=dtype, attn_implementation="sdpa").to(device)

        def forward(feed: Feed) -> Any:
            with torch.inference_mode():
                tensors = {key: torch.from_numpy(array).to(device) for key, array in feed.items()}
                return finish(model(**tensors)[0].float(), tensors["attention_mask"]).cpu().numpy()

        return Model(str(folder / name / "tokenizer.json"), tokens, forward)

    normalize = torch.nn.functional.normalize
    embedder = load("encoder", TEXT_TOKENS, lambda states, mask: normalize((states * mask[..., None]).sum(1)))
    reranker = load("reranker", PAIR_TOKENS, lambda logits, _: logits[:, 0].sigmoid())
    serve(embedder, reranker, PEER_BATCH, PEER_BATCH)


def start_servers(stack: ExitStack, folder: Path, *flags: str | Path) -> dict[str, Server]:
    encoder, heads = ("--encoder", str(folder / "encoder")), folder / "heads"
    # A server starts only with heads that were trained on its encoder.
    train = ("train", "answer", "--facts", ROOT / "examples/sample.csv", "--epochs", "1", "--device", "cpu")
    subprocess.run([BINARY, *train, *encoder, "--out", heads], check=True)
    flags += (*encoder, "--weights", heads)
    starters = {
        CHECKED: serving(folder / "gpu", *flags, device="gpu"),
        "CPU f32": serving(folder / "f32", *flags, "--precision", "f32"),
        "CPU int8": serving(folder / "int8", *flags),
    }
    for dtype in ("float32", "float16"):
        starters[f"PyTorch {dtype}"] = running(sys.executable, __file__, folder, dtype)
    servers = {}
    for name, starter in starters.items():
        start = time.perf_counter()
        servers[name] = stack.enter_context(starter)
        engines = [line.strip() for line in servers[name].said[:-1] if " on " in line]
        print(f"{name} started in {time.perf_counter() - start:.1f} s:", *engines)
    return servers


def writer(tokenizer: Path) -> Writer:
    """Short words give about as many bytes to a token as prose has, and factmem sizes its batches by bytes."""
    words = [
        word for word in json.loads(tokenizer.read_bytes())["model"]["vocab"] if word.isalpha() and 1 < len(word) < 5
    ]
    return lambda count, size: [" ".join(random.choices(words, k=random.randint(*size))) for _ in range(count)]


def compare(title: str, servers: dict[str, Server], call: Any, requests: list[Any], read: Any) -> bool:
    """Prints the times and the differences, and returns whether wgpu agrees with both references."""
    timed = side_by_side({name: partial(call, server) for name, server in servers.items()}, requests)
    results = {name: read(result.replies) for name, result in timed.items()}
    print(f"== {title}, {len(requests)} calls")
    for name, result in timed.items():
        first, *later = result.times
        print(f"{name}: median {result.median:.2f} ms, first {first:.1f} ms, worst of the rest {max(later):.1f} ms")
    ratios = (
        f"{result.median / timed[CHECKED].median:.2f}x {name}" for name, result in timed.items() if name != CHECKED
    )
    print(f"{CHECKED}'s speed:", ", ".join(ratios))
    # What a wrong result would look like.
    results["another call's"] = np.roll(results[REFERENCES[0]], len(results[CHECKED]) // len(requests), axis=0)
    agrees = True
    for name, reference in [(CHECKED, REFERENCES[1]), *((name, REFERENCES[0]) for name in results)]:
        if name != reference:
            least = cosines(results[name], results[reference]).min()
            largest = np.abs(results[name] - results[reference]).max()
            print(f"{name} against {reference}: least cosine {least:.7f}, largest difference {largest:.1e}")
            agrees &= name != CHECKED or largest < TOLERANCE
    return agrees


def embed(servers: dict[str, Server], write: Writer) -> list[bool]:
    loads = {
        "1 short text": [write(1, SHORT) for _ in range(50)],
        "32 short texts": [write(32, SHORT) for _ in range(30)],
        "16 passages": [write(16, PASSAGE) for _ in range(30)],
        "256 passages": [write(256, PASSAGE) for _ in range(10)],
    }
    return [compare(f"Embed, {name}", servers, Server.embed, calls, embeddings) for name, calls in loads.items()]


def rerank(servers: dict[str, Server], write: Writer) -> list[bool]:
    def scores(replies: list[Any]) -> Any:
        in_order = (sorted(reply.results, key=lambda result: result.index) for reply in replies)
        return np.array([[result.score for result in results] for results in in_order])

    calls = [{"query": query, "passages": write(100, PASSAGE)} for query in write(20, SHORT)]
    return [compare("Rerank, 100 passages", servers, Server.rerank, calls, scores)]


def run(models: Path, names: list[str]) -> None:
    """`models` holds encoder/ and reranker/, each with config.json and tokenizer.json."""
    benchmarks = {benchmark.__name__: benchmark for benchmark in (embed, rerank)}
    chosen = [benchmarks[name] for name in names]
    random.seed(0)
    torch.manual_seed(0)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in MODELS:
            write_checkpoint(name, models, folder)
        servers = start_servers(stack, folder, *(["--reranker", str(folder / "reranker")] if rerank in chosen else []))
        write = writer(folder / "encoder/tokenizer.json")
        checks = [agrees for benchmark in chosen for agrees in benchmark(servers, write)]
        if not all(checks):
            sys.exit(f"wgpu differs from a reference by more than {TOLERANCE}")


if __name__ == "__main__":
    serve_peer(Path(sys.argv[1]), sys.argv[2])
