"""Under load, no fault loses an acknowledged write, applies one twice, or lets a default read be stale."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from harness import Refused
from reliability.calls import eventually

from .load import Load
from .register import STALE, Register, failure, padding
from .servers import assert_alike, down, killed, paused, wiped

UNAVAILABLE = grpc.StatusCode.UNAVAILABLE


def survive(fault, servers, survivors, register, rng, **options):
    with Load(servers, register, rng, **options) as load:
        load.await_progress(servers)
        with fault:
            load.await_progress(survivors)
        load.await_progress(servers)
    register.audit(servers)
    assert_alike(servers)


@pytest.mark.parametrize("fault", [killed, paused, wiped])
def test_the_others_go_on_without_a_server_and_it_catches_up(servers, register, rng, fault):
    victim, *survivors = rng.sample(servers, len(servers))
    survive(fault(victim), servers, survivors, register, rng)


def test_a_wiped_server_catches_up_while_objects_are_made_and_folded(servers, register, rng):
    survive(wiped(servers[0]), servers, servers[1:], register, rng, large_share=1)


def test_all_go_on_after_the_death_of_etcds_leader(storage, servers, register, rng):
    survive(down(storage.leader()), servers, servers, register, rng)


def test_the_memory_outlives_all_its_servers_and_their_disks(servers, register, rng):
    register.write(servers[0], "large", padding(rng))
    register.write(servers[1], "small")
    before = assert_alike(servers)
    with wiped(servers[0]), wiped(servers[1]), wiped(servers[2]):
        pass
    assert assert_alike(servers) == before
    register.audit(servers)


def test_an_upload_that_hangs_holds_up_no_other_call(storage, servers, register, rng):
    uploader, other, _ = servers
    large = Register(uploader, f"{register.namespace}-large")
    with ThreadPoolExecutor(1) as pool:
        with paused(storage.objects):
            uploading = pool.submit(large.write, uploader, "large", padding(rng))
            for number, writer in enumerate([uploader, other] * 20):
                register.write(writer, f"value {number}")
                register.read(uploader)
            assert not uploading.done()
        uploading.result()
    register.audit(servers)
    large.audit(servers)


def test_a_server_refuses_a_namespace_of_which_etcd_has_lost_commits(new_cluster, tmp_path, namespace):
    etcd = new_cluster.lone_etcd()
    ahead = new_cluster.serve(etcd=etcd.url)
    register = Register(ahead, namespace)
    with killed(ahead), down(etcd):
        shutil.copytree(etcd.folder, tmp_path / "older")
    register.write(ahead, "forgotten")
    with paused(ahead):
        with down(etcd):
            shutil.rmtree(etcd.folder)
            (tmp_path / "older").rename(etcd.folder)
        # It takes the forgotten commit's revision, so the numbers alone show nothing wrong.
        assert register.write(new_cluster.serve(etcd=etcd.url), "rival") == register.acknowledged["forgotten"]
    for error in (failure(register.read, ahead), failure(register.write, ahead, "later")):
        assert error.code() == grpc.StatusCode.FAILED_PRECONDITION
    with pytest.raises(Refused, match="older copy"):
        ahead.restart()


def test_without_the_object_store_only_large_commits_are_held_up(storage, servers, register, rng):
    writer, other, behind = servers
    with ExitStack() as outage:
        with paused(behind):
            register.write(writer, "large", padding(rng))
            register.read(other)
            outage.enter_context(down(storage.objects))
        # It knows of a commit that it cannot fetch.
        assert failure(register.read, behind).code() == UNAVAILABLE
        assert register.read(behind, STALE).values == []

        with Load([writer, other], register, rng, large_share=0) as load:
            assert failure(register.write, writer, "too large", padding(rng)).code() == UNAVAILABLE
            assert "too large" in register.refused
            load.await_progress([writer, other])
            outage.close()
            load.await_progress([writer, other])
    register.write(writer, "large again", padding(rng))
    eventually(lambda: register.read(behind, STALE).values == ["large again"])
    register.audit(servers)
    assert_alike(servers)
