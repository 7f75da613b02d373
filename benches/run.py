"""The benchmarks behind docs/performance.md. They need Linux, a release build and an idle machine."""

import argparse
import importlib
import random
import shlex
from pathlib import Path

from context import Bench

# Each is a function of its module, which is imported only if it is needed, so that its peer need not be installed.
MODULES = {
    "models": ("embed", "rerank", "model-throughput"),
    "storage": ("documents", "load", "restart", "write", "writes", "soak"),
    "asking": ("ask", "hub", "scale", "recall"),
    "ask_peers": ("ask-peers",),
    "vectors": ("vectors",),
    "strain": ("swap", "ask-under-writes", "ask-under-bulk", "overload"),
    "calls": ("calls",),
    "interfaces": ("interfaces",),
    "growth": ("growth",),
    "checking": ("verify", "match", "hoaxes", "facts"),
}
BENCHMARKS = {name: module for module, names in MODULES.items() for name in names}
BESIDE_PYTORCH = ("embed", "rerank")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; by default all")
    add("--sets", type=Path, required=True, help="holds the public sets")
    add("--data", type=Path, required=True, help="a data folder for wikidata; other set-up is kept in DATA-cache")
    add("--seconds", type=float, default=10, help="of each timed step of a load")
    add("--minutes", type=float, default=10, help="of `soak`")
    add("--peer-facts", type=int, metavar="N", help="the peers of `ask-peers` index only so many facts")
    add("--misses", action="store_true", help="prints what `hoaxes` and `facts` get wrong")
    add("--serve", type=shlex.split, default=[], metavar="'FLAGS'", help="more for `factmem serve`")
    add(
        "--device",
        choices=("cpu", "gpu"),
        default="cpu",
        help="on a GPU, `embed` and `rerank` run beside sentence-transformers",
    )
    add("--models", type=Path, help="for those two: encoder/ and reranker/, each with config.json and its tokenizer")
    return parser


def main() -> None:
    options = vars(parser().parse_args())
    names, models = options.pop("names") or list(BENCHMARKS), options.pop("models")
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser().error(f"no benchmark is called {' or '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}")
    bench = Bench(**options)
    if bench.device == "gpu" and (chosen := [name for name in names if name in BESIDE_PYTORCH]):
        if not models:
            parser().error(f"on a GPU, {' and '.join(chosen)} cannot run without --models")
        importlib.import_module("gpu").run(models, chosen)
        names = [name for name in names if name not in chosen]
    for name in names:
        print(f"== {name}", flush=True)
        random.seed(0)
        getattr(importlib.import_module(BENCHMARKS[name]), name.replace("-", "_"))(bench)


if __name__ == "__main__":
    main()
