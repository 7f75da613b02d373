"""Starts the real binary on loopback, and reaches it as its users do."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import grpc
from google.protobuf import message_factory

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FACTMEM_BINARY", ROOT / "target/debug/factmem")).absolute()
# In seconds. It only ends a hang, and leaves time for a model's first download.
PATIENCE = 300

sys.path.append(str(ROOT / "proto"))
_memory, _memory_stubs = grpc.protos_and_services("factmem/v1/memory.proto")
_query, _query_stubs = grpc.protos_and_services("factmem/v1/query.proto")
SERVICES = [_memory.DESCRIPTOR.services_by_name["MemoryService"], _query.DESCRIPTOR.services_by_name["QueryService"]]
# Every message class by name, as in `messages.AskRequest(question=...)`.
messages = SimpleNamespace(
    **{
        name: message_factory.GetMessageClass(descriptor)
        for service in SERVICES
        for file in [service.file, *service.file.dependencies]
        for name, descriptor in file.message_types_by_name.items()
    }
)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's variables, less any that would point factmem at someone's real server or data."""
    return {name: value for name, value in os.environ.items() if not name.startswith("FACTMEM_")} | dict(extra or {})


def run(
    *command: object, env: Mapping[str, str] | None = None, check: bool = True, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end. With `check`, a failure shows what it said."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, check=False, env=environment(env), capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert not (check and done.returncode), f"{words} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def bearer(key: str) -> list[tuple[str, str]]:
    """A call's gRPC metadata, or a request's HTTP headers, for an API key."""
    return [("authorization", f"Bearer {key}")]


def put(subject: str, relation: str, object: str) -> dict[str, Any]:
    """The operation that adds a fact. It is both protobuf JSON and a message's keyword form."""
    return {"put": {"fact": {"subject": subject, "relation": relation, "object": object}}}


class Client:
    """The stubs of both services, on one channel."""

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None = None) -> None:
        options = [("grpc.max_receive_message_length", -1)]
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.memory = _memory_stubs.MemoryServiceStub(self.channel)
        self.query = _query_stubs.QueryServiceStub(self.channel)

    def write(self, namespace: str, *operations: dict[str, Any], **options: Any) -> Any:
        return self.memory.Write(messages.WriteRequest(namespace=namespace, operations=operations), **options)


class Refused(Exception):
    """The server exited before it was ready. The message is its log."""

    def __init__(self, status: int, log: list[str]) -> None:
        super().__init__("\n".join(log))
        self.status = status


class Server(Client):
    """`factmem serve` on free ports, and a client of it. It runs from when it is made until `stop` or `kill`.

    `address` is its gRPC address, `url` its HTTP one, and `log` the lines that it has said since it last started.
    The ports are set by variables, so both `flags` and `env` can override them.
    """

    def __init__(
        self,
        data: Path,
        *flags: object,
        env: Mapping[str, str] | None = None,
        http: bool = True,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        self.data = data
        self._command = [str(word) for word in (BINARY, "serve", "--data", data, "--device", "cpu", *flags)]
        ports = {"FACTMEM_LISTEN": "127.0.0.1:0"} | ({"FACTMEM_HTTP": "127.0.0.1:0"} if http else {})
        self._env = environment(ports | dict(env or {}))
        self._credentials = credentials
        self.start()

    def start(self) -> None:
        """Returns once the server is ready, with new ports and new stubs. Raises `Refused` if it exits instead."""
        self.log: list[str] = []
        self.process = subprocess.Popen(self._command, env=self._env, stderr=subprocess.PIPE, text=True)
        settled = threading.Event()
        self._reader = threading.Thread(target=self._read_log, args=[settled], daemon=True)
        self._reader.start()
        if not settled.wait(PATIENCE):
            self.kill()
        address = self._announced("listening on ")
        if not address:
            raise Refused(self.process.wait(), self.log)
        self.address, self.url = address, self._announced("console and HTTP on ")
        super().__init__(address, self._credentials)

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit status. The log is then whole."""
        self.process.terminate()
        return self._wait()

    def kill(self) -> int:
        """As `stop`, with SIGKILL."""
        self.process.kill()
        return self._wait()

    def restart(self) -> None:
        """Stops the server if it runs, and starts it on the same folder."""
        self.stop()
        self.channel.close()
        self.start()

    def run(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a client command against this server."""
        scheme = "https://" if self._credentials else ""
        return run(BINARY, *arguments, "--server", scheme + self.address, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()
        self.kill()

    def _read_log(self, settled: threading.Event) -> None:
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line.rstrip("\n"))
                if "listening on " in line:
                    settled.set()
        settled.set()

    def _announced(self, phrase: str) -> str | None:
        """The word that follows the phrase in the log. In a JSON log, a quote ends it."""
        line = next((line for line in self.log if phrase in line), None)
        return line and line.partition(phrase)[2].replace('"', " ").split()[0]

    def _wait(self) -> int:
        status = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status
