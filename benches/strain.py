"""The benchmarks of Ask on a server that is busy with other work, or has too much."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from checking import verify_claim
from context import LARGE, Bench
from driver import Driver, Figures
from generated import entities
from harness import Server, import_messages, milliseconds, rows, spread

# Calls a second.
ASK_RATE, WRITE_RATE = 100, 200
BULK_CLIENTS, BULK_ENTITIES = 8, 5000
# Bulk work starts this many seconds before the questions do, and ends as long after them.
LEAD = 1


def swap(bench: Bench) -> None:
    """Asks without pause while freebase is swapped in for family. A failed call stops the run."""
    questions = bench.questions("family")
    with bench.empty() as server, ThreadPoolExecutor(1) as pool:
        server.run("import", bench.sets / "qa/family/kb.jsonl.gz")
        print("idle:", spread([milliseconds(server.ask, "", question) for question in questions]))
        swapping = pool.submit(milliseconds, server.run, "import", "--replace", bench.sets / "qa/freebase/kb.jsonl.gz")
        times = []
        while not swapping.done():
            times.append(milliseconds(server.ask, "", random.choice(questions)))
        print(f"during a swap of {swapping.result() / 1000:.0f} s: {spread(times)}, with no errors")


def ask_idle(driver: Driver) -> Figures:
    idle = driver.ask_open(ASK_RATE)["ask"]
    print(f"idle: {idle}")
    return idle


def report(title: str, strained: Figures, idle: Figures, other: object) -> None:
    print(f"{title}: {strained}; p99 {strained.p99 / idle.p99:.2f}x idle\n  beside it: {other}")


def ask_under_writes(bench: Bench) -> None:
    """Ask at a fixed rate, idle and with writes to the same namespace."""
    with bench.wikidata() as server, server.restoring(LARGE):
        driver = Driver(bench, server)
        idle = ask_idle(driver)
        mixed = driver.ask_open(ASK_RATE, WRITE_RATE)
        report("under writes", mixed["ask"], idle, mixed["write"])


def ask_under_bulk(bench: Bench) -> None:
    """Ask at a fixed rate, idle and while long calls fill the queue."""
    queries = rows(bench.sets / "rerank/trec-dl/dev.jsonl.gz")
    claims = [row["claim"] for row in rows(bench.sets / "verify/fever/dev.jsonl")]
    floods: dict[str, list[Any]] = {
        "rerank": [{"query": row["query"], "passages": row["passages"]} for row in queries],
        "verify": [{"claim": claim} for claim in claims],
    }
    with bench.wikidata() as server, ThreadPoolExecutor(1) as pool:
        # These load the models.
        server.rerank(queries[-1])
        verify_claim(server, LARGE, claims[-1])
        server.wait_until_idle()
        driver, seconds = Driver(bench, server), bench.seconds + 2 * LEAD
        idle = ask_idle(driver)
        for call, requests in floods.items():
            with driver.replaying(call, requests, BULK_CLIENTS, seconds) as finish:
                time.sleep(LEAD)
                report(f"under {call}", driver.ask_open(ASK_RATE)["ask"], idle, finish()[call])
        importing = pool.submit(import_for, server, "bulk", seconds)
        try:
            time.sleep(LEAD)
            report(
                "under imports", driver.ask_open(ASK_RATE)["ask"], idle, f"{importing.result():.0f} entities a second"
            )
        finally:
            importing.result()
            server.run("drop-namespace", "bulk")


def import_for(server: Server, namespace: str, seconds: float) -> float:
    """Imports new entities for at least that long, and returns how many a second."""
    start, count = time.monotonic(), 0
    while (taken := time.monotonic() - start) < seconds:
        server.memory.Import(import_messages(namespace, entities(range(count, count + BULK_ENTITIES))))
        count += BULK_ENTITIES
    return count / taken


def overload(bench: Bench) -> None:
    """Ask at the rate that 64 clients sustain, at three times that, and at the first again."""
    with bench.wikidata() as server:
        driver = Driver(bench, server)
        sustained = driver.ask_closed(64)
        before = server.resident_megabytes()
        print(f"64 clients: {sustained}; {before:.0f} MB resident")
        for factor in (1, 3, 1):
            figures = driver.ask_open(round(factor * sustained.per_second))["ask"]
            goodput, resident = figures.per_second / sustained.per_second, server.resident_megabytes()
            print(f"at {factor}x: {figures}; goodput {goodput:.2f}x; {resident:.0f} MB, {resident - before:+.0f} MB")
