"""What a server does when its messages to and from etcd are lost or late."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from reliability.calls import eventually, health, http

from .register import STALE, at_least, failure, reason
from .servers import down

UNAVAILABLE = grpc.StatusCode.UNAVAILABLE


def await_health(server, status):
    eventually(lambda: health(server) == status)


def test_a_write_whose_reply_is_lost_is_acknowledged_and_applied_once(servers, register, relay, relayed):
    with ThreadPoolExecutor(1) as pool:
        with relay.losing_reply("first value"):
            writing = pool.submit(register.write, relayed, "first value")
            eventually(lambda: register.read(servers[0]).values == ["first value"])
            # Now it would show if the first were applied again.
            second = register.write(servers[0], "second value")
        assert writing.result() == second - 1
    assert register.read(relayed).values == ["second value"]
    register.audit([relayed, *servers])


def test_a_write_that_cannot_be_resolved_says_so(servers, register, relay, relayed):
    with relay.losing_reply("first value"):
        error = failure(register.write, relayed, "first value")
        assert (error.code(), reason(error)) == (grpc.StatusCode.UNKNOWN, "OUTCOME_UNKNOWN")
        assert register.read(servers[0]).values == ["first value"]
        register.write(servers[0], "second value")
    await_health(relayed, "SERVING")
    register.write(relayed, "third value")
    register.audit([relayed, *servers])


def test_a_request_that_reaches_etcd_after_its_retry_is_not_applied_again(storage, servers, register, relay, relayed):
    def requests_applied():
        return int(storage.etcd[0].status()["raftAppliedIndex"])

    with relay.delaying_request("first value"):
        register.write(relayed, "first value")
        register.write(relayed, "second value")
        before = requests_applied()
    eventually(lambda: requests_applied() > before)
    register.write(servers[0], "third value")
    register.audit([relayed, *servers])


def test_a_server_that_is_cut_off_serves_only_stale_reads_and_says_so(servers, register, relay, relayed):
    old = register.write(relayed, "old")
    with relay.silenced(), ThreadPoolExecutor() as pool:
        new = register.write(servers[0], "new")
        # They are sent before the server can know that it is cut off.
        early = [pool.submit(failure, read, relayed) for read in (register.read, register.ask)]
        early += [pool.submit(failure, register.read, relayed, at_least(new))]
        await_health(relayed, "NOT_SERVING")
        assert http.get(f"{relayed.url}/health").status_code == 503
        assert failure(register.read, relayed).code() == UNAVAILABLE
        assert failure(register.write, relayed, "refused").code() == UNAVAILABLE
        assert register.refused == {"refused"}
        assert [call.result().code() for call in early] == [UNAVAILABLE] * 3

        for metadata in (STALE, at_least(old)):
            assert register.read(relayed, metadata).values == register.ask(relayed, metadata).values == ["old"]
        for flags in (["--stale"], ["--min-revision", old]):
            assert "old" in relayed.run("facts", "--namespace", register.namespace, *flags).stdout
        assert relayed.run("facts", "--namespace", register.namespace, check=False).returncode
    await_health(relayed, "SERVING")
    assert register.read(relayed).values == ["new"]
    register.write(relayed, "newer")
    register.audit([relayed, *servers])


def test_min_revision_waits_for_that_revision(servers, register, relay, relayed):
    register.write(relayed, "old")
    with ThreadPoolExecutor(1) as pool:
        with relay.silenced():
            new = register.write(servers[0], "new")
            reading = pool.submit(register.read, relayed, at_least(new))
            assert register.ask(relayed, STALE).values == ["old"]
        assert reading.result().values == ["new"]


def test_without_a_quorum_nothing_is_acknowledged_or_read_as_fresh(storage, servers, register):
    register.write(servers[0], "old")
    with down(*storage.etcd[1:]):
        await_health(servers[0], "NOT_SERVING")
        assert failure(register.write, servers[0], "refused").code() == UNAVAILABLE
        assert failure(register.read, servers[0]).code() == UNAVAILABLE
        assert register.read(servers[0], STALE).values == ["old"]
    for server in servers:
        await_health(server, "SERVING")
    register.write(servers[1], "new")
    register.audit(servers)
