"""Asks queries of a world, with graded passages. Each maker tries once, and gives None if its draw does not work."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import TypedDict, TypeVar

from synthetic import names
from synthetic.domain import Step
from synthetic.passages_text import TOPICS, Topic, on_topic, stating
from synthetic.world import Node, World
from synthetic.world_questions import ATTEMPTS, Asker

PASSAGES = 8
FEWEST_PASSAGES = 6
LOWER_CASE = 0.15
NO_QUESTION_MARK = 0.2

T = TypeVar("T")


class Ranking(TypedDict):
    query: str
    passages: list[str]
    grades: list[int]
    kind: str


class PassageAsker(Asker):
    def __init__(self, rng: Random, world: World) -> None:
        super().__init__(rng, world, verbs=())
        entities = [node for node in world.nodes.values() if not node.type.literal]
        # A passage could not tell namesakes apart, nor a name from a longer one that holds it.
        self._clear = [a for a in entities if not any(_names(b.name, a) for b in entities if b is not a)]

    def rankings(self, count: int) -> list[Ranking]:
        shares: dict[Callable[[], Ranking | None], float] = {
            partial(self._answer, hops=1): 20,
            partial(self._answer, hops=2): 5,
            partial(self._implicit, hops=1): 29,
            partial(self._implicit, hops=2): 6,
            partial(self._spoken, stored=True): 7.5,
            partial(self._spoken, stored=False): 7.5,
            self._direct_topic: 15,
            self._direct_fact: 10,
        }
        rows: dict[str, Ranking] = {}
        for make in self._rng.choices(list(shares), list(shares.values()), k=count):
            # Small, dense worlds leave few entities unlinked, so most draws fail.
            draws = (make() for _ in range(5 * ATTEMPTS))
            if row := next((row for row in draws if row and row["query"] not in rows), None):
                rows[row["query"]] = row
        return list(rows.values())

    def _answer(self, hops: int) -> Ranking | None:
        if not (drawn := self._draw(self._walk(hops, self._stored))):
            return None
        start, steps, ends = drawn
        if not 0 < len(ends) <= 2 or not all(end in self._clear for end in ends):
            return None
        # Where a question leads on the way is partly an answer.
        spared = self._reach(start, steps[:1]) + ends
        near, second = ([n for n in self._ring(start, at) if n not in spared] for at in (1, 2))
        if not (unlinked := self._unlinked(start, ends[0])):
            return None
        alike = [node for node in near + second if node.type is ends[0].type]
        others = [*self._some(unlinked, 3), *self._some(alike, 2), *self._some(near, 2), *self._some(second, 2)]
        topic = self._topic(ends[0]) if self._rng.random() < 0.5 else None
        good = {self._about(end, topic): 1 for end in ends}
        bad = [self._about(node, topic) for node in _distinct(others + unlinked)]
        return self._ranking("answer", self._nested(steps), start, good, bad)

    def _implicit(self, hops: int) -> Ranking | None:
        if not (drawn := self._draw(self._walk(hops, self._stored))):
            return None
        start, _, ends = drawn
        # A topic passes to the one owner or venue more plainly than to one member of many.
        if not ends or self._rng.random() > len(ends) ** -2:
            return None
        end, siblings = self._rng.choice(ends), self._siblings(start)
        unlinked = self._unlinked(start, end)
        if end not in self._ring(start, hops) or end in siblings or len(unlinked) < 2:
            return None
        topic = self._rng.choice([topic for topic in TOPICS if topic.passes(start.type, end.type)])
        siblings = [node for node in siblings if hops == 1 and topic.fits(node.type)]
        bad = [self._about(node, topic) for node in self._some(unlinked, 4) + self._some(siblings, 2)]
        bad += [self._about(node, self._topic(node, unlike=topic)) for node in [end, start, *self._some(unlinked, 2)]]
        # Cut at random, so that no kind of distractor is always there to give the answer away.
        bad[2:] = self._some(bad[2:], PASSAGES)
        return self._ranking("implicit", self._rng.choice(topic.queries), start, {self._about(end, topic): 1}, bad)

    def _spoken(self, stored: bool) -> Ranking | None:
        if not (drawn := self._draw(self._walk(2, self._steps))):
            return None
        start, steps, ends = drawn
        middles, last = self._reach(start, steps[:1]), steps[1]
        if len(middles) != 1 or middles[0] not in self._clear or bool(ends) != stored:
            return None
        if not (end := self._target(last, middles[0], [start])):
            return None
        bad = self._statements(last, [start, *middles, end, *ends])
        if len(bad) < 3:
            return None
        bad = bad[:5] + [self._about(node) for node in self._some([start, *middles], 2)]
        good = {stating(self._rng, last, middles[0], end): 1}
        return self._ranking("spoken" if stored else "spoken absent", self._nested(steps), start, good, bad)

    def _direct_topic(self) -> Ranking | None:
        start = self._rng.choice(self._clear)
        topic, near = self._topic(start), self._ring(start, 1)
        if not (rivals := [node for node in near if topic.fits(node.type)]):
            return None
        bad = [self._about(node, topic) for node in self._some(rivals, 3) + self._some(self._unlinked(start, start), 2)]
        linked = [start, *self._some(near + self._ring(start, 2), PASSAGES)]
        bad += [self._about(node, self._topic(node, unlike=topic)) for node in linked]
        return self._ranking("direct", self._rng.choice(topic.queries), start, {self._about(start, topic): 1}, bad)

    def _direct_fact(self) -> Ranking | None:
        if not (drawn := self._draw(self._walk(1, self._steps))):
            return None
        start, [step], ends = drawn
        if not (end := self._target(step, start, [])):
            return None
        good = {stating(self._rng, step, start, end): 1}
        if ends and end in self._clear and self._rng.random() < 0.4:
            # What the kind "answer" finds relevant stays so, but below the passage that says it outright.
            good = dict.fromkeys(good, 2) | {self._about(end): 1}
        spared = [start, end, *ends]
        near = [node for node in self._ring(start, 1) if node not in spared]
        linked = self._some(near, 3) + self._some([node for node in self._ring(start, 2) if node not in spared], 3)
        bad = self._statements(step, spared)[:3] + [self._about(node) for node in [start, *linked]]
        return self._ranking("direct", self._nested([step]), start, good, bad)

    def _ranking(
        self, kind: str, pattern: str | None, start: Node, good: dict[str, int], bad: list[str]
    ) -> Ranking | None:
        graded = list((good | dict.fromkeys(bad, 0)).items())[:PASSAGES]
        if not pattern or len(graded) < FEWEST_PASSAGES or not good.keys().isdisjoint(bad):
            return None
        if kind != "direct" and any(_names(passage, start) for passage in good):
            return None
        query = self._mentions.write(pattern, start)
        query = query.lower() if self._rng.random() < LOWER_CASE else query
        query = query.rstrip("?") if self._rng.random() < NO_QUESTION_MARK else query
        self._rng.shuffle(graded)
        return Ranking(query=query, passages=[p for p, _ in graded], grades=[g for _, g in graded], kind=kind)

    def _draw(self, steps: list[Step]) -> tuple[Node, list[Step], list[Node]] | None:
        """A start for the steps, and where they lead from it."""
        if not steps or (start := self._start(steps[0])) not in self._clear:
            return None
        ends = self._reach(start, steps)
        return None if start in ends else (start, steps, ends)

    def _target(self, step: Step, source: Node, spared: Sequence[Node]) -> Node | None:
        """Where the step leads; if the memory does not say, an invented end that contradicts nothing in it."""
        options = self._reach(source, [step])
        if not options:
            options = self._world.members(step.target)
            if not step.relation.many and (step.relation.symmetric or not step.forward):
                options = [node for node in options if not self._reach(node, [Step(step.relation, True)])]
        options = [n for n in options if n is not source and n not in spared and (n.type.literal or n in self._clear)]
        return self._rng.choice(options) if options else None

    def _statements(self, step: Step, spared: Sequence[Node]) -> list[str]:
        """The step in words, between other entities."""
        sources = self._some([n for n in self._clear if n.type is step.source and n not in spared], PASSAGES)
        return [stating(self._rng, step, n, end) for n in sources if (end := self._target(step, n, spared))]

    def _about(self, node: Node, topic: Topic | None = None) -> str:
        return on_topic(self._rng, topic if topic and topic.fits(node.type) else self._topic(node), node)

    def _topic(self, node: Node, unlike: Topic | None = None) -> Topic:
        return self._rng.choice([t for t in TOPICS if t.fits(node.type) and not (unlike and t.group == unlike.group)])

    def _reach(self, start: Node, steps: Sequence[Step]) -> list[Node]:
        return [self._world.nodes[id_] for id_ in self._world.reach(start, steps)]

    def _within(self, start: Node, hops: int) -> set[str]:
        graph, ids = self._world.graph, {start.id}
        for _ in range(hops):
            ids |= {end for id_ in ids for hop in graph.hops(id_) for end in graph.follow(id_, [hop])}
        return ids

    def _ring(self, start: Node, hops: int) -> list[Node]:
        """The entities whose shortest path from the start has that many hops."""
        ids = self._within(start, hops) - self._within(start, hops - 1)
        return [node for node in self._clear if node.id in ids]

    def _unlinked(self, start: Node, like: Node) -> list[Node]:
        linked = self._within(start, 2)
        return [node for node in self._clear if node.type is like.type and node.id not in linked]

    def _siblings(self, start: Node) -> list[Node]:
        steps = [step for step in self._stored if step.source is start.type]
        ids = {id_ for s in steps for id_ in self._world.reach(start, [s, Step(s.relation, not s.forward)])}
        return [node for node in self._ring(start, 2) if node.id in ids]

    def _some(self, items: Sequence[T], count: int) -> list[T]:
        return self._rng.sample(items, min(count, len(items)))


def _names(text: str, node: Node) -> bool:
    return f" {' '.join(names.words(node.name))} " in f" {' '.join(names.words(text))} "


def _distinct(nodes: Iterable[Node]) -> list[Node]:
    return list({node.id: node for node in nodes}.values())
