"""Asks about a relation in the very words of its name, where only word order shows the direction."""

import re
from collections.abc import Container

_PREPOSITIONS = {"by", "in", "on", "at", "of", "to", "for", "from", "with", "into", "under", "after", "before", "as"}
_ADVERBS = {"after", "before", "under"}

# For each form of name: the patterns that ask for its object, and for its subject.
_VERB = (
    ["{what} does {{}} {base}?", "{which} does {{}} {base}?", "{{}} {name} {what}?", "list all that {{}} {name}"],
    ["{what} {name} {{}}?", "{which} {name} {{}}?", "does anything {base} {{}}", "list all that {name} {{}}"],
)
_PREDICATE = (
    ["{what} is {{}} {name}?", "{which} is {{}} {name}?", "{{}} is {name} {what}?", "tell me {what} {{}} is {name}"],
    ["{what} is {name} {{}}?", "{which} is {name} {{}}?", "is anything {name} {{}}", "everything {name} {{}}"],
)
_NOUN = (
    ["{what} is the {name} of {{}}?", "{what} is {{}}'s {name}?", "{{}} {name}", "{name} for {{}}"],
    [
        "whose {name} is {{}}?",
        "{which} has {{}} as {name}?",
        "{what} is {{}} the {name} of?",
        "{which} has the {name} {{}}",
    ],
)


def patterns(name: str, asks_object: bool, noun: str, person: bool, verbs: Container[str]) -> list[str]:
    """`noun` and `person` describe the answer. Empty if the name's grammar is not clear."""
    first, *rest = words = name.lower().split()
    stems = (first[:-1], first[:-2], first[:-3] + "y") if first.endswith("s") else ()
    verb = next((stem for stem in stems if stem in verbs), None)
    ends_open = words[-1] in _PREPOSITIONS
    if verb and (ends_open or not rest):
        form = _VERB
    elif ends_open and not stems and (rest or first in _ADVERBS) and first != "has":
        form, words = _PREDICATE, rest if first == "is" else words
    elif not ends_open and not stems and not re.search(r"ed$|^is$", first) and not first.endswith("ing"):
        form = _NOUN
    else:
        return []
    slots = {"what": "who" if person else "what", "which": f"which {noun}", "base": " ".join([verb or "", *rest])}
    return [pattern.format(name=" ".join(words), **slots) for pattern in form[not asks_object]]


def verbs_in(text: str) -> set[str]:
    """The base forms that the questions of domain files use."""
    return set(re.findall(r"\b(?:does|did) \{\} ([a-z]+)", text))
