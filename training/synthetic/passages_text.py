"""Writes short passages from the wording in passages.toml."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from synthetic.domain import Step, Type
from synthetic.phrasing import MASK, fill
from synthetic.world import Node

_TEXT = tomllib.loads(Path(__file__).with_name("passages.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Topic:
    group: str
    suits: str
    queries: Sequence[str]
    sentences: Sequence[str]

    def fits(self, type_: Type) -> bool:
        if type_.person:
            return self.suits in ("any", "people")
        if self.suits == "places":
            return type_.nouns[0].split()[-1] in _TEXT["places"]
        return self.suits != "people"

    def passes(self, source: Type, target: Type) -> bool:
        """Whether asking it of the source can mean the target, as parking for a concert is the venue's."""
        askable = self.suits == "any" or not source.person
        return self.group != "own" and askable and self.fits(target)


TOPICS = [Topic(**fields) for fields in _TEXT["topics"]]


def on_topic(rng: Random, topic: Topic, node: Node) -> str:
    return fill(_passage(rng, topic.sentences), node.name)


def stating(rng: Random, step: Step, source: Node, target: Node) -> str:
    return fill(_passage(rng, step.masked), source.name).replace(MASK, target.name)


def _passage(rng: Random, sentences: Sequence[str]) -> str:
    before = rng.choices(["", rng.choice(_TEXT["labels"]), rng.choice(_TEXT["before"]) + " "], [45, 20, 35])[0]
    after = " " + rng.choice(_TEXT["after"]) if rng.random() < 0.3 else ""
    return _with_details(rng, before + rng.choice(sentences) + after)


def _with_details(rng: Random, text: str) -> str:
    def detail(key: re.Match[str]) -> str:
        return _with_details(rng, re.sub("#", lambda _: str(rng.randrange(9)), rng.choice(_TEXT["details"][key[1]])))

    return re.sub(r"<(\w+)>", detail, text)
