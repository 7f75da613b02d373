"""On a full disk writes fail clearly and change nothing, reads go on, and all recovers once there is room.

A limit on the size of the server's files stands in for the disk.
"""

import resource
import signal
from itertools import count

import grpc
import pytest
from harness import Server, messages, put

from .calls import assert_no_panic, eventually, health, http
from .contents import document, export_all, fact, load
from .sizes import report, size

NAMESPACE = "atlas"
WRITING_SERVICES = ["", "factmem.v1.MemoryService"]


@pytest.fixture
def server(data):
    # The server inherits the mask. Without it, a write past the limit would kill and not fail.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    with Server(data) as server:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        load(server, NAMESPACE, [fact("Velmora", "capital", "Tarn"), fact("Ostrava", "capital", "Halden")])
        server.write(NAMESPACE, put("Tarn", "river", "Ouse"))
        yield server
        assert_no_panic(server.log)


def limit_files(server, most_bytes):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))


def store_bytes(server):
    return (server.data / "memory.redb").stat().st_size


def write(server, name):
    server.write(NAMESPACE, {"put": {"document": {"id": name, "text": "x" * 2**18}}})


def import_(server, name):
    load(server, NAMESPACE, [document(f"{name} {part}", "x" * 2**18) for part in range(4)])


def compact(server, _=None):
    server.memory.Compact(messages.CompactRequest(namespace=NAMESPACE, before_revision=2))


def purge(server, _=None):
    server.memory.Purge(messages.PurgeRequest(namespace=NAMESPACE, entity="Halden"))


def fill(server, change, label="filling"):
    """Repeats a change until it fails for want of room. Returns what the memory held before that one."""
    for number in count():
        contents = export_all(server)
        try:
            change(server, f"{label} {number}")
        except grpc.RpcError as error:
            assert error.code() in (grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.UNAVAILABLE)
            assert "disk" in error.details()
            return contents
        assert number < 200, "the limit never took effect"


def assert_reads_go_on(server, contents):
    assert export_all(server) == contents
    asked = server.query.Ask(messages.AskRequest(namespace=NAMESPACE, question="What is the capital of Velmora?"))
    assert asked.answers[0].entity.name == "Tarn"
    assert health(server, "factmem.v1.QueryService") == "SERVING"


def await_health(server, status, http_status):
    eventually(lambda: all(health(server, service) == status for service in WRITING_SERVICES))
    assert http.get(f"{server.url}/health").status_code == http_status


def assert_survives_a_kill(server):
    contents = export_all(server)
    server.kill()
    assert_no_panic(server.log)
    server.restart()
    assert export_all(server) == contents


@pytest.mark.parametrize("change", [write, import_])
def test_writes_fail_on_a_full_disk_and_resume_with_room(server, change):
    fillings = size(quick=2, long=5)
    for filling in range(fillings):
        # First the store cannot grow, and then it cannot even be written in place.
        limit_files(server, 0 if filling % 2 else store_bytes(server))
        contents = fill(server, change, filling)
        await_health(server, "NOT_SERVING", 503)
        assert_reads_go_on(server, contents)

        limit_files(server, resource.RLIM_INFINITY)
        await_health(server, "SERVING", 200)
        assert export_all(server) == contents
        change(server, f"after {filling}")
        assert export_all(server) != contents
    assert_survives_a_kill(server)
    report(f"Full disk, {change.__name__.strip('_')}", {"fillings": fillings})


@pytest.mark.parametrize("rewrite", [compact, purge])
def test_a_rewrite_without_room_leaves_the_store_as_it_was(server, rewrite):
    import_(server, "bulk")
    files = set(server.data.iterdir())
    limit_files(server, 2**19)
    contents = fill(server, rewrite)
    assert_reads_go_on(server, contents)
    assert set(server.data.iterdir()) == files, "the unfinished store takes room that is needed"

    limit_files(server, resource.RLIM_INFINITY)
    await_health(server, "SERVING", 200)
    rewrite(server)
    assert export_all(server) != contents
    assert_survives_a_kill(server)


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_a_server_that_ends_on_a_full_disk_has_lost_nothing(server, end):
    limit_files(server, store_bytes(server))
    contents = fill(server, write)
    end(server)
    assert_no_panic(server.log)
    server.restart()
    assert export_all(server) == contents
