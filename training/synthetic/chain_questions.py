"""Words questions about the paths of an encyclopedic memory."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random

from synthetic.encyclopedia import Memory, Property
from synthetic.graph import backwards
from synthetic.paths import MOST_ANSWERS, ChainSampler
from synthetic.phrasing import MASK, SLOT, capitalised, fill, nest
from synthetic.rows import Route, Row, read_jsonl
from synthetic.unspoken import unspoken_hops
from synthetic.words import WORDS

HOP_SHARES = {1: 15, 2: 30, 3: 27, 4: 28}
LOOSE = 0.25
LOWER_CASE = 0.1
# These templates ask for something else than their relation holds: a language for "capital",
# the students for "student of", and a work for "after a work by".
WRONG_TEMPLATES = {"P36", "P1066", "P1877"}


class ChainAsker:
    def __init__(self, rng: Random, memory: Memory, properties: list[Property]) -> None:
        self._rng = rng
        self._memory = memory
        self._sampler = ChainSampler(rng, memory, properties)

    def questions(self, count: int, unspoken: float) -> Iterator[Row]:
        """`unspoken` is the chance that a long chain leaves a hop unsaid, where one can be."""
        for hops in self._rng.choices(list(HOP_SHARES), list(HOP_SHARES.values()), k=count):
            chain = self._sampler.sample(hops)
            spoken = list(chain.properties)
            if unspoken and hops > 2 and self._rng.random() < unspoken and (ats := unspoken_hops(self._memory, chain)):
                del spoken[self._rng.choice(ats)]
            *inner, last = spoken
            if not inner:
                pattern = self._rng.choice([*last.questions, *last.loose])
            elif self._rng.random() < LOOSE:
                pattern = self._loose(spoken)
            else:
                pattern = self._wrap(last.questions, self._phrase(inner))
            yield self._row("multihop" if inner else "forward", pattern, chain.start, chain.path)

    def masks(self, count: int) -> Iterator[Row]:
        for hops in self._rng.choices([1, 2], [4, 1], k=count):
            chain = self._sampler.sample(hops)
            phrase, graph = self._phrase(chain.properties), self._memory.graph
            end = self._rng.choice(graph.follow(chain.start, chain.path))
            back = [backwards(hop) for hop in reversed(chain.path)]
            askable = self._memory.has_unique_name(end) and len(graph.follow(end, back)) <= MOST_ANSWERS
            if askable and self._rng.random() < 0.5:
                yield self._row("mask", self._equate(fill(phrase, MASK), SLOT), end, back)
            else:
                yield self._row("mask", self._equate(phrase, MASK), chain.start, chain.path)

    def from_templates(self, path: Path, count: int) -> Iterator[Row]:
        patterns = {
            row["relation"]: row["question"].replace("[S]", SLOT)
            for row in read_jsonl(path)
            if self._memory.starts.get(row["relation"]) and row["relation"] not in WRONG_TEMPLATES
        }
        for relation, pattern in islice(cycle(patterns.items()), count):
            start = self._rng.choice(self._memory.starts[relation])
            yield self._row("forward", pattern, start, [relation])

    def _phrase(self, properties: Sequence[Property]) -> str:
        phrase = SLOT
        for property_ in properties:
            phrase = self._wrap(property_.phrases, phrase)
        return phrase

    def _wrap(self, patterns: Sequence[str], phrase: str) -> str:
        text = nest(self._rng, patterns, phrase, nouns=())
        if text is None:
            raise ValueError(f"none of {patterns} can hold a long phrase")
        return text

    def _loose(self, properties: Sequence[Property]) -> str:
        *inner, last = properties
        style = self._rng.choices(["reordered", "two clauses", "type noun"], [5, 3, 2])[0]
        if style == "two clauses":
            cut = self._rng.randint(1, len(inner))
            first = fill(self._rng.choice(WORDS["first_clauses"]), self._phrase(inner[:cut]))
            second = self._wrap([*last.questions, *last.loose], self._phrase(inner[cut:]))
            return f"{first} {capitalised(fill(second, f'that {inner[cut - 1].noun}'))}"
        phrase, noun = self._phrase(inner), inner[-1].noun
        if style == "type noun" and noun not in phrase:
            pronoun = "who" if "person" in inner[-1].objects else "that"
            return self._wrap(last.questions, f"the {noun} {pronoun} is {phrase}")
        return capitalised(self._wrap(last.loose, phrase))

    def _equate(self, phrase: str, other: str) -> str:
        left, right = self._rng.sample([phrase, other], 2)
        return capitalised(f"{left} {self._rng.choice(['is', 'is', 'was'])} {right}.")

    def _row(self, kind: str, pattern: str, start: str, path: list[str]) -> Row:
        name = self._memory.names[start]
        return Row(
            question=fill(pattern, name.lower() if self._rng.random() < LOWER_CASE else name),
            answers=self._memory.graph.follow(start, path),
            routes=[Route(subject=start, path=path)],
            kind=kind,
        )
