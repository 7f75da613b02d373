"""The log in etcd stays short, and what is erased leaves etcd, the objects and every server's folder."""

from contextlib import suppress
from http.client import HTTPException
from itertools import permutations

import grpc
import pytest
from harness import PATIENCE, messages, put
from reliability.calls import eventually, health
from reliability.contents import word
from reliability.folders import files_in

from .load import Load
from .register import failure, padding
from .servers import assert_alike, killed, paused, wiped

# A namespace's entries are folded into a checkpoint about so often.
FOLD = 256


def etcd_revision(storage):
    return int(storage.etcd[0].status()["header"]["revision"])


def is_compacted(cluster, revision):
    try:
        cluster.keys(revision=revision)
    except HTTPException as error:
        return "compacted" in str(error)
    return False


def holders(cluster, servers, text):
    """The keys, objects and files that have the text."""

    def read_all():
        # An object or a file may go between its listing and its reading.
        with suppress(HTTPException, FileNotFoundError):
            files = {server.data / path: held for server in servers for path, held in files_in(server.data).items()}
            return cluster.keys() | cluster.objects() | files

    return {place for place, content in eventually(read_all).items() if text.encode() in content}


def await_erasure(cluster, servers, text):
    eventually(lambda: not holders(cluster, servers, text), pause=0.2)


def test_the_log_is_trimmed_and_servers_catch_up_across_the_gap(storage, cluster, servers, register, relay, relayed):
    writer, sleeper, dead = servers
    first = register.write(writer, "first")
    request = messages.WatchRequest(namespace=register.namespace, after_revision=first)
    watch = relayed.memory.Watch(request, timeout=PATIENCE)
    register.audit([relayed, *servers])
    missed = etcd_revision(storage) + 1
    # A paused server's socket keeps what etcd sends, so only the other two are sure to miss entries.
    with paused(sleeper), killed(dead), relay.silenced():
        for number in range(3 * FOLD):
            last = register.write(writer, f"value {number}")
        eventually(lambda: len(cluster.keys("log/")) < 1.5 * FOLD)
        eventually(lambda: is_compacted(cluster, missed + FOLD))
    assert [next(watch).revision for _ in range(first, last)] == list(range(first + 1, last + 1))
    watch.cancel()
    for server in (sleeper, relayed):
        eventually(lambda server=server: health(server) == "SERVING")
    register.audit([relayed, *servers])
    with wiped(dead):
        register.write(relayed, "last")
    register.audit([relayed, *servers])


@pytest.mark.parametrize("is_large", [False, True], ids=["in etcd", "in an object"])
@pytest.mark.parametrize("command", ["purge", "drop-namespace", "compact"])
def test_what_is_erased_is_erased_everywhere(storage, cluster, servers, namespace, rng, command, is_large):
    writer, eraser, absent = rng.sample(servers, len(servers))
    secret, sources = word(rng, 8), padding(rng) if is_large else []
    writer.write(namespace, put("Velmora", "capital", "Tarn"))
    writer.write(
        namespace, {"put": {"fact": {"subject": secret, "relation": "lives in", "object": "Tarn", "sources": sources}}}
    )
    written = etcd_revision(storage)
    deleted = writer.write(namespace, {"delete_entity": secret}).revision if command == "compact" else None
    assert_alike(servers)
    assert len(holders(cluster, servers, secret)) > len(servers)

    with killed(absent):
        argument = {"purge": secret, "drop-namespace": namespace, "compact": deleted}[command]
        eraser.run(command, argument, "--namespace", namespace)
    held = assert_alike(servers)
    assert (namespace in held) == (command != "drop-namespace")
    await_erasure(cluster, servers, secret)
    eventually(lambda: is_compacted(cluster, written))

    absent.write(namespace, put("Velmora", "port", "Kestrel Bay"))
    assert_alike(servers)


def test_purges_amid_every_servers_writes_lose_none_of_them(cluster, servers, register, rng):
    secret = word(rng, 8)
    note = {"put": {"document": {"id": "note", "text": secret}}}
    request = messages.PurgeRequest(namespace=register.namespace, document="note")
    with Load(servers, register, rng) as load:
        for writer, eraser in permutations(servers, 2):
            register.others.add(writer.write(register.namespace, note, timeout=PATIENCE).revision)
            register.others.add(eraser.memory.Purge(request, timeout=PATIENCE).revision)
            load.await_progress(servers, calls=2)
    register.audit(servers)
    await_erasure(cluster, servers, secret)


def test_a_compaction_reaches_every_server(servers, register):
    revisions = [register.write(server, f"value {number}") for number, server in enumerate(servers)]
    servers[1].run("compact", revisions[1], "--namespace", register.namespace)
    request = messages.ListFactsRequest(namespace=register.namespace, at_revision=revisions[0])
    for server in servers:
        assert failure(server.memory.ListFacts, request).code() == grpc.StatusCode.OUT_OF_RANGE
        assert {period.record.fact.object for period in register.history(server)} == {"value 1", "value 2"}


def test_a_namespace_that_is_dropped_and_made_anew_keeps_nothing_on_a_server_that_missed_it(servers, namespace):
    writer, absent, _ = servers
    absent.write(namespace, put("Velmora", "capital", "Tarn"))
    with killed(absent):
        writer.run("drop-namespace", namespace)
        for port in ("Kestrel Bay", "Halden"):
            writer.write(namespace, put("Ostrava", "port", port))
    assert assert_alike(servers)[namespace][0].facts == 2
