"""Builds sentences from patterns, in which `{}` stands for a name or a noun phrase."""

import re
from collections.abc import Sequence
from random import Random

from synthetic.words import WORDS

SLOT = "{}"
MASK = "[MASK]"

_DETERMINERS = {"the", "a", "an", "my", "our", "this"}
_QUESTION_WORD = re.compile(r"\b(who|whom|whose|what|which|where|when|how)\b", re.IGNORECASE)
_SHORT_POSSESSIVE = re.compile(r"\{\}('s [\w-]+( [\w-]+)?){1,2}")


def fill(pattern: str, text: str) -> str:
    return pattern.replace(SLOT, text)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def takes_phrase(pattern: str, nouns: Sequence[str]) -> bool:
    """False if only a name fits, as in "the {}" or "room {}"; `nouns` are the slot's type's."""
    before, after = pattern.lower().split(SLOT)
    return not (
        _DETERMINERS.intersection(before.split()[-1:])
        or any(before.endswith(f"{n} ") or after.startswith(f" {n}") for n in map(str.lower, nouns))
    )


def nest(rng: Random, patterns: Sequence[str], phrase: str, nouns: Sequence[str]) -> str | None:
    """Puts the phrase into one of the patterns where it reads well, if there is one."""
    fitting = [p for p in patterns if phrase == SLOT or _reads_well(p, phrase, nouns)]
    if not fitting:
        return None
    # People put a long phrase last, and seldom make the reader wait for the verb.
    is_long = len(phrase.split()) > 6
    weights = [5 if is_long and p.rstrip("?.").endswith(SLOT) else 1 for p in fitting]
    return fill(rng.choices(fitting, weights)[0], phrase)


def _reads_well(pattern: str, phrase: str, nouns: Sequence[str]) -> bool:
    # In "the vet who treats Luna's address" or "the vet of Luna address", whose address is it?
    keywords = pattern.startswith(SLOT) and not _QUESTION_WORD.search(pattern)
    if (keywords or f"{SLOT}'" in pattern) and not _SHORT_POSSESSIVE.fullmatch(phrase):
        return False
    return takes_phrase(pattern, nouns)


def negated(rng: Random, question: str) -> str:
    """The question unchanged, if it has no verb that takes "not"."""
    form = rng.choice([r"\1 not", r"\1n't", r"\1 never"])
    return re.sub(r"\b(is|are|was|were|does|did|has|have)\b", form, question, count=1)


def with_filler(rng: Random, question: str) -> str:
    if rng.random() < 0.6:
        return rng.choice(WORDS["openers"]) + question
    pause = " " if question.endswith(("?", ".", "!")) else rng.choice([". ", " - "])
    return question + pause + rng.choice(WORDS["closers"])
