"""The benchmark of every RPC and every client command, on small inputs and on large ones."""

import re
import shutil
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import grpc
from cases import Inputs, commands, requests, small_memory
from context import LARGE, Bench
from google.protobuf.message_factory import GetMessageClass
from harness import BINARY, Server, import_messages, memory_messages, milliseconds, query_messages, rows

SERVICES = (
    memory_messages.DESCRIPTOR.services_by_name["MemoryService"],
    query_messages.DESCRIPTOR.services_by_name["QueryService"],
)
METHODS = {method.name: method for service in SERVICES for method in service.methods}
NOT_CLIENTS = {"demo", "serve", "mcp", "check", "models", "completions", "augment", "train", "help"}
SMALL_DOCUMENTS, NAMESPACES, BULK = 10, 1000, 1000
SENTENCES = (1, 100, 1000)
# A case is repeated so often, unless it has taken so long already.
REPEATS, ENOUGH_MILLISECONDS = 5, 1500

# Milliseconds, or what went wrong.
Cell = float | str


def call(server: Server, name: str, fields: dict[str, Any]) -> float:
    method = METHODS[name]
    defaults = {"namespace": LARGE} if "namespace" in method.input_type.fields_by_name else {}
    request = GetMessageClass(method.input_type)(**defaults | fields)
    stub = getattr(server.memory, name, None) or getattr(server.query, name)

    def send() -> None:
        reply = stub(iter([request]) if method.client_streaming else request)
        for _ in reply if method.server_streaming else ():
            if name == "Watch":
                reply.cancel()
                break

    return milliseconds(send)


def run(server: Server, name: str, arguments: list[Any]) -> float:
    command = server.command(name, *arguments, "--namespace", LARGE)
    if name == "restore":
        command = [BINARY, name, *map(str, arguments)]

    def first_line() -> None:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            next(process.stdout or iter(()))
            process.terminate()

    to_the_end = partial(subprocess.run, command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return milliseconds(first_line if name == "watch" else to_the_end)


def name_of(title: str) -> str:
    return title.split(",")[0]


def median(server: Server, send: Callable[[Server, str, Any], float], title: str, make: Callable[[], Any]) -> Cell:
    times: list[float] = []
    try:
        while len(times) < REPEATS and sum(times) < ENOUGH_MILLISECONDS:
            times.append(send(server, name_of(title), make()))
    except grpc.RpcError as error:
        print(f"{title}: {error.details()}")
        return str(error.code().name)
    except subprocess.CalledProcessError as error:
        print(f"{title}: {(error.stderr or b'').decode().strip()}")
        return "failed"
    return statistics.median(times)


def column(
    bench: Bench, server: Server, size: int, documents: list[Any], sentences: tuple[int, ...]
) -> dict[str, Cell]:
    with bench.scratch() as folder:
        inputs = Inputs(bench, server, folder, size, documents)

        def text(count: int) -> dict[str, str]:
            return {"text": inputs.text(count)}

        # These load the models and build the indexes that wait for their first use.
        for title in ("Verify", "MatchClaim"):
            median(server, call, title, requests(inputs)[title])
        median(server, call, "FindCauses", partial(text, 1))
        server.wait_until_idle()

        cells = {}
        for count in sentences:
            cell = cells[f"FindCauses, {count:,} sentences"] = median(server, call, "FindCauses", partial(text, count))
            cells[f"FindCauses, a sentence of {count:,}"] = cell if isinstance(cell, str) else cell / count
        cells |= {title: median(server, call, title, make) for title, make in requests(inputs).items()}
        return cells | {title: median(server, run, title, make) for title, make in commands(inputs).items()}


def calls(bench: Bench) -> None:
    """The large memory is a copy, since some calls destroy what they touch."""
    documents = rows(bench.sets / "verify/scifact/corpus.jsonl.gz")
    facts, _ = small_memory(bench)
    used = {fact[part] for fact in facts for part in ("subject", "relation", "object")}
    labels = [{kind: thing} for kind in ("entity", "relation") for thing in bench.records[kind] if thing["id"] in used]

    def extend(server: Server) -> None:
        server.memory.Import(import_messages(LARGE, documents))
        for number in range(1, NAMESPACES):
            server.write(f"tenant-{number}", [{"put": {"fact": facts[number % len(facts)]}}])

    extended, few = bench.extended("calls", extend), documents[:SMALL_DOCUMENTS]
    with bench.empty() as server:
        server.memory.Import(import_messages(LARGE, labels + [{"fact": fact} for fact in facts] + few))
        small = column(bench, server, 1, few, SENTENCES[:1])
    with bench.scratch() as folder, bench.serving(shutil.copytree(extended, folder / "data")) as server:
        large = column(bench, server, BULK, documents, SENTENCES)

    print(f"small: {len(facts):,} facts and {len(few)} documents; a bulk call has 1 passage, text or new entity")
    print(f"large: wikidata, {len(documents):,} documents and {NAMESPACES:,} namespaces; a bulk call has {BULK:,}")
    print_table(small, large)
    listed = re.findall(r"^  ([a-z-]+)  ", subprocess.check_output([BINARY, "help"], text=True), re.MULTILINE)
    if untimed := {*METHODS, *(name for name in listed if name[0] != "-")} - NOT_CLIENTS - set(map(name_of, large)):
        print("not timed:", ", ".join(sorted(untimed)))


def print_table(small: dict[str, Cell], large: dict[str, Cell]) -> None:
    print(f"{'median ms':34}{'small':>14}{'large':>14}{'ratio':>10}")
    for title, after in large.items():
        before = small.get(title, "")
        cells = "".join(f" {cell:>13}" if isinstance(cell, str) else f"{cell:14.2f}" for cell in (before, after))
        print(
            f"{title:34}{cells}{'' if isinstance(before, str) or isinstance(after, str) else f'{after / before:9.1f}x'}"
        )
