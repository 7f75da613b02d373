"""Draws a world: one user's memory of a domain, with its own names, gaps and facts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

from synthetic import names
from synthetic.domain import Domain, Relation, Step, Type
from synthetic.graph import Graph, backwards
from synthetic.rows import Route
from synthetic.words import WORDS

DROPPED = 0.15
REVERSED = 0.25
COVERAGE = 0.8
ODD_SPELLING = 0.15
DESCRIBED_WORLDS = 0.4
NAMESAKES = 4

_CONVENTIONS: list[Callable[[list[str]], str]] = [
    "_".join,
    " ".join,
    "-".join,
    lambda words: words[0] + "".join(map(str.capitalize, words[1:])),
    lambda words: "_".join(words).upper(),
    lambda words: " ".join(map(str.capitalize, words)),
]
_CONVENTION_WEIGHTS = [30, 25, 8, 17, 10, 10]


@dataclass(frozen=True)
class Node:
    """An entity, or a literal value, whose id is its text."""

    id: str
    name: str
    type: Type
    traits: Sequence[str] = ()
    described: bool = False


class World:
    def __init__(self, rng: Random, domain: Domain) -> None:
        self.domain = domain
        self.graph = Graph()
        self._facts: list[dict[str, str]] = []
        self._relations: list[dict[str, object]] = []
        self._forward_hop: dict[Relation, str] = {}
        self._wording: dict[Relation, tuple[str, bool]] = {}

        nodes = _draw_nodes(rng, domain)
        usual = rng.choices(_CONVENTIONS, _CONVENTION_WEIGHTS)[0]
        for relation, name, reverse in _name_relations(rng, domain):
            self._wording[relation] = name, reverse
            spell = rng.choice(_CONVENTIONS) if rng.random() < ODD_SPELLING else usual
            self._store(relation, spell(name.split()), reverse, _draw_pairs(rng, relation, nodes))
        self.nodes = {node.id: node for node in nodes if node.id in self.graph}

    def members(self, type_: Type) -> list[Node]:
        return [node for node in self.nodes.values() if node.type is type_]

    def has(self, step: Step) -> bool:
        return step.relation in self._forward_hop

    def wording(self, step: Step) -> tuple[str, bool]:
        """The stored relation's name, and whether the step leads to its object."""
        name, reverse = self._wording[step.relation]
        return name, step.forward != reverse

    def namesakes(self, node: Node) -> list[Node]:
        return [other for other in self.nodes.values() if other.name == node.name and other.id != node.id]

    def routes(self, start: Node, steps: Sequence[Step]) -> list[Route]:
        """Every way in which the steps may be stored, whether or not it leads anywhere."""
        paths = product(*map(self._hops, steps))
        return [Route(subject=start.id, path=list(path)) for path in paths]

    def reach(self, start: Node, steps: Sequence[Step]) -> list[str]:
        routes = self.routes(start, steps)
        return sorted({end for r in routes for end in self.graph.follow(start.id, r["path"])})

    def records(self) -> Iterator[object]:
        for node in self.nodes.values():
            if not node.type.literal:
                entity = {"id": node.id, "name": node.name}
                if node.described:
                    entity["description"] = f"{', '.join(node.traits)} {node.type.nouns[0]}".strip()
                yield {"entity": entity}
        yield from ({"relation": relation} for relation in self._relations)
        yield from ({"fact": fact} for fact in self._facts)

    def _hops(self, step: Step) -> list[str]:
        if not self.has(step):
            return []
        hop = self._forward_hop[step.relation]
        if step.relation.symmetric:
            return [hop, backwards(hop)]
        return [hop if step.forward else backwards(hop)]

    def _store(
        self,
        relation: Relation,
        name: str,
        reverse: bool,
        pairs: list[tuple[Node, Node]],
    ) -> None:
        id_ = f"r{len(self._relations)}"
        self._forward_hop[relation] = backwards(id_) if reverse else id_
        record: dict[str, object] = {"id": id_, "name": name}
        if relation.object.literal:
            record["literal"] = True
        self._relations.append(record)
        for pair in pairs:
            subject, object_ = reversed(pair) if reverse else pair
            self._facts.append({"subject": subject.id, "relation": id_, "object": object_.id})
            self.graph.add(subject.id, id_, object_.id)


def _draw_nodes(rng: Random, domain: Domain) -> list[Node]:
    described = rng.random() < DESCRIBED_WORLDS
    trait_count = rng.choice([0, 1, 2, 2]) * described
    nodes: dict[str, Node] = {}

    def entity(name: str, type_: Type) -> Node:
        traits = WORDS["person_traits" if type_.person else "thing_traits"]
        return Node(f"ent{len(nodes)}", name, type_, rng.sample(traits, trait_count), described)

    for type_ in domain.types:
        for name in _draw_names(rng, type_):
            nodes.setdefault(names.squashed(name), Node(name, name, type_) if type_.literal else entity(name, type_))
    for original in rng.sample([node for node in nodes.values() if node.described], NAMESAKES * described):
        kinds = [type_ for type_ in domain.types if not type_.literal and type_.person == original.type.person]
        twin = entity(original.name, rng.choice([original.type, rng.choice(kinds)]))
        if twin.type is not original.type or set(twin.traits).isdisjoint(original.traits) and twin.traits:
            nodes[twin.id] = twin
    return list(nodes.values())


def _draw_names(rng: Random, type_: Type) -> list[str]:
    if type_.person:
        return [names.person(rng) for _ in range(rng.randint(7, 12))]
    if type_.literal:
        return list(type_.names)
    # One name is kept out, to be asked about in vain; codes get look-alikes, as in real data.
    kept = rng.sample(type_.names, len(type_.names) - 1)
    return kept + [names.with_other_digit(rng, name) for name in rng.sample(kept, len(kept) // 3)]


def _name_relations(rng: Random, domain: Domain) -> Iterator[tuple[Relation, str, bool]]:
    """The relations that the world keeps, each with its name and whether that is reversed."""
    count = round(len(domain.relations) * (1 - DROPPED) + rng.uniform(-0.5, 0.5))
    taken: set[str] = set()
    for relation in rng.sample(domain.relations, count):
        can_reverse = bool(relation.reversed_names) and not relation.object.literal
        reverse = can_reverse and rng.random() < REVERSED
        options = relation.reversed_names if reverse else relation.names
        # The memory would merge two relations of one name.
        if free := [name for name in options if names.squashed(name) not in taken]:
            name = rng.choice(free)
            taken.add(names.squashed(name))
            yield relation, name, reverse


def _draw_pairs(rng: Random, relation: Relation, nodes: list[Node]) -> list[tuple[Node, Node]]:
    subjects = [node for node in nodes if node.type is relation.subject]
    objects = [node for node in nodes if node.type is relation.object]
    rng.shuffle(subjects)
    if relation.symmetric and not relation.many:
        couples = zip(subjects[::2], subjects[1::2], strict=False)
        return [couple for couple in couples if rng.random() < COVERAGE]
    pairs: list[tuple[Node, Node]] = []
    for at, subject in enumerate(subjects):
        if relation.subject is relation.object:
            # Pointing only a little way ahead gives long chains and no cycles.
            objects = subjects[at + 1 : at + (4 if relation.many else 3)]
        if rng.random() < COVERAGE:
            count = min(rng.choice([1, 2, 2, 3]) if relation.many else 1, len(objects))
            pairs += [(subject, object_) for object_ in rng.sample(objects, count)]
    return pairs
