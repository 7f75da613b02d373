"""Clients that write, read and watch at once all see one order of the writes."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

import grpc
from harness import PATIENCE, Client, messages

from .calls import assert_no_panic
from .contents import word
from .history import Conflict, History, Notice, Read, Written
from .sizes import report, size

CLIENTS = 32
COUNTRIES = ["Velmora", "Ostrava", "Kestria", "Dunmark", "Brelland", "Sarovia"]
CITIES = ["Tarn", "Halden", "Mirefield", "Quillon", "Port Ansel"]


def as_tuples(facts):
    return frozenset((fact.subject, fact.object, frozenset(fact.sources)) for fact in facts)


def facts_among(records):
    return as_tuples(record.fact for record in records if record.HasField("fact"))


class Recorder(Client):
    """A client that adds all that it sees to the history."""

    def __init__(self, address, namespace, history, seed):
        super().__init__(address)
        self.namespace, self.history, self.rng = namespace, history, random.Random(seed)
        self.seen = history.first_revision

    def act(self, times):
        actions = {self.put: 4, self.put_if_unchanged: 3, self.list_facts: 4, self.ask: 2, self.watch: 1}
        with self.channel:
            for action in self.rng.choices(list(actions), actions.values(), k=times):
                action()

    def put(self, expected=None, countries=2):
        # A new name sends the write back to be embedded, while others overtake it.
        cities = [word(self.rng).title()] if self.rng.random() < 0.1 else CITIES
        objects = {country: self.rng.choice(cities) for country in self.rng.sample(COUNTRIES, countries)}
        source = word(self.rng, 8)
        facts = [{"subject": s, "relation": "capital", "object": o, "sources": [source]} for s, o in objects.items()]
        operations = [{"put": {"fact": fact}} for fact in facts]
        # A write with any other operation is drafted by its caller, and again if it loses a race.
        operations += [{"put": {"entity": {"id": CITIES[0]}}}] * self.rng.randrange(2)
        request = messages.WriteRequest(namespace=self.namespace, operations=operations, expected_revision=expected)
        began = monotonic()
        try:
            revision = self.memory.Write(request, timeout=PATIENCE).revision
        except grpc.RpcError as error:
            if expected is None or error.code() != grpc.StatusCode.ABORTED:
                raise
            self._record(Conflict, began, expected)
        else:
            self._record(Written, began, revision, objects, source, expected)

    def put_if_unchanged(self):
        self.list_facts()
        self.put(expected=self.seen)

    def list_facts(self):
        """In two pages, so that writes come between them."""
        request, began = messages.ListFactsRequest(namespace=self.namespace, page_size=len(COUNTRIES) - 2), monotonic()
        first = self.memory.ListFacts(request, timeout=PATIENCE)
        request.page_token = first.next_page_token
        second = self.memory.ListFacts(request, timeout=PATIENCE)
        self._record(Read, began, first.revision, as_tuples([*first.facts, *second.facts]))

    def ask(self):
        country, began = self.rng.choice(COUNTRIES), monotonic()
        request = messages.AskRequest(namespace=self.namespace, question=f"What is the capital of {country}?")
        reply = self.query.Ask(request, timeout=PATIENCE)
        facts = as_tuples(fact for answer in reply.answers for fact in answer.facts)
        self._record(Read, began, reply.revision, facts, country)

    def watch(self):
        """From what it last saw, through the past and into the present, up to a write of its own."""
        previous, began = self.seen, monotonic()
        request = messages.WatchRequest(namespace=self.namespace, after_revision=previous)
        stream = self.memory.Watch(request, timeout=PATIENCE)
        self.put()
        while previous < self.seen:
            notice = next(stream)
            self._record(Notice, began, notice.revision, previous, *map(facts_among, [notice.removed, notice.added]))
            previous = notice.revision
        stream.cancel()

    def _record(self, kind, began, revision, *details):
        self.history.events.append(kind(began, monotonic(), revision, *details))
        self.seen = max(self.seen, revision)


def test_concurrent_clients_agree_with_the_model(server, namespace, rng):
    operations = [{"put": {"entity": {"id": city}}} for city in CITIES]
    first = server.write(namespace, {"put": {"relation": {"id": "capital", "single_valued": True}}}, *operations)
    history = History(first.revision)
    clients = [Recorder(server.address, namespace, history, rng.random()) for _ in range(CLIENTS)]
    clients[0].put(countries=len(COUNTRIES))
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda client: client.act(size(quick=40, long=1000)), clients))

    history.check()
    assert_no_panic(server.log)
    counts = Counter(type(event).__name__ for event in history.events)
    counts["Written, with expected_revision"] = sum(bool(getattr(event, "expected", 0)) for event in history.events)
    report(f"Events of {CLIENTS} clients", counts)
    assert counts["Conflict"], "the clients must have raced"
