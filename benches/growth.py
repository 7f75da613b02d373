"""The benchmark of how time and memory grow within the limits: each input at a usual size, and at ten times that."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from context import Bench
from harness import Server, history_messages, memory_messages, milliseconds

NAMESPACE = "default"
Work = Callable[[Server, int], object]


def peak_megabytes(server: Server) -> float:
    """Since it was last asked."""
    process = Path(f"/proc/{server.process.pid}")
    peak = next(line for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM"))
    (process / "clear_refs").write_text("5")
    return int(peak.split()[1]) / 1000


def fact(number: int) -> dict[str, object]:
    """On few entities, so that it is not the encoder that is measured."""
    return {"put": {"fact": {"subject": f"s{number % 500}", "relation": "holds", "object": f"o{number // 500}"}}}


def works(bench: Bench, folder: Path) -> dict[str, tuple[int, Work]]:
    texts = bench.written_facts
    text = ". ".join(texts[:50_000])

    def put_document(server: Server, size: int) -> None:
        server.write(NAMESPACE, [{"put": {"document": {"id": "long", "text": text[:size]}}}])
        server.search(texts[0])

    def import_file(server: Server, size: int) -> None:
        (folder / "facts.csv").write_text("".join(f"s{row % 500},holds,o{row // 500}\n" for row in range(size)))
        server.run("import", "--no-header", folder / "facts.csv")

    def watch(server: Server, size: int) -> None:
        with ExitStack() as stack:
            streams = [server.memory.Watch(history_messages.WatchRequest(after_revision=0)) for _ in range(size)]
            server.write(NAMESPACE, [fact(0)])
            for stream in streams:
                stack.callback(stream.cancel)
                next(stream)

    def page(server: Server, size: int) -> object:
        return server.memory.ListFacts(memory_messages.ListFactsRequest(namespace="listed", page_size=size))

    return {
        "a document's bytes, stored and searched": (200_000, put_document),
        "passages": (1000, lambda server, size: server.rerank({"query": texts[-1], "passages": texts[:size]})),
        "operations": (20_000, lambda server, size: server.write(NAMESPACE, map(fact, range(size)))),
        "rows of a file": (50_000, import_file),
        "namespaces": (200, lambda server, size: [server.write(f"n{number}", [fact(0)]) for number in range(size)]),
        "watches": (100, watch),
        "a page's facts": (1000, page),
    }


def growth(bench: Bench) -> None:
    """Each size has a new server, whose models are loaded before it is measured."""
    with bench.scratch() as folder:
        for title, (usual, work) in works(bench, folder).items():
            for size in usual, 10 * usual:
                with bench.empty() as server:
                    server.write("listed", map(fact, range(10_000)))
                    server.rerank({"query": "warm", "passages": ["up"]})
                    peak_megabytes(server)
                    before, time = peak_megabytes(server), milliseconds(work, server, size)
                    print(
                        f"{title}, {size:,}: {time:.0f} ms, {peak_megabytes(server) - before:.0f} MB more at the peak"
                    )
