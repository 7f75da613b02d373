"""The figures of docs/cluster.md. It needs Linux, a release build, an idle machine, and `etcd` and `weed` on PATH."""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count, cycle, islice, permutations, product
from pathlib import Path
from typing import Any

import grpc

ROOT = Path(__file__).resolve().parent.parent
os.environ.setdefault("FACTMEM_BINARY", str(ROOT / "target/release/factmem"))
sys.path.append(str(ROOT))

from scripts.cluster import Storage, running_storage
from tests.python.harness import PATIENCE, Server, messages, put

CLUSTER = "bench"
CITIES = ["Tarn", "Halden", "Mirefield", "Quillon", "Port Ansel"]
READS = {"default": [], "stale": [("factmem-stale", "true")]}
WRITERS = 24
# Of the counter that makes each write change something. Each step is an entity, which is embedded beforehand.
STEPS = 50


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cpu_seconds(holders: Sequence[Any]) -> float:
    stats = [Path(f"/proc/{holder.process.pid}/stat").read_text().split() for holder in holders]
    return sum(int(fields[13]) + int(fields[14]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def wait_until_idle(servers: Sequence[Server]) -> None:
    """Returns once the search graphs are built."""
    before = -1.0
    while (now := cpu_seconds(servers)) - before > 0.05:
        before = now
        time.sleep(0.5)


def declare(server: Server, namespace: str, relation: str, objects: Sequence[str]) -> None:
    entities = [{"put": {"entity": {"id": name}}} for name in objects]
    server.write(namespace, {"put": {"relation": {"id": relation, "single_valued": True}}}, *entities)


@dataclass
class Bench:
    storage: Storage
    servers: list[Server]
    lone: Server
    freebase: Path
    duration: float

    def propagation(self) -> None:
        declare(self.servers[0], "capitals", "capital", CITIES)
        request = messages.AskRequest(namespace="capitals", question="What is the capital of Velmora?")
        turns = zip(cycle(CITIES), cycle(permutations(self.servers, 2)))

        def await_answer(reader: Server, city: str, metadata: object) -> None:
            for _ in range(10_000):
                if [answer.entity.id for answer in reader.query.Ask(request, metadata=metadata).answers] == [city]:
                    return
            raise RuntimeError("the write never showed")

        for kind, metadata in READS.items():
            times = []
            for city, (writer, reader) in islice(turns, 300):
                writer.write("capitals", put("Velmora", "capital", city))
                times.append(1000 * seconds(await_answer, reader, city, metadata))
            median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
            print(f"acknowledgement to a {kind} Ask on another server: median {median:.2f} ms, p99 {p99:.2f} ms")

    def writes(self) -> None:
        shapes = {
            "a lone server": ([self.lone], 1),
            "one server": (self.servers[:1], 1),
            "three servers, one namespace": (self.servers, 1),
            "three servers, a namespace each": (self.servers, 3),
        }
        for shape, (servers, namespaces) in shapes.items():
            for writers in (len(servers), WRITERS):
                names = [
                    f"{shape} {writers} {number}".replace(",", "").replace(" ", "-") for number in range(namespaces)
                ]
                for name in names:
                    declare(servers[0], name, "step", [f"step {step}" for step in range(STEPS)])
                with self.costing(f"one-fact writes, {shape}, {writers} clients") as figures:
                    with ThreadPoolExecutor(writers) as pool:
                        each = pool.map(self.keep_writing, range(writers), cycle(servers), cycle(names))
                    times = list(chain.from_iterable(each))
                    figures += [len(times), len(times) / self.duration, 1000 * statistics.median(times)]

    def keep_writing(self, writer: int, server: Server, namespace: str) -> list[float]:
        times: list[float] = []
        end = time.monotonic() + self.duration
        while time.monotonic() < end:
            operation = put(f"writer {writer}", "step", f"step {len(times) % STEPS}")
            times.append(seconds(server.write, namespace, operation))
        return times

    def recovery(self) -> None:
        first, _, last = self.servers
        request = messages.AskRequest(question=self.questions()[0], always_answer=True)
        alone = seconds(self.lone.run, "import", self.freebase / "kb.jsonl.gz")
        wait_until_idle([self.lone])
        before = sum(self.storage.objects.sizes(CLUSTER).values())
        shared = seconds(first.run, "import", self.freebase / "kb.jsonl.gz")
        wait_until_idle(self.servers)
        print(f"importing qa/freebase: {alone:.1f} s into a lone server, {shared:.1f} s into the cluster")

        listed = first.memory.ListNamespaces(messages.ListNamespacesRequest()).namespaces
        [held] = [entry for entry in listed if entry.name == "default"]
        size = sum(self.storage.objects.sizes(CLUSTER).values()) - before
        print(f"objects: {size:,} bytes for {held.facts:,} facts and {held.entities:,} entities", end="")
        print(f", {size / held.facts:.0f} a fact")

        last.kill()
        shutil.rmtree(last.data)
        ready = seconds(last.start)
        served = ready + seconds(last.query.Ask, request)
        if last.query.Ask(request).answers[0].entity != first.query.Ask(request).answers[0].entity:
            raise RuntimeError("the wiped server gives another answer")
        indexed = served + seconds(wait_until_idle, [last])
        print(f"a wiped server: answers {served:.2f} s after its launch, {alone / served:.1f}x sooner", end="")
        print(f" than the lone import; idle again within {indexed:.1f} s")

    def asking(self) -> None:
        questions = self.lone.data.parent / "questions.txt"
        questions.write_text("\n".join(self.questions()))
        ways = {
            "a lone server": (self.lone, []),
            "default": (self.servers[0], []),
            "stale": (self.servers[1], ["--stale"]),
        }
        for clients, (way, (server, relaxing)) in product((1, 32), ways.items()):
            flags = ["--requests", questions, "--mix", "file", "--clients", clients, "--seconds", self.duration]
            with self.costing(f"Ask, {way}, {clients} clients") as figures:
                [step] = json.loads(server.run("bench", *flags, *relaxing, "--json").stdout)["steps"]
                [calls] = step["calls"].values()
                figures += [calls["ok"], calls["per_second"], calls["latency"]["p50_ms"]]

    def failover(self) -> None:
        values = (f"note {number}" for number in count())

        def write_until_acknowledged(server: Server) -> None:
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                with suppress(grpc.RpcError):
                    server.write("notes", put("Velmora", "note", next(values)), timeout=PATIENCE)
                    return
                time.sleep(0.02)
            raise RuntimeError("writes never resumed")

        times = []
        for _ in range(5):
            (leader := self.storage.leader()).kill()
            with ThreadPoolExecutor() as pool:
                times.append(seconds(lambda: list(pool.map(write_until_acknowledged, self.servers))))
            leader.start()
            leader.wait_until_ready()
        print("the leader's death to a write on each server:", ", ".join(f"{each:.2f} s" for each in times))

    def questions(self) -> list[str]:
        lines = [
            line for split in ("dev", "train") for line in (self.freebase / f"{split}.jsonl").read_text().splitlines()
        ]
        return [json.loads(line)["question"] for line in lines]

    @contextmanager
    def costing(self, title: str) -> Iterator[list[float]]:
        """The block gives the number of its calls, their rate and their median."""
        spenders: dict[str, Sequence[Any]] = {"factmem": [self.lone, *self.servers], "etcd": self.storage.etcd}
        before = {name: cpu_seconds(group) for name, group in spenders.items()}
        figures: list[float] = []
        yield figures
        calls, rate, median = figures
        costs = [
            f"{1000 * (cpu_seconds(group) - before[name]) / calls:.2f} ms in {name}" for name, group in spenders.items()
        ]
        print(f"{title}: {rate:,.0f} a second, median {median:.2f} ms; CPU a call {', '.join(costs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="holds the public sets")
    parser.add_argument("--seconds", type=float, default=4, help="of each timed step of a load")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        storage = stack.enter_context(running_storage(folder))
        flags, env = storage.flags(CLUSTER), storage.objects.env
        servers = [stack.enter_context(Server(folder / f"factmem-{number}", *flags, env=env)) for number in range(3)]
        lone = stack.enter_context(Server(folder / "lone"))
        bench = Bench(storage, servers, lone, options.sets / "qa/freebase", options.seconds)
        for measure in (bench.recovery, bench.asking, bench.propagation, bench.writes, bench.failover):
            print(f"== {measure.__name__} (load average {os.getloadavg()[0]:.1f})", flush=True)
            measure()


if __name__ == "__main__":
    main()
