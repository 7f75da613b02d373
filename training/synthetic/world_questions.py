"""Asks questions of a world. Each maker tries once, and gives None if its draw does not work."""

from collections.abc import Callable, Container, Sequence
from functools import partial
from random import Random

from synthetic import names, narrowing, own_words
from synthetic.domain import Step
from synthetic.mentions import Mentions
from synthetic.phrasing import SLOT, capitalised, negated, nest
from synthetic.rows import Row
from synthetic.words import WORDS
from synthetic.world import Node, World

UNANSWERABLE = "unanswerable"
ATTEMPTS = 60
MOST_CHAIN_ANSWERS = 6


class Asker:
    def __init__(self, rng: Random, world: World, verbs: Container[str]) -> None:
        self._rng = rng
        self._verbs = verbs
        self._world = world
        self._mentions = Mentions(rng, world)
        self._steps = [s for s in world.domain.steps() if s.questions and world.members(s.source)]
        self._stored = [step for step in self._steps if world.has(step)]

    def ask(self, count: int) -> list[Row]:
        """Distinct questions: `count` of them, unless the world is too small."""
        shares: dict[Callable[[], Row | None], float] = {
            partial(self._one_hop, forward=True): 30,
            partial(self._one_hop, forward=False): 17,
            self._in_own_words: 14,
            partial(self._chain, hops=2): 13,
            partial(self._chain, hops=3): 3.5,
            partial(self._chain, hops=4): 1.5,
            self._mask: 5,
            self._described: 5,
            self._off_topic: 6.5,
            self._dropped_relation: 4,
            self._lacking_fact: 4,
            self._opposite_direction: 3,
            self._unmet_condition: 1.5,
            self._negated: 1,
            self._broken_chain: 3.5,
            self._stranger: 4.3,
            self._small_talk: 0.7,
        }
        rows: dict[str, Row] = {}
        for make in self._rng.choices(list(shares), list(shares.values()), k=2 * count):
            if len(rows) == count:
                break
            # Retrying the same maker keeps the shares, though some kinds fail more than others.
            for _ in range(ATTEMPTS):
                if (row := make()) and row["question"] not in rows:
                    rows[row["question"]] = row
                    break
        return list(rows.values())

    def _one_hop(self, forward: bool) -> Row | None:
        step = self._rng.choice([step for step in self._stored if step.forward == forward])
        kind = "forward" if forward else "inverse"
        return self._answered(kind, self._rng.choice(step.questions), self._start(step), [step])

    def _in_own_words(self) -> Row | None:
        # Direction is hardest where both ends have one type.
        step = self._rng.choices(self._stored, [5 if s.source is s.target else 1 for s in self._stored])[0]
        noun = self._rng.choice(step.target.nouns)
        patterns = own_words.patterns(*self._world.wording(step), noun, step.target.person, self._verbs)
        if not patterns:
            return None
        pattern, start = self._rng.choice(patterns), self._start(step)
        pattern = self._rng.choice([pattern, capitalised(pattern)])
        row = self._answered("own words", pattern, start, [step])
        return row or (self._unanswered(pattern, start) if self._rng.random() < 0.3 else None)

    def _mask(self) -> Row | None:
        step = self._rng.choice(self._stored)
        return self._answered("mask", self._rng.choice(step.masked), self._start(step), [step])

    def _chain(self, hops: int) -> Row | None:
        steps = self._walk(hops, self._stored)
        if not steps or not (pattern := self._nested(steps)):
            return None
        start = self._start(steps[0])
        if any(start.id in self._world.reach(start, steps[: n + 1]) for n in range(hops)):
            return None
        row = self._answered("multihop", pattern, start, steps)
        return row if row and len(row["answers"]) <= MOST_CHAIN_ANSWERS else None

    def _described(self) -> Row | None:
        step = self._rng.choice(self._stored)
        start = self._start(step)
        members = [self._world.nodes[id_] for id_ in self._world.reach(start, [step])]
        if len(members) < 2 or step.target.literal:
            return None
        narrowed = narrowing.by_trait(self._rng, step, members) if self._rng.random() < 0.55 else None
        narrowed = narrowed or narrowing.by_fact(self._rng, self._world, step, members, self._rng.choice(members))
        if not narrowed or len(narrowed[1]) == len(members):
            return None
        pattern, fitting = narrowed
        return self._answered("described", pattern, start, [step], [node.id for node in fitting])

    def _off_topic(self) -> Row | None:
        """One of the domain's unanswerable patterns, about a name or, at times, a phrase."""
        step = self._rng.choice(self._stored)
        start, type_, phrase = self._start(step), step.source, SLOT
        if step.phrases and self._rng.random() < 0.15:
            type_, phrase = step.target, self._rng.choice(step.phrases)
        pattern = nest(self._rng, type_.unanswerable, phrase, type_.nouns)
        return self._unanswered(pattern, start) if pattern else None

    def _dropped_relation(self) -> Row | None:
        steps = self._walk(2 if self._rng.random() < 0.2 else 1, self._steps)
        if not steps or all(map(self._world.has, steps)) or not (pattern := self._nested(steps)):
            return None
        return self._unanswered(pattern, self._start(steps[0]))

    def _lacking_fact(self) -> Row | None:
        step = self._rng.choice(self._stored)
        start = self._start(step)
        if self._world.reach(start, [step]):
            return None
        return self._unanswered(self._question_or_mask(step), start)

    def _opposite_direction(self) -> Row | None:
        step = self._rng.choice(self._stored)
        start, back = self._start(step), Step(step.relation, not step.forward)
        if self._world.reach(start, [step]) or not self._world.reach(start, [back]):
            return None
        return self._unanswered(self._question_or_mask(step), start)

    def _unmet_condition(self) -> Row | None:
        step = self._rng.choice(self._stored)
        start = self._start(step)
        members = [self._world.nodes[id_] for id_ in self._world.reach(start, [step])]
        if not members or step.target.literal:
            return None
        narrowed = narrowing.by_fact(
            self._rng, self._world, step, members, self._rng.choice(self._world.members(step.target))
        )
        return self._unanswered(narrowed[0], start) if narrowed and not narrowed[1] else None

    def _negated(self) -> Row | None:
        """The memory cannot list what is not so, and must not list what is."""
        step = self._rng.choice(self._stored)
        question = self._rng.choice(step.questions)
        pattern = negated(self._rng, question)
        return self._unanswered(pattern, self._start(step)) if pattern != question else None

    def _broken_chain(self) -> Row | None:
        steps = self._walk(self._rng.choice([2, 2, 2, 3]), self._stored)
        if not steps or not (pattern := self._nested(steps)):
            return None
        start = self._start(steps[0])
        if self._world.reach(start, steps) or not self._world.reach(start, steps[:1]):
            return None
        row = self._unanswered(pattern, start)
        row["routes"] = [
            route for route in self._world.routes(start, steps) if self._world.graph.follow(start.id, route["path"][:1])
        ]
        return row

    def _stranger(self) -> Row | None:
        step = self._rng.choice(self._stored)
        known = self._start(step).name
        if step.source.person:
            options = [
                names.person(self._rng),
                names.with_other_surname(self._rng, known),
            ]
        else:
            options = [
                self._rng.choice(step.source.names),
                names.with_other_digit(self._rng, known),
            ]
        name = self._rng.choice(options)
        if not self._mentions.directory.is_unknown(name):
            return None
        steps = [step]
        if self._rng.random() < 0.15:
            steps += self._walk(1, self._stored, after=step)
        pattern = self._nested(steps)
        return self._unanswered(pattern, Node("", name, step.source)) if pattern else None

    def _small_talk(self) -> Row:
        question = self._mentions.chatty(self._rng.choice(WORDS["small_talk"]))
        return Row(question=question, answers=[], routes=[], kind=UNANSWERABLE)

    def _start(self, step: Step) -> Node:
        members = self._world.members(step.source)
        return self._rng.choices(members, [3 if self._world.namesakes(node) else 1 for node in members])[0]

    def _question_or_mask(self, step: Step) -> str:
        # Were every [MASK] answerable, the model would learn just that.
        return self._rng.choice(step.masked if self._rng.random() < 0.15 else step.questions)

    def _walk(self, hops: int, among: list[Step], after: Step | None = None) -> list[Step]:
        """Steps that can follow one another; none if the walk gets stuck."""
        steps: list[Step] = []
        for _ in range(hops):
            options = [step for step in among if not after or _can_follow(after, step)]
            if not options:
                return []
            after = self._rng.choice(options)
            steps.append(after)
        return steps

    def _nested(self, steps: Sequence[Step]) -> str | None:
        text: str | None = SLOT
        for number, step in enumerate(steps, 1):
            patterns = step.questions if number == len(steps) else step.phrases
            text = text and nest(self._rng, patterns, text, step.source.nouns)
        return text

    def _answered(
        self,
        kind: str,
        pattern: str,
        start: Node,
        steps: list[Step],
        only: Sequence[str] = (),
    ) -> Row | None:
        answers = list(only) or self._world.reach(start, steps)
        if not answers:
            return None
        routes = [
            route
            for route in self._world.routes(start, steps)
            if set(answers).intersection(self._world.graph.follow(start.id, route["path"]))
        ]
        question = self._mentions.write(pattern, start)
        return Row(question=question, answers=answers, routes=routes, kind=kind)

    def _unanswered(self, pattern: str, start: Node) -> Row:
        question = self._mentions.write(pattern, start)
        return Row(question=question, answers=[], routes=[], kind=UNANSWERABLE)


def _can_follow(last: Step, step: Step) -> bool:
    return step.source is last.target and not last.target.literal and not step.undoes(last)
