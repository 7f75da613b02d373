"""The work that a kill interrupts, each kind in a namespace of its own.

Texts come from small pools. A call embeds each text once, so the time goes into the store and not into the encoder.
"""

from functools import cache
from itertools import count

from .contents import decoded, document, entity, fact, relation, word
from .ledger import Ledger

RELATIONS = ["employer", "home town", "mentor"]
NAMES = ["Ines Okafor", "Tarn", "Velmora", "Ostrava Mills", "Tomas Lindqvist", "Kestrel Bay", "Mira Sato", "Halden"]


@cache
def _ends(record):
    """The entities that a record is about, if it is a fact."""
    fact = decoded(record).fact
    return {fact.subject, fact.object} - {""}


class Activity:
    """`prepare` does what is not to be killed, and `begin` starts the call that is."""

    def __init__(self, server, rng):
        self.rng, self.ledger, self._numbers = rng, Ledger(server, self.name), count()
        self.people = self.new_entities(64)
        self.base = frozenset([*map(relation, RELATIONS), *self.people.values()])

    def prepare(self):
        if not self.ledger.state.records:
            self.ledger.load(self.base)
            assert self.ledger.finish()

    def new_entities(self, count):
        ids = [f"e{next(self._numbers)}" for _ in range(count)]
        return {id: entity(id, self.rng.choice(NAMES)) for id in ids}

    def facts(self, count, ids, sources=()):
        ids, choice = list(ids), self.rng.choice
        return {fact(choice(ids), choice(RELATIONS), choice(ids), sources) for _ in range(count)}

    def documents(self, count):
        return {document(f"d{next(self._numbers)}", self.rng.choice(NAMES)) for _ in range(count)}

    def drop(self):
        self.ledger.drop()
        assert self.ledger.finish()


class Writes(Activity):
    name = "writes"

    def begin(self):
        held = self.ledger.state.records - self.base
        removed = set(self.rng.sample(sorted(held), len(held) // 10))
        # The writer drafts a few puts itself, so both sizes are needed.
        if self.rng.random() < 0.5:
            self.ledger.write(self.facts(4, self.people), set())
        else:
            self.ledger.write(self.facts(40, self.people) - removed, removed)


class Bystander(Writes):
    """Writes beside all the others, so that it shares their flushes and waits for their rewrites."""

    name = "bystander"


class Imports(Activity):
    name = "imports"

    def prepare(self):
        if len(self.ledger.state.records) > 5000:
            self.drop()
        super().prepare()

    def begin(self):
        # The store keeps a commit of this size in several parts.
        entities = self.new_entities(200)
        self.ledger.load({*entities.values(), *self.facts(1200, entities), *self.documents(10)})


class Syncs(Activity):
    name = "syncs"

    def prepare(self):
        pass

    def begin(self):
        kept = {record for record in sorted(self.ledger.state.records) if self.rng.random() < 0.5}
        fresh = self.facts(600, self.people, ["feed"]) | self.documents(10)
        self.ledger.load(self.base | kept | fresh, sync_source="feed")


class Swaps(Activity):
    name = "swaps"

    def begin(self):
        entities = self.people | self.new_entities(100)
        records = {*self.base, *entities.values(), *self.facts(1000, entities), *self.documents(10)}
        self.ledger.load(records, replace_all=True)


class Compactions(Writes):
    name = "compactions"

    def prepare(self):
        super().prepare()
        super().begin()
        assert self.ledger.finish()

    def begin(self):
        self.ledger.compact()


class Purges(Activity):
    name = "purges"

    def prepare(self):
        super().prepare()
        self._doomed = self.new_entities(1)
        self.ledger.load({*self._doomed.values(), *self.facts(20, [*self._doomed, *list(self.people)[:8]])})
        assert self.ledger.finish()

    def begin(self):
        [(id, record)] = self._doomed.items()
        self.ledger.purge(id, {record, *(held for held in self.ledger.state.records if id in _ends(held))})


class Indexing(Activity):
    """Each import fills a segment of an index. The segments of `imports_per_merge` imports are merged."""

    def __init__(self, server, rng):
        super().__init__(server, rng)
        self._imports = 0

    @property
    def merges(self):
        return self._imports == self.imports_per_merge

    def prepare(self):
        if self.merges:
            self.drop()
            self._imports = 0

    def begin(self):
        self._imports += 1
        self.ledger.load(self.segment())

    def files(self):
        folder = self.ledger.server.data / self.folder
        return set(folder.iterdir()) if folder.exists() else set()


class Graphs(Indexing):
    name, folder, imports_per_merge = "graph", "graphs", 4

    def segment(self):
        names = [word(self.rng, 2).title() for _ in range(256)] + NAMES
        ids = [f"e{next(self._numbers)}" for _ in range(4096)]
        entities = [entity(id, self.rng.choice(names)) for id in ids]
        return {*map(relation, RELATIONS), *entities, *self.facts(1000, ids)}


class Keywords(Indexing):
    name, folder, imports_per_merge = "keyword", "keywords", 8

    def segment(self):
        # The encoder reads only the opening, which they share.
        opening, words = "Minutes " + "x" * 512, [word(self.rng) for _ in range(500)]
        texts = [" ".join([opening, *self.rng.choices(words, k=40)]) for _ in range(512)]
        return {document(f"d{next(self._numbers)}", text) for text in texts}
