"""Keeps each server busy with a register's writer and reader, and with `factmem bench`."""

import json
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from time import monotonic

import grpc
from harness import BINARY, PATIENCE, environment
from reliability.calls import eventually
from reliability.contents import word

from .register import padding


class Load(ExitStack):
    def __init__(self, servers, register, rng, large_share=0.1):
        super().__init__()
        self.servers, self.register, self.rng, self.large_share = servers, register, rng, large_share
        self._done, self._over, self._clients = Counter(), threading.Event(), []

    def __enter__(self):
        with ExitStack() as stack:
            for number, server in enumerate(self.servers):
                stack.enter_context(_bench(server, f"{self.register.namespace}-{number}"))
            pool = stack.enter_context(ThreadPoolExecutor(2 * len(self.servers)))
            stack.callback(self._over.set)
            for server in self.servers:
                for act in (self._write, self._read):
                    self._clients.append(pool.submit(self._repeat, act, server, random.Random(self.rng.random())))
            self.callback(self._raise_failures)
            self.push(stack.pop_all())
        return self

    def await_progress(self, servers, calls=10):
        """Returns once each of these has served so many more writes, and as many reads."""
        wanted = {key: self._done[key] + calls for key in product(servers, (self._write, self._read))}
        eventually(lambda: self._raise_failures() or all(self._done[key] >= count for key, count in wanted.items()))

    def _write(self, server, rng):
        self.register.write(server, word(rng, 8), padding(rng) if rng.random() < self.large_share else ())

    def _read(self, server, rng):
        rng.choice([self.register.read, self.register.ask])(server)

    def _repeat(self, act, server, rng):
        deadline = monotonic() + PATIENCE
        while not self._over.wait(rng.uniform(0, 0.05)) and monotonic() < deadline:
            try:
                act(server, rng)
                self._done[server, act] += 1
            except grpc.RpcError as error:
                if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNKNOWN):
                    raise

    def _raise_failures(self):
        for client in self._clients:
            if client.done():
                client.result()


@contextmanager
def _bench(server, namespace):
    # Ctrl-C reports only the steps that are done, so they are short and many.
    flags = ["--rate", ",".join(["20"] * 2 * PATIENCE), "--seconds", "0.5", "--mix", "ask=2,write=1", "--facts", "50"]
    command = [
        BINARY,
        "bench",
        *flags,
        "--allow-writes",
        "--namespace",
        namespace,
        "--server",
        server.address,
        "--json",
    ]
    with subprocess.Popen(
        command, env=environment(), text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as bench:
        try:
            # It logs a line as each step begins.
            assert bench.stderr.readline()
            yield
        finally:
            bench.send_signal(signal.SIGINT)
            report, log = bench.communicate(timeout=PATIENCE)
    assert report, log
    steps = json.loads(report)["steps"]
    assert sum(step["checked"] for step in steps)
    assert not sum(step["stale"] for step in steps)
