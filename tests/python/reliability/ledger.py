"""What a namespace must hold after a crash: what was acknowledged, and all or nothing of the call under way."""

from dataclasses import dataclass, replace

import grpc
from harness import PATIENCE, messages

from .contents import decoded, export, import_messages


@dataclass(frozen=True)
class State:
    revision: int = 0
    records: frozenset = frozenset()
    # The oldest revision that can be read.
    oldest: int = 0

    def __repr__(self):
        return f"revision {self.revision}, with {len(self.records)} records and history from {self.oldest}"


class Ledger:
    """Each method that begins a call says what the call will lead to. One call is under way at a time."""

    def __init__(self, server, namespace):
        self.server, self.namespace = server, namespace
        self.state, self.acknowledged = State(), 0
        self._call = self._intended = None

    def write(self, added, removed_facts):
        operations = [{"put": decoded(record)} for record in added]
        for fact in (decoded(record).fact for record in removed_facts):
            operations += [
                {"delete_facts": {"subject": fact.subject, "relation": fact.relation, "object": fact.object}}
            ]
        request = messages.WriteRequest(namespace=self.namespace, operations=operations)
        self._begin("Write", request, self._next(self.state.records - removed_facts | added))

    def load(self, records, **options):
        kept = frozenset() if options.get("replace_all") or options.get("sync_source") else self.state.records
        self._begin("Import", import_messages(self.namespace, sorted(records), **options), self._next(kept | records))

    def purge(self, entity, records):
        request = messages.PurgeRequest(namespace=self.namespace, entity=entity)
        self._begin("Purge", request, self._next(self.state.records - records))

    def compact(self):
        request = messages.CompactRequest(namespace=self.namespace, before_revision=self.state.revision)
        self._begin("Compact", request, replace(self.state, oldest=self.state.revision))

    def drop(self):
        revision = self.state.revision + 1
        request = messages.DropNamespaceRequest(namespace=self.namespace)
        self._begin("DropNamespace", request, State(revision, oldest=revision))

    def finish(self):
        """Waits for the call. Returns whether it was acknowledged before the server died."""
        try:
            reply = self._call.result()
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            return False
        assert reply.revision == self._intended.revision
        self.state, self._intended = self._intended, None
        self.acknowledged += 1
        return True

    def audit(self):
        """Checks the restarted server. Returns whether it holds a call that it never acknowledged."""
        revision, records = export(self.server, self.namespace)
        listed = self.server.memory.ListNamespaces(messages.ListNamespacesRequest(), timeout=PATIENCE).namespaces
        oldest = next((entry.oldest_revision for entry in listed if entry.name == self.namespace), revision)
        found = State(revision, frozenset(records), oldest)
        assert len(found.records) == len(records), f"{self.namespace} holds a record twice"
        assert found in (self.state, self._intended), f"{self.namespace} lost a call, or holds a part of one"
        is_ahead = found != self.state
        self.state, self._intended = found, None
        return is_ahead

    def _next(self, records):
        return replace(self.state, revision=self.state.revision + (records != self.state.records), records=records)

    def _begin(self, method, request, intended):
        self._intended = intended
        self._call = getattr(self.server.memory, method).future(request, timeout=PATIENCE)
