"""Starts servers on loopback, and times calls to them."""

import gzip
import importlib
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("FACTMEM_BINARY", str(ROOT / "target/release/factmem"))
BLOCK = 10
CORES = len(os.sched_getaffinity(0))
IMPORT_MESSAGE = 20_000

sys.path.append(str(ROOT / "proto"))
memory_messages, memory_services = grpc.protos_and_services("factmem/v1/memory.proto")
query_messages, query_services = grpc.protos_and_services("factmem/v1/query.proto")
checking_messages = importlib.import_module("factmem.v1.checking_pb2")
history_messages = importlib.import_module("factmem.v1.history_pb2")
retrieval_messages = importlib.import_module("factmem.v1.retrieval_pb2")


class Server:
    """A process that logs "listening on ADDRESS", and a client of it."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        log = self.process.stderr or iter(())
        self.said: list[str] = []
        for line in log:
            self.said.append(line)
            if "listening on " in line:
                break
        else:
            raise RuntimeError("".join(self.said))
        threading.Thread(target=sys.stderr.writelines, args=[log], daemon=True).start()
        self.address = self.said[-1].split()[-1]
        channel = grpc.insecure_channel(self.address, [("grpc.max_receive_message_length", -1)])
        self.memory = memory_services.MemoryServiceStub(channel)
        self.query = query_services.QueryServiceStub(channel)

    def command(self, *arguments: object) -> list[str]:
        return [BINARY, *map(str, arguments), "--server", self.address]

    def run(self, *arguments: object) -> str:
        """Runs a client command, and returns what it printed."""
        return subprocess.check_output(self.command(*arguments), text=True).strip()

    def write(self, namespace: str, operations: Iterable[dict[str, Any]]) -> Any:
        return self.memory.Write(memory_messages.WriteRequest(namespace=namespace, operations=operations))

    def revision(self, namespace: str) -> int:
        return int(self.write(namespace, []).revision)

    def fill(self, namespace: str, *files: Path) -> None:
        """Imports the files, unless an earlier run has."""
        if not self.revision(namespace):
            self.run("import", *files, "--namespace", namespace)
        self.wait_until_idle()

    def compact(self, namespace: str) -> None:
        self.run("compact", self.revision(namespace), "--namespace", namespace)

    @contextmanager
    def restoring(self, namespace: str) -> Iterator[int]:
        """Gives the present revision, and afterwards returns to its state."""
        before = self.revision(namespace)
        try:
            yield before
        finally:
            self.memory.Rollback(history_messages.RollbackRequest(namespace=namespace, revision=before))
            self.compact(namespace)

    def ask(self, namespace: str, question: str, **options: Any) -> Any:
        return self.query.Ask(query_messages.AskRequest(namespace=namespace, question=question, **options))

    def embed(self, texts: list[str]) -> Any:
        return self.query.Embed(query_messages.EmbedRequest(texts=texts))

    def rerank(self, row: dict[str, Any], without_knowledge: bool = True) -> Any:
        request = retrieval_messages.RerankRequest(
            query=row["query"], passages=row["passages"], without_knowledge=without_knowledge
        )
        return self.query.Rerank(request)

    def search(self, query: str) -> Any:
        return self.query.Search(retrieval_messages.SearchRequest(query=query))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def wait_until_idle(self) -> None:
        """Returns once the search graphs are built."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.05:
            before = now
            time.sleep(1)


@contextmanager
def running(*command: object) -> Iterator[Server]:
    server = Server([str(word) for word in command])
    try:
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


@contextmanager
def serving(data: Path, *flags: str | Path, device: str = "cpu") -> Iterator[Server]:
    with running(BINARY, "serve", "--device", device, "--listen", "127.0.0.1:0", "--data", data, *flags) as server:
        yield server


def answer(workers: int = 1, **methods: Callable[[Any, object], Any]) -> None:
    """Serves a peer's methods, to so many calls at a time."""
    service = query_services.QueryServiceServicer()
    vars(service).update(methods)
    server = grpc.server(ThreadPoolExecutor(workers))
    query_services.add_QueryServiceServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"listening on 127.0.0.1:{port}", file=sys.stderr, flush=True)
    server.wait_for_termination()


def import_messages(namespace: str, records: list[Any]) -> Iterator[Any]:
    for start in range(0, len(records), IMPORT_MESSAGE):
        yield memory_messages.ImportRequest(namespace=namespace, records=records[start : start + IMPORT_MESSAGE])


def rows(path: Path) -> list[Any]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        return [json.loads(line) for line in lines]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def milliseconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


@dataclass
class Timed:
    times: list[float] = field(default_factory=list)
    replies: list[Any] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.times)


def side_by_side(rivals: Mapping[str, Callable[[Any], Any]], requests: list[Any]) -> dict[str, Timed]:
    """Gives every request to each rival, in alternating blocks, so that a noisy spell falls on all alike."""
    timed = {name: Timed() for name in rivals}
    for block in range(0, len(requests), BLOCK):
        for name, call in rivals.items():
            # ONNX Runtime's threads spin for a while after a call.
            time.sleep(0.3)
            for request in requests[block : block + BLOCK]:
                start = time.perf_counter()
                timed[name].replies.append(call(request))
                timed[name].times.append(1000 * (time.perf_counter() - start))
    return timed


def embeddings(replies: list[Any]) -> Any:
    return np.array([list(embedding.values) for reply in replies for embedding in reply.embeddings])


def cosines(left: Any, right: Any) -> Any:
    """Row by row."""
    return (left * right).sum(axis=1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)


def spread(times: list[float]) -> str:
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"median {statistics.median(times):.2f} ms, p99 {p99:.2f} ms of {len(times)}"
