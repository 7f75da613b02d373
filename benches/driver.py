"""Puts load on a server with `factmem bench`, so that factmem and its peers have the same client."""

import itertools
import json
import math
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from context import LARGE, Bench
from harness import Server, write_lines

# Once the questions run out they are asked again after each of these, so that no cache has seen them.
OPENERS = ("", "Tell me, ", "So ", "And ", "Now, ", "Please, ", "Then ", "Well, ")
# A closed loop takes no more questions than this, so that three steps fit into wikidata's own.
CLOSED_STEP = 6900
WARM_UP = 20


@dataclass
class Figures:
    """One RPC's part of a step."""

    report: dict[str, Any]

    @property
    def per_second(self) -> float:
        return float(self.report["per_second"])

    @property
    def median(self) -> float:
        return self.latency("p50_ms")

    @property
    def p99(self) -> float:
        return self.latency("p99_ms")

    def latency(self, quantile: str, of: str = "latency") -> float:
        return float(self.report[of][quantile]) if self.report[of] else math.nan

    def __str__(self) -> str:
        def spread(of: str) -> str:
            return f"median {self.latency('p50_ms', of):.2f} ms, p99 {self.latency('p99_ms', of):.2f} ms"

        errors = ", ".join(f"{count} {status}" for status, count in self.report["errors"].items())
        failures = f"; {errors} after a {spread('error_latency')}" if errors else ""
        return f"{self.per_second:.1f} a second, {spread('latency')} of {self.report['ok']}{failures}"


# By RPC.
Step = dict[str, Figures]


class Driver:
    """Each method runs one step. Every driver asks the same questions in the same order, and none twice."""

    def __init__(self, bench: Bench, server: Server, namespace: str = LARGE) -> None:
        self.bench, self.server, self.namespace, self.warm = bench, server, namespace, False
        self.questions = (opener + text for opener in itertools.cycle(OPENERS) for text in bench.distinct_questions)

    @contextmanager
    def started(
        self, *flags: object, requests: Iterable[Any] = (), seconds: float | None = None
    ) -> Iterator[Callable[[], Step]]:
        """Runs in the background. What it gives waits for the result."""
        flags += ("--namespace", self.namespace, "--seconds", f"{seconds or self.bench.seconds:g}", "--json")
        with self.bench.scratch() as folder:
            if lines := [json.dumps(request) for request in requests]:
                flags += ("--requests", write_lines(folder / "requests.jsonl", lines))
            with subprocess.Popen(self.server.command("bench", *flags), stdout=subprocess.PIPE, text=True) as process:
                try:
                    yield lambda: result(process)
                finally:
                    process.terminate()

    def run(self, *flags: object, requests: Iterable[Any] = ()) -> Step:
        with self.started(*flags, requests=requests) as finish:
            return finish()

    @contextmanager
    def replaying(self, call: str, requests: list[Any], clients: int, seconds: float) -> Iterator[Callable[[], Step]]:
        """In the background, and from the top again when the requests run out."""
        lines = ({call: request} for request in requests)
        with self.started("--mix", "file=1", "--clients", clients, requests=lines, seconds=seconds) as finish:
            yield finish

    def replay(self, call: str, requests: list[Any], clients: int) -> Figures:
        """Sends each request at most once."""
        lines = ({call: request} for request in requests)
        return self.run("--mix", "file=1", "--clients", clients, "--count", len(requests), requests=lines)[call]

    def ask_closed(self, clients: int) -> Figures:
        return self.replay("ask", self.take(CLOSED_STEP), clients)

    def ask_open(self, rate: int, write_rate: int = 0) -> Step:
        """The writes go to the namespace that is asked, and stay there."""
        mix = (f"file={rate},write={write_rate}", "--allow-writes") if write_rate else ("file=1",)
        total = rate + write_rate
        lines = ({"ask": request} for request in self.take(math.ceil(total * self.bench.seconds) + 1))
        return self.run("--mix", *mix, "--rate", total, requests=lines)

    def take(self, count: int) -> list[Any]:
        if not self.warm:
            self.warm = True
            for question in itertools.islice(self.questions, WARM_UP):
                self.server.ask(self.namespace, question)
        return [{"question": question} for question in itertools.islice(self.questions, count)]


def result(process: subprocess.Popen[str]) -> Step:
    output, _ = process.communicate()
    if not output:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    (step,) = json.loads(output)["steps"]
    if step["stale"] or step["missed"]:
        print(f"  {step['stale']} stale and {step['missed']} missed")
    return {call: Figures(report) for call, report in step["calls"].items()}
