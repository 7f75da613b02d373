"""Samples real paths from a memory, favouring the relations and sequences used least so far."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from synthetic.encyclopedia import Memory, Property

MOST_ANSWERS = 6
ATTEMPTS = 100_000


@dataclass(frozen=True)
class Chain:
    start: str
    properties: tuple[Property, ...]

    @property
    def path(self) -> list[str]:
        return [property_.id for property_ in self.properties]


class ChainSampler:
    def __init__(self, rng: Random, memory: Memory, properties: list[Property]) -> None:
        self._rng = rng
        self._memory = memory
        self._properties = {p.id: p for p in properties if memory.starts.get(p.id)}
        self._uses: Counter[Property] = Counter()
        self._sequences: Counter[tuple[Property, ...]] = Counter()
        self._seen: set[Chain] = set()

    def sample(self, hops: int) -> Chain:
        """A chain that was not given out before."""
        for _ in range(ATTEMPTS):
            chain = self._walk(hops)
            if chain and chain not in self._seen and self._rng.random() < self._appeal(chain):
                self._seen.add(chain)
                self._uses.update(chain.properties)
                self._sequences[chain.properties] += 1
                return chain
        raise ValueError(f"the memory has too few paths of {hops} hops")

    def _walk(self, hops: int) -> Chain | None:
        graph = self._memory.graph
        walked = [self._rare(list(self._properties.values()))]
        visited = [self._rng.choice(self._memory.starts[walked[0].id])]
        while True:
            tails = graph.follow(visited[-1], [walked[-1].id])
            # "The spouse of the spouse of" asks for nothing new.
            if any(tail in visited for tail in tails):
                return None
            if len(walked) == hops:
                return Chain(visited[0], tuple(walked))
            visited.append(self._rng.choice(tails))
            offered = [self._properties[h] for h in graph.hops(visited[-1]) if h in self._properties]
            if not (options := [p for p in offered if p.can_follow(walked[-1])]):
                return None
            walked.append(self._rare(options))

    def _rare(self, options: list[Property]) -> Property:
        return self._rng.choices(options, [1 / (20 + self._uses[p]) for p in options])[0]

    def _appeal(self, chain: Chain) -> float:
        """The chance of keeping a chain: less if it fans out, or if its sequence is common."""
        path = chain.path
        widest = max(len(self._memory.graph.follow(chain.start, path[: n + 1])) for n in range(len(path)))
        if widest > MOST_ANSWERS:
            return 0
        # Single hops must repeat, as there are so few of them.
        repeats = self._sequences[chain.properties] if len(path) > 1 else 0
        return 1 / (widest * (1 + repeats) ** 2)
