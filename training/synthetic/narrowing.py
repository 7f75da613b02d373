"""Rewords a question that has several answers so that only some of them fit."""

import re
from random import Random

from synthetic.domain import Step
from synthetic.phrasing import MASK, SLOT, fill
from synthetic.world import Node, World

_AFTERTHOUGHTS = [
    "{question}? I mean the {one}.",
    "{question}, specifically the {one}?",
    "{question} - only the {one}",
    "{question} (the {one})",
    "{question}? Just the {one}, please.",
]


def by_trait(rng: Random, step: Step, members: list[Node]) -> tuple[str, list[Node]] | None:
    """A pattern that holds a word of a member's description, and the members that fit it."""
    traits = rng.choice(members).traits
    if not traits:
        return None
    trait, question = rng.choice(traits), rng.choice(step.questions)
    nouns = "|".join(map(re.escape, step.target.nouns))
    pattern, found = re.subn(rf"(?i)\b(which|what) (?={nouns})", rf"\1 {trait} ", question, count=1)
    if not found:
        pattern = _add(rng, question, f"{trait} {rng.choice(['one', *step.target.nouns])}")
    return pattern, [member for member in members if trait in member.traits]


def by_fact(rng: Random, world: World, step: Step, members: list[Node], like: Node) -> tuple[str, list[Node]] | None:
    """A pattern that holds another fact of `like`, and the members that fit it."""
    # A statement that starts with the member is a relative clause once the member is cut off.
    options = [
        (other, statement.removeprefix(MASK).rstrip("."))
        for other in world.domain.steps()
        if other.target is step.target and other.relation is not step.relation
        for statement in other.masked
        if statement.startswith((f"{MASK} ", f"{MASK}'s "))
    ]
    if not options:
        return None
    other, rest = rng.choice(options)
    clues = world.reach(like, [Step(other.relation, not other.forward)])
    if not clues:
        return None
    clue = world.nodes[rng.choice(clues)]
    pronoun = "who" if step.target.person else "that"
    clause = f"whose{rest[2:]}" if rest.startswith("'s") else pronoun + rest
    one = f"{rng.choice(['one', *step.target.nouns])} {fill(clause, clue.name)}"
    question, fitting = rng.choice(step.questions), world.reach(clue, [other])
    # "Who works at {}" can take "and speaks Tagalog".
    is_open = question.lower().startswith(("who ", "which ", "what ")) and question.rstrip("?").endswith(SLOT)
    if is_open and not rest.startswith("'s") and rng.random() < 0.6:
        pattern = f"{question.rstrip('?')} and{fill(rest, clue.name)}?"
    else:
        pattern = _add(rng, question, one)
    return pattern, [member for member in members if member.id in fitting]


def _add(rng: Random, question: str, one: str) -> str:
    return rng.choice(_AFTERTHOUGHTS).format(question=question.rstrip("?."), one=one)
