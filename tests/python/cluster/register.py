"""One single-valued head pair, to which each write gives a value of its own.

So its history shows each write that was applied, once for each time, and can be held against what the callers saw.
"""

from collections import Counter
from dataclasses import dataclass

import grpc
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from harness import PATIENCE, messages

SUBJECT, RELATION = "Tarn", "password"
STALE = [("factmem-stale", "true")]


def at_least(revision):
    return [("factmem-min-revision", str(revision))]


def reason(error):
    """That of the server's ErrorInfo. A call that was cut off on its way has none."""
    status, info = rpc_status.from_call(error), error_details_pb2.ErrorInfo()
    return info.reason if status and any(detail.Unpack(info) for detail in status.details) else None


def failure(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


def padding(rng):
    """Sources that make a commit too large for etcd, and need no embedding."""
    return [rng.randbytes(6000).hex() for _ in range(14)]


@dataclass
class Reading:
    revision: int
    values: list
    # The newest revision that anyone had seen when the read was sent.
    floor: int


class Register:
    """Threads may share it. Its methods raise a failed call's error, once they have noted it."""

    def __init__(self, server, namespace):
        self.namespace = namespace
        self.acknowledged, self.refused, self.unknown, self.readings = {}, set(), set(), []
        relation = {"id": RELATION, "single_valued": True, "literal": True}
        self._first = server.write(namespace, {"put": {"relation": relation}}, timeout=PATIENCE).revision
        self._seen = [self._first]
        # The revisions that a test makes by other means.
        self.others = set()

    def write(self, server, value, sources=(), expected_revision=None):
        fact = {"subject": SUBJECT, "relation": RELATION, "object": value, "sources": sources}
        request = messages.WriteRequest(
            namespace=self.namespace, operations=[{"put": {"fact": fact}}], expected_revision=expected_revision
        )
        try:
            revision = server.memory.Write(request, timeout=PATIENCE).revision
        except grpc.RpcError as error:
            (self.unknown if reason(error) in (None, "OUTCOME_UNKNOWN") else self.refused).add(value)
            raise
        self.acknowledged[value] = revision
        self._seen.append(revision)
        return revision

    def read(self, server, metadata=()):
        floor, request = self._floor(metadata), messages.ListFactsRequest(namespace=self.namespace)
        reply = server.memory.ListFacts(request, metadata=metadata, timeout=PATIENCE)
        return self._note(reply.revision, reply.facts, floor)

    def ask(self, server, metadata=()):
        floor, question = self._floor(metadata), f"What is the {RELATION} of {SUBJECT}?"
        request = messages.AskRequest(namespace=self.namespace, question=question, always_answer=True)
        reply = server.query.Ask(request, metadata=metadata, timeout=PATIENCE)
        return self._note(reply.revision, [fact for answer in reply.answers[:1] for fact in answer.facts[:1]], floor)

    def history(self, server):
        request, periods = messages.HistoryRequest(namespace=self.namespace, subject=SUBJECT, relation=RELATION), []
        while True:
            page = server.memory.History(request, timeout=PATIENCE)
            periods += page.periods
            if not page.next_page_token:
                return periods
            request.page_token = page.next_page_token

    def audit(self, servers):
        """No call may be under way."""
        periods, *others = map(self.history, servers)
        assert all(other == periods for other in others), "the servers' histories differ"
        applied = {period.began.revision: period.record.fact.object for period in periods}
        assert not [value for value, times in Counter(applied.values()).items() if times > 1], "applied twice"
        assert not {value for value, at in self.acknowledged.items() if applied.get(at) != value}, "lost or moved"
        assert not set(applied.values()) & self.refused, "applied, though refused"
        last = self.read(servers[0]).revision
        assert sorted([*applied, *self.others]) == list(range(self._first + 1, last + 1)), "a revision is no write's"
        for reading in self.readings:
            assert reading.revision >= reading.floor, f"stale: {reading}"
            assert reading.values == [value for at, value in sorted(applied.items()) if at <= reading.revision][-1:]

    def _floor(self, metadata):
        return 0 if metadata else max(self._seen)

    def _note(self, revision, facts, floor):
        reading = Reading(revision, [fact.object for fact in facts], floor)
        self.readings.append(reading)
        self._seen.append(revision)
        return reading
