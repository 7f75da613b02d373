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
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("FACTMEM_BINARY", str(ROOT / "target/release/factmem"))

sys.path.append(str(ROOT / "proto"))
memory_messages, memory_services = grpc.protos_and_services("factmem/v1/memory.proto")
query_messages, query_services = grpc.protos_and_services("factmem/v1/query.proto")
history_messages = importlib.import_module("factmem.v1.history_pb2")


class Server:
    """A process that logs "listening on ADDRESS", and a client of it."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        log = self.process.stderr or iter(())
        said = []
        for line in log:
            said.append(line)
            if "listening on " in line:
                break
        else:
            raise RuntimeError("".join(said))
        threading.Thread(target=sys.stderr.writelines, args=[log], daemon=True).start()
        self.address = said[-1].split()[-1]
        channel = grpc.insecure_channel(self.address)
        self.memory = memory_services.MemoryServiceStub(channel)
        self.query = query_services.QueryServiceStub(channel)

    def run(self, *arguments: str | Path) -> str:
        """Runs a client command, and returns what it printed."""
        return subprocess.check_output([BINARY, *arguments, "--server", self.address], text=True).strip()

    def write(self, namespace: str, operations: Iterable[dict[str, Any]]) -> Any:
        return self.memory.Write(memory_messages.WriteRequest(namespace=namespace, operations=operations))

    def ask(self, namespace: str, question: str, **options: Any) -> Any:
        return self.query.Ask(query_messages.AskRequest(namespace=namespace, question=question, **options))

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
def running(*command: str | Path) -> Iterator[Server]:
    server = Server([str(word) for word in command])
    try:
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


@contextmanager
def serving(data: Path, *flags: str) -> Iterator[Server]:
    with running(BINARY, "serve", "--device", "cpu", "--listen", "127.0.0.1:0", "--data", data, *flags) as server:
        yield server


def rows(path: Path) -> list[Any]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        return [json.loads(line) for line in lines]


def milliseconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def spread(times: list[float]) -> str:
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"median {statistics.median(times):.2f} ms, p99 {p99:.2f} ms of {len(times)}"
