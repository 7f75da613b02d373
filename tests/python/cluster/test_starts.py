"""A server does not start where it would mix two memories, or two encoders' vectors."""

import pytest
from harness import Refused, Server, put
from reliability.calls import assert_no_panic
from reliability.contents import export_all

from scripts.cluster import BUCKET


@pytest.fixture(scope="module")
def folder(cluster):
    """That of a server of the cluster, which has stopped."""
    with cluster.serve() as server:
        server.write("default", put("Velmora", "capital", "Tarn"))
    return server.data


def refusal(start, *flags, **options):
    with pytest.raises(Refused) as refused, start(*flags, **options):
        pass
    assert refused.value.status == 1
    assert_no_panic(str(refused.value).splitlines())
    return str(refused.value).splitlines()[-1]


def assert_intact(cluster, folder):
    with cluster.serve(data=folder) as server:
        assert "Tarn" in server.run("facts").stdout


def test_another_encoder_is_refused(cluster, folder):
    said = refusal(cluster.serve, "--encoder", "cross-encoder/ms-marco-MiniLM-L6-v2")
    assert "all-MiniLM-L6-v2" in said


def test_another_object_store_is_refused(cluster, folder, tmp_path):
    for objects in (tmp_path.as_uri(), f"s3://{BUCKET}/another-prefix"):
        assert "object" in refusal(cluster.serve, objects=objects)
    assert_intact(cluster, folder)


def test_a_clusters_folder_is_refused_alone_and_in_another_cluster(cluster, folder, new_cluster):
    assert "--etcd" in refusal(Server, folder)
    assert "cluster" in refusal(new_cluster.serve, data=folder)
    assert_intact(cluster, folder)


def test_a_lone_servers_folder_is_refused_and_left_whole(cluster, folder, tmp_path):
    with Server(tmp_path / "lone") as lone:
        lone.write("default", put("Ostrava", "capital", "Halden"))
        before = export_all(lone)
        lone.stop()
        assert "restore" in refusal(cluster.serve, data=lone.data)
        lone.restart()
        assert export_all(lone) == before
    assert_intact(cluster, folder)
