"""Writes a name into a pattern, with the noise of real questions."""

from random import Random

from synthetic import names
from synthetic.phrasing import fill, takes_phrase, with_filler
from synthetic.world import Node, World

# The first two exceed the shares wanted (20% and 12%), as not every name and pattern allows them.
INEXACT = 0.23
TYPE_NOUN = 0.14
FILLER = 0.10


class Mentions:
    def __init__(self, rng: Random, world: World) -> None:
        self._rng = rng
        self._world = world
        known = list(dict.fromkeys(node.name for node in world.nodes.values()))
        self.directory = names.Directory(known, world.domain.vocabulary())

    def write(self, pattern: str, node: Node) -> str:
        name = self._spell(node) if self._rng.random() < INEXACT else node.name
        if namesakes := self._world.namesakes(node):
            name = self._set_apart(name, node, namesakes[0])
        elif self._rng.random() < TYPE_NOUN and takes_phrase(pattern, node.type.nouns):
            name = self._beside_noun(name, node)
        return self.chatty(fill(pattern, name))

    def chatty(self, question: str) -> str:
        return with_filler(self._rng, question) if self._rng.random() < FILLER else question

    def _spell(self, node: Node) -> str:
        # Values are kept exactly, and a stranger must not be misspelt into somebody known.
        if node.type.literal or node.id not in self._world.nodes:
            return node.name.lower()
        return self.directory.inexact(self._rng, node.name)

    def _set_apart(self, name: str, node: Node, namesake: Node) -> str:
        noun = node.type.nouns[0]
        if namesake.type is not node.type:
            # The relation that is asked for may be enough.
            return self._rng.choice([name, f"the {noun} {name}", f"{name} the {noun}", f"the {noun} called {name}"])
        trait = self._rng.choice(node.traits or [noun])
        return self._rng.choice(
            [f"the {trait} {name}", f"the {trait} {noun} {name}", f"{name} ({trait})", f"{name}, the {trait} one"]
        )

    def _beside_noun(self, name: str, node: Node) -> str:
        noun = self._rng.choice(node.type.nouns)
        if names.squashed(noun) in names.squashed(name):
            return name
        forms = [f"{noun} {name}", f"the {noun} {name}"]
        if node.type.person:
            forms.append(f"our {noun} {name}")
        elif not name.lower().startswith("the "):
            forms += [f"the {name} {noun}"] * 2
        return self._rng.choice(forms)
