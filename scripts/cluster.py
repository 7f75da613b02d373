#!/usr/bin/env python3
"""Runs three etcd members, an S3 server and three factmem servers on loopback until Ctrl-C, then deletes their data.

It needs `etcd` and seaweedfs's `weed` on PATH. Conda-forge has both.
"""

import argparse
import json
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote

HOST = "127.0.0.1"
BUCKET = "factmem"
# In seconds. It only ends a hang, and leaves time for a model's first download.
PATIENCE = 300
# They lie below the ports that the system gives out, so that nothing takes one while its process is down.
_ports = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))


def free_port() -> int:
    for port in _ports:
        with suppress(OSError), socket.create_server((HOST, port)):
            return port
    raise RuntimeError("no port is free")


def missing_programs() -> list[str]:
    return [name for name in ("etcd", "weed") if not shutil.which(name)]


def fetch(port: int, path: str, method: str = "GET", body: str | None = None) -> bytes:
    with closing(HTTPConnection(HOST, port, timeout=10)) as connection:
        connection.request(method, path, body, {"Accept": "application/json"})
        response = connection.getresponse()
        content = response.read()
    if response.status >= 300:
        raise HTTPException(response.status, content)
    return content


class Process:
    """A program that can be killed and started again, in a folder of its own that holds its log."""

    def __init__(self, folder: Path, *command: object, env: Mapping[str, str] | None = None) -> None:
        folder.mkdir()
        self.folder, self.log, self._command = folder, folder / "log", [str(word) for word in command]
        # No setting of the user's may point it at a real service.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "ETCD_", "FACTMEM_", "WEED_"))}
        self._env = inherited | dict(env or {})
        self.start()

    def start(self) -> None:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, env=self._env, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_until(self, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, HTTPException):
                if ready():
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{self.folder.name} did not start:\n{self.log.read_text()[-4000:]}")


class EtcdMember(Process):
    def __init__(self, folder: Path, peers: Mapping[str, str]) -> None:
        self.port = free_port()
        self.url, peer = f"http://{HOST}:{self.port}", peers[folder.name]
        flags = {
            "name": folder.name,
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": ",".join(f"{name}={url}" for name, url in peers.items()),
        }
        super().__init__(folder, "etcd", *(f"--{name}={value}" for name, value in flags.items()))

    def call(self, method: str, **request: object) -> Any:
        """Goes through etcd's JSON gateway, as in `call("kv/range", key=...)`."""
        return json.loads(fetch(self.port, f"/v3/{method}", "POST", json.dumps(request)))

    def status(self) -> Any:
        return self.call("maintenance/status")

    def leads(self) -> bool:
        status = self.status()
        return bool(status.get("leader") == status["header"]["member_id"])

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: fetch(self.port, "/health"))


class ObjectStore(Process):
    """Seaweedfs, with one bucket. Its filer shows the objects as files, to a request that needs no signature."""

    def __init__(self, folder: Path) -> None:
        ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
        self._grpc_ports = {part: free_port() for part in ports}
        self._filer, self._s3 = ports["filer"], ports["s3"]
        self.url = f"http://{HOST}:{self._s3}"
        keys = {"AWS_ACCESS_KEY_ID": "factmem", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
        self.env = keys | {"AWS_ENDPOINT": self.url, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
        flags: dict[str, object] = {
            **{f"{part}.port": port for part, port in ports.items()},
            **{f"{part}.port.grpc": port for part, port in self._grpc_ports.items()},
            "dir": ".",
            "ip": HOST,
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        # It would add seven volumes at a time.
        env = keys | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        super().__init__(folder, "weed", "server", "-s3", *(f"-{k}={v}" for k, v in flags.items()), env=env)

    def kill(self) -> None:
        super().kill()
        # No flag moves these.
        for part, port in self._grpc_ports.items():
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def wait_until_ready(self) -> None:
        """Even so, seaweedfs holds up all uploads but its very first until it has run for 15 s."""
        self.wait_until(lambda: fetch(self._s3, "/status") is not None)

    def make_bucket(self) -> None:
        fetch(self._filer, f"/buckets/{BUCKET}/", "POST")

    def sizes(self, prefix: str) -> dict[str, int]:
        """The bytes of each object under a folder, by its key."""
        found: dict[str, int] = {}
        listing = json.loads(fetch(self._filer, f"/buckets/{BUCKET}/{quote(prefix)}/?limit=100000"))
        for entry in listing["Entries"] or []:
            key, is_folder = entry["FullPath"].removeprefix(f"/buckets/{BUCKET}/"), entry["Mode"] >> 31
            found |= self.sizes(key) if is_folder else {key: entry["FileSize"]}
        return found

    def read(self, key: str) -> bytes:
        return fetch(self._filer, f"/buckets/{BUCKET}/{quote(key)}")


@dataclass
class Storage:
    """What the servers share. It can hold many clusters, each under a name."""

    etcd: list[EtcdMember]
    objects: ObjectStore

    def flags(self, cluster: str, *, etcd: str | None = None, objects: str | None = None) -> list[str]:
        """For `factmem serve` or `restore`, which also need the variables of `objects.env`."""
        etcd = etcd or ",".join(member.url for member in self.etcd)
        return ["--cluster", cluster, "--etcd", etcd, "--objects", objects or f"s3://{BUCKET}/{cluster}"]

    def leader(self) -> EtcdMember:
        """Every member must be running."""
        while not (leaders := [member for member in self.etcd if member.leads()]):
            self.etcd[0].wait_until_ready()
        return leaders[0]


@contextmanager
def running_storage(folder: Path) -> Iterator[Storage]:
    peers = {f"etcd-{number}": f"http://{HOST}:{free_port()}" for number in range(3)}
    with ExitStack() as stack:
        storage = Storage([], ObjectStore(folder / "objects"))
        stack.callback(storage.objects.kill)
        for name in peers:
            storage.etcd.append(EtcdMember(folder / name, peers))
            stack.callback(storage.etcd[-1].kill)
        for member in storage.etcd:
            member.wait_until_ready()
        storage.objects.wait_until_ready()
        storage.objects.make_bucket()
        yield storage


@contextmanager
def running_server(folder: Path, binary: str, storage: Storage) -> Iterator[str]:
    """Gives the server's addresses, in words."""
    grpc, http = (f"{HOST}:{free_port()}" for _ in range(2))
    flags = ["--data", "data", "--listen", grpc, "--http", http, "--device", "cpu", *storage.flags("default")]
    server = Process(folder, binary, "serve", *flags, env=storage.objects.env)
    try:
        server.wait_until(lambda: "listening on " in server.log.read_text())
        yield f"{grpc}, console at http://{http}"
    finally:
        server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "target/release/factmem"
    parser.add_argument("--binary", default=os.environ.get("FACTMEM_BINARY", built), help="by default %(default)s")
    binary = shutil.which(given := parser.parse_args().binary)
    if missing := missing_programs() + ([] if binary else [str(given)]):
        parser.error(f"cannot find {' or '.join(missing)}")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="factmem-cluster-")))
        storage = stack.enter_context(running_storage(folder))
        print("folder ", folder)
        print("flags  ", *storage.flags("default"))
        print("env    ", *(f"{name}={value}" for name, value in storage.objects.env.items()))
        for number in range(3):
            server = running_server(folder / f"factmem-{number}", os.path.abspath(binary or given), storage)
            print("server ", stack.enter_context(server))
        print("The cluster is ready. Ctrl-C ends it.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
