"""The benchmark of Ask beside vector search, and beside hybrid search with a reranker."""

import json
import sys
from pathlib import Path

from context import Bench
from driver import Driver, Figures
from graphs import graph
from harness import ROOT, Server, running
from keywords import Keywords
from peer import THREADS
from vectors import fact_vectors, flat_index, save

CLIENTS = (1, 8, 64)
# With the models that each needs.
PEERS = {"vector search": ("encoder",), "hybrid search": ("encoder", "reranker")}


def indexes(bench: Bench) -> Path:
    """The vectors come from factmem's Embed, to save time. Indexing only a sample of the facts favours the peers."""

    def build(folder: Path) -> None:
        facts = bench.facts[: bench.peer_facts]
        folder.mkdir()
        (folder / "facts.json").write_text(json.dumps(facts))
        save(flat_index, fact_vectors(bench, len(facts)), folder / "index.faiss")
        Keywords(bench.written_facts[: len(facts)]).index.save(folder / "keywords")

    return bench.cached(f"peers-{bench.peer_facts or 'all'}", build)


def measure(bench: Bench, name: str, server: Server) -> dict[int, Figures]:
    driver, steps = Driver(bench, server), {}
    for clients in CLIENTS:
        steps[clients] = driver.ask_closed(clients)
        print(f"{name}, {clients} clients: {steps[clients]}", flush=True)
    return steps


def ask_peers(bench: Bench) -> None:
    """Each ratio is against whichever of the peer's thread settings is best for it."""
    folder = indexes(bench)
    with bench.wikidata() as server:
        ours = measure(bench, "factmem", server)
    for name, models in PEERS.items():
        graphs, trials = [graph(bench, model) for model in models], []
        for threads in THREADS:
            with running(sys.executable, ROOT / "benches/ask_peer.py", folder, threads, *graphs) as peer:
                trials.append(measure(bench, f"{name} with {threads} threads", peer))
        median = min(trial[1].median for trial in trials)
        print(f"against {name}: {ours[1].median / median:.2f}x its median of {median:.2f} ms")
        for clients in CLIENTS[1:]:
            rate = max(trial[clients].per_second for trial in trials)
            print(f"  {ours[clients].per_second / rate:.2f}x its {rate:.1f} a second at {clients} clients")
