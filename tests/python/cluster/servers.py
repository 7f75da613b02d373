"""Starts the servers of one cluster, harms them, and looks at what they keep in etcd and in objects."""

import base64
import shutil
import signal
import uuid
from contextlib import ExitStack, contextmanager

import grpc
from harness import BINARY, PATIENCE, Server, run
from reliability.calls import assert_no_panic
from reliability.contents import export_all

from scripts.cluster import HOST, EtcdMember, free_port


class Cluster(ExitStack):
    def __init__(self, storage, folder):
        super().__init__()
        self.storage, self.folder, self.name = storage, folder, uuid.uuid4().hex

    def serve(self, *flags, data=None, **stores):
        """Starts a server that keeps its address when it starts again. `etcd` and `objects` override the stores."""
        flags = [*flags, "--listen", f"{HOST}:{free_port()}", *self.storage.flags(self.name, **stores)]
        server = Server(data or self.folder / uuid.uuid4().hex, *flags, env=self.storage.objects.env)
        self.callback(lambda: assert_no_panic(server.log))
        return self.enter_context(server)

    def lone_etcd(self):
        """One that a test may ruin."""
        etcd = EtcdMember(self.folder / "etcd", {"etcd": f"http://{HOST}:{free_port()}"})
        self.callback(etcd.kill)
        etcd.wait_until_ready()
        return etcd

    def restore(self, backup, **options):
        return run(BINARY, "restore", backup, *self.storage.flags(self.name), env=self.storage.objects.env, **options)

    def keys(self, folder="", **options):
        """The cluster's values in etcd, by their keys."""
        start = f"factmem/{self.name}/{folder}".encode()
        span = {"key": base64.b64encode(start).decode(), "range_end": base64.b64encode(start + b"\xff").decode()}
        pairs = self.storage.etcd[0].call("kv/range", **span, **options).get("kvs", [])
        return {base64.b64decode(pair["key"]): base64.b64decode(pair.get("value", "")) for pair in pairs}

    def objects(self):
        store = self.storage.objects
        return {key: store.read(key) for key in store.sizes(self.name)}


def assert_alike(servers):
    """Returns what they all hold."""
    first, *others = map(export_all, servers)
    assert all(other == first for other in others)
    return first


@contextmanager
def paused(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@contextmanager
def killed(server):
    server.kill()
    assert_no_panic(server.log)
    try:
        yield
    finally:
        server.start()
        # The new channel shares the old one's pause between attempts to connect.
        grpc.channel_ready_future(server.channel).result(PATIENCE)


@contextmanager
def wiped(server):
    with killed(server):
        shutil.rmtree(server.data)
        yield


@contextmanager
def down(*stores):
    """Members of etcd, or the object store."""
    for store in stores:
        store.kill()
    try:
        yield
    finally:
        for store in stores:
            store.start()
        for store in stores:
            store.wait_until_ready()
