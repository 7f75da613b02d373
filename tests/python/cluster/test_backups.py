"""A backup takes a memory, with its history, from one machine to a cluster and back."""

from harness import BINARY, Server, messages, put, run
from reliability.contents import export, export_all

from .register import Register, padding
from .servers import assert_alike


def test_a_memory_moves_to_a_cluster_and_back(new_cluster, tmp_path, namespace, rng):
    with Server(tmp_path / "lone") as lone:
        register = Register(lone, namespace)
        register.write(lone, "small")
        register.write(lone, "large", padding(rng))
        lone.write("default", {"put": {"document": {"id": "note", "text": "Tarn is the capital of Velmora."}}})
        lone.run("backup", tmp_path / "outward")
        new_cluster.restore(tmp_path / "outward")
        first, second = new_cluster.serve(), new_cluster.serve()
        assert_alike([lone, first, second])
        register.audit([lone, first, second])
    assert "note" in first.run("search", "capital").stdout

    register.write(first, "in the cluster")
    second.run("backup", tmp_path / "homeward")
    run(BINARY, "restore", tmp_path / "homeward", "--data", tmp_path / "again")
    with Server(tmp_path / "again") as again:
        assert_alike([again, first])
        register.audit([again, first])
        register.write(again, "alone again")


def test_a_restore_adds_namespaces_to_a_running_cluster_but_overwrites_none(new_cluster, tmp_path):
    with Server(tmp_path / "lone") as lone:
        for name in ("free", "taken"):
            lone.write(name, put("Velmora", "capital", "Tarn"))
        lone.run("backup", backup := tmp_path / "backup")
        saved = export_all(lone)
    server = new_cluster.serve()
    server.write("taken", put("Ostrava", "capital", "Halden"))
    before = export_all(server)

    refused = new_cluster.restore(backup, check=False)
    assert refused.returncode == 1
    assert "taken" in refused.stderr
    assert export_all(server) == before

    dropped = server.memory.DropNamespace(messages.DropNamespaceRequest(namespace="taken")).revision
    (damaged := tmp_path / "damaged").write_bytes(backup.read_bytes()[:-1])
    assert new_cluster.restore(damaged, check=False).returncode == 1
    assert export_all(server) == {}

    new_cluster.restore(backup)
    assert export_all(server)["free"] == saved["free"]
    # Revisions never go back, or a client could take one state for another.
    _, (_, records) = saved["taken"]
    assert export(server, "taken") == (dropped + 1, records)
