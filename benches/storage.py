"""The benchmarks of importing, writing and restarting."""

import random
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from context import LARGE, Bench
from driver import Driver
from harness import Server, import_messages, memory_messages, milliseconds, rows, spread
from peer import onnx_embedder

PEER_SAMPLE = 10_000
SOAK_COMPACTION_SECONDS = 30


def documents(bench: Bench) -> None:
    """Imports politifact's articles, searches them for each claim once, and restarts."""
    folder = bench.sets / "match/politifact"
    first, *claims = (row["claim"] for row in rows(folder / "dev.jsonl"))
    with bench.scratch() as data:
        with bench.serving(data) as server:
            wall = milliseconds(server.run, "import", *sorted(folder.glob("corpus-*.jsonl.gz")))
            print(
                f"imported in {wall / 1000:.1f} s; the first search takes {milliseconds(server.search, first):.1f} ms"
            )
            server.wait_until_idle()
            times = [milliseconds(server.search, claim) for claim in claims]
            print(f"search: {spread(times)}, {server.resident_megabytes():.0f} MB resident")
        time_restarts(bench, data, lambda server: server.search(first))


def load(bench: Bench) -> None:
    """Imports wikidata, beside the peer's embedding of a sample of its written-out facts."""
    written = bench.written_facts
    embedder, start = onnx_embedder(), time.process_time()
    embedder.run(random.sample(written, PEER_SAMPLE))
    peer = (time.process_time() - start) * len(written) / PEER_SAMPLE

    with bench.serving(bench.data) as server:
        if server.revision(LARGE):
            sys.exit(f"{bench.data} already holds the memory. Pass an empty --data folder")
        earlier = children_cpu_seconds()
        wall = milliseconds(server.run, "import", bench.sets / "qa/wikidata/kb.jsonl.gz", "--namespace", LARGE)
        server.ask(LARGE, bench.questions("wikidata")[0])
        ours = server.cpu_seconds() + children_cpu_seconds() - earlier
        print(f"answerable after {wall / 1000:.0f} s and {ours:.0f} CPU-s; peer {peer:.0f} CPU-s, {peer / ours:.2f}x")
        before = server.cpu_seconds()
        server.wait_until_idle()
        print(f"graphs built after {server.cpu_seconds() - before:.0f} CPU-s more")


def children_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def restart(bench: Bench) -> None:
    question = bench.questions("wikidata")[0]
    time_restarts(bench, bench.data, lambda server: server.ask(LARGE, question))


def time_restarts(bench: Bench, data: Path, call: Callable[[Server], object]) -> None:
    """From starting the process to its first answer."""
    for _ in range(3):
        start = time.perf_counter()
        with bench.serving(data) as server:
            call(server)
            print(f"restarted in {time.perf_counter() - start:.2f} s, {server.resident_megabytes():.0f} MB resident")


def write(bench: Bench) -> None:
    """One-fact writes on known entities, alternating between wikidata and 1,000 facts. Then reads before them."""
    with bench.wikidata() as server, server.restoring(LARGE) as before:
        records = [{"entity": entity} for entity in bench.records["entity"][:800]]
        records += [{"relation": relation} for relation in bench.records["relation"]] + bench.random_facts(1000, 800)
        server.write("small", ({"put": record} for record in records))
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
        messages = list(import_messages(LARGE, bulk))
        seconds = milliseconds(server.memory.Import, iter(messages)) / 1000
        print(f"{len(bulk)} facts on known entities: {len(bulk) / seconds:.0f} a second")
        read_old("the revision before that import", before + 999)
        server.run("drop-namespace", "small")


def writes(bench: Bench) -> None:
    """Durable one-fact writes on known entities, from one client and from 64."""
    with bench.empty() as server:
        driver = Driver(bench, server)
        alone, together = (driver.run("--mix", "write=1", "--clients", clients)["write"] for clients in (1, 64))
    print(f"1 client: {alone}\n64 clients: {together}\n{together.per_second / alone.per_second:.1f}x")


def soak(bench: Bench) -> None:
    """Overwrites the same facts without pause, with some questions to check them, and compacts now and then."""
    flags = ("--mix", "write=9,ask=1", "--allow-writes", "--clients", 8)
    with bench.scratch() as data, bench.serving(data) as server:
        sizes = []
        with Driver(bench, server, "soak").started(*flags, seconds=60 * bench.minutes) as finish:
            start = time.monotonic()
            for moment in range(SOAK_COMPACTION_SECONDS, round(60 * bench.minutes) + 1, SOAK_COMPACTION_SECONDS):
                time.sleep(max(0, start + moment - time.monotonic()))
                server.compact("soak")
                if moment % 60 == 0:
                    sizes.append((server.resident_megabytes(), disk_megabytes(data)))
                    print(f"minute {moment // 60}: {sizes[-1][0]:.0f} MB resident, {sizes[-1][1]:.1f} MB on disk")
            print(*(f"{call}: {figures}" for call, figures in finish().items()), sep="\n")
    if len(sizes) > 1:
        resident, disk = (last / midway for last, midway in zip(sizes[-1], sizes[len(sizes) // 2 - 1], strict=True))
        print(f"the end against halfway: {resident:.2f}x resident, {disk:.2f}x on disk")


def disk_megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
