"""With nothing going wrong, the servers act as one."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, cycle, islice, permutations
from time import monotonic

import grpc
import pytest
from harness import PATIENCE, messages, put
from reliability.calls import METHODS, eventually, over_grpc, request_for
from reliability.contents import entity, export_all, fact, load, relation, word
from reliability.folders import files_in

from .register import STALE, Register, at_least, failure, padding
from .servers import assert_alike

# What a call needs, so that it is not refused for another cause first.
VALID = {
    "Ask": {"question": "What is the capital of Velmora?"},
    "SearchHeadPairs": {"query": "capital"},
    "Search": {"query": "capital"},
    "Rerank": {"query": "capital", "passages": ["Tarn"]},
    "Verify": {"claim": "Tarn is a capital."},
    "MatchClaim": {"claim": "Tarn is a capital."},
    "Purge": {"entity": "Velmora"},
    "Rollback": {"revision": 1},
}


def test_a_write_shows_at_once_on_every_other_server(servers, register, rng):
    for writer, reader in permutations(servers, 2):
        for read in (register.read, register.ask):
            for sources in ((), padding(rng)):
                register.write(writer, value := word(rng), sources)
                assert read(reader).values == [value]
    register.audit(servers)


def test_a_stale_read_catches_up_and_min_revision_is_never_behind(servers, register, rng):
    for writer, reader in permutations(servers, 2):
        revision = register.write(writer, value := word(rng), padding(rng))
        assert register.read(reader, at_least(revision)).values == [value]
    register.write(servers[0], "last")
    eventually(lambda: register.read(servers[1], STALE).values == ["last"])


@pytest.mark.parametrize("header", ["factmem-stale", "factmem-min-revision"])
def test_a_header_that_makes_no_sense_is_refused_by_name(servers, register, header):
    error = failure(register.read, servers[0], [(header, "soon")])
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert header in error.details()


def test_a_write_is_judged_by_what_other_servers_wrote(servers, namespace):
    servers[0].write(namespace, put("Velmora", "capital", "Tarn"))
    replace = {"replace": {"subject": "Velmora", "relation": "capital", "objects": ["Halden"]}}
    assert servers[1].write(namespace, replace).changes.removed == 1
    # To a server that was behind, this would seem to change nothing.
    assert servers[0].write(namespace, put("Velmora", "capital", "Tarn")).changes.added == 1
    servers[2].memory.Rollback(messages.RollbackRequest(namespace=namespace, revision=2))
    assert "Tarn" not in servers[1].run("facts", "--namespace", namespace).stdout
    assert_alike(servers)


def test_of_writes_that_expect_one_revision_one_wins(servers, register):
    revision, rivals = register.write(servers[0], "first"), servers * 2

    def attempt(number, server):
        try:
            return register.write(server, f"{revision} {number}", expected_revision=revision)
        except grpc.RpcError as error:
            return error.code()

    with ThreadPoolExecutor(len(rivals)) as pool:
        for _ in range(20):
            outcomes = Counter(pool.map(attempt, count(), rivals))
            revision += 1
            assert outcomes == {revision: 1, grpc.StatusCode.ABORTED: len(rivals) - 1}
    register.audit(servers)


def test_a_large_import_finishes_while_others_write_without_pause(servers, namespace, rng):
    importer, *others = servers
    names, ids = [word(rng).title() for _ in range(50)], [f"e{number}" for number in range(3000)]
    facts = {fact(rng.choice(ids), "mentor", rng.choice(ids)) for _ in range(20_000)}
    records = [relation("mentor"), *(entity(id, rng.choice(names)) for id in ids), *facts]
    imported = threading.Event()

    def keep_writing(number, server):
        revisions, deadline = [], monotonic() + PATIENCE
        while not imported.is_set() and monotonic() < deadline:
            operation = put(f"writer {number}", "wrote", f"note {len(revisions)}")
            revisions.append(server.write(namespace, operation, timeout=PATIENCE).revision)
        return revisions

    with ThreadPoolExecutor() as pool:
        writers = pool.map(keep_writing, count(), others * 2)
        try:
            eventually(lambda: importer.write(namespace).revision > 10)
            revision = load(importer, namespace, records)
        finally:
            imported.set()
    revisions = sorted([revision, *chain.from_iterable(writers)])
    assert revisions == list(range(1, len(revisions) + 1))
    listed, (_, exported) = assert_alike(servers)[namespace]
    assert set(records) <= set(exported)
    assert listed.facts == len(facts) + len(revisions) - 1


def test_a_watch_sees_every_servers_writes_in_order(servers, register, rng):
    first = register.write(servers[0], "first")
    request = messages.WatchRequest(namespace=register.namespace, after_revision=first)
    watches = [server.memory.Watch(request, timeout=PATIENCE) for server in servers]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(register.write, cycle(servers), [word(rng) for _ in range(60)]))
    written = sorted((revision, value) for value, revision in register.acknowledged.items() if revision > first)
    for watch in watches:
        assert [(notice.revision, notice.added[0].fact.object) for notice in islice(watch, 60)] == written
        watch.cancel()


def test_a_server_holds_only_the_namespaces_that_it_is_told_to(cluster, servers):
    for name in ("north", "south", "elsewhere"):
        servers[0].write(name, put("Velmora", "capital", f"Tarn of {name}"))
    with cluster.serve("--namespaces", "north,south,west") as partial:
        partial.write("west", put("Velmora", "capital", "Halden"))
        servers[0].write("elsewhere", put("Velmora", "port", "Bay of elsewhere"))
        servers[0].write("north", put("Velmora", "port", "Kestrel Bay"))
        assert export_all(partial) == {name: export_all(servers[1])[name] for name in ("north", "south", "west")}

        for method in METHODS.values():
            if "namespace" in method.input_type.fields_by_name:
                fields = VALID.get(method.name, {})
                outcome = over_grpc(partial, method, request_for(method, namespace="elsewhere", **fields))
                assert outcome.status == "FAILED_PRECONDITION", f"{method.name}: {outcome}"
                assert "elsewhere" in outcome.message
    stored = b"".join(files_in(partial.data).values())
    assert b"Kestrel Bay" in stored
    assert b"of elsewhere" not in stored


def test_a_folder_serves_as_the_object_store(new_cluster, tmp_path, namespace, rng):
    (objects := tmp_path / "objects").mkdir()
    first = new_cluster.serve(objects=objects.as_uri())
    register = Register(first, namespace)
    register.write(first, "large", sources := padding(rng))
    assert any(sources[0].encode() in content for content in files_in(objects).values())
    register.audit([first, new_cluster.serve(objects=objects.as_uri())])
