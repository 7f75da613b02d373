"""Reads a domain file: types, relations and the ways of asking about them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from synthetic.names import words
from synthetic.phrasing import MASK, SLOT


@dataclass(frozen=True, eq=False)
class Type:
    nouns: Sequence[str]
    names: Sequence[str] = ()
    person: bool = False
    literal: bool = False
    unanswerable: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Relation:
    subject: Type
    object: Type
    names: Sequence[str]
    ask_object: Sequence[str]
    statements: Sequence[str]
    ask_subject: Sequence[str] = ()
    reversed_names: Sequence[str] = ()
    object_phrases: Sequence[str] = ()
    subject_phrases: Sequence[str] = ()
    many: bool = False
    symmetric: bool = False


@dataclass(frozen=True)
class Step:
    """A relation as a question reads it, whichever way round a world stores it."""

    relation: Relation
    forward: bool

    @property
    def source(self) -> Type:
        return self.relation.subject if self.forward else self.relation.object

    @property
    def target(self) -> Type:
        return self.relation.object if self.forward else self.relation.subject

    @property
    def questions(self) -> Sequence[str]:
        return self.relation.ask_object if self.forward else self.relation.ask_subject

    @property
    def phrases(self) -> Sequence[str]:
        return self.relation.object_phrases if self.forward else self.relation.subject_phrases

    @property
    def masked(self) -> list[str]:
        """The statements, with the source as the slot and the target masked."""
        s, o = (SLOT, MASK) if self.forward else (MASK, SLOT)
        return [text.format(s=s, o=o) for text in self.relation.statements]

    def undoes(self, other: "Step") -> bool:
        return self.relation is other.relation and (self.forward != other.forward or self.relation.symmetric)


@dataclass(frozen=True)
class Domain:
    types: list[Type]
    relations: list[Relation]

    def steps(self) -> list[Step]:
        return [Step(relation, forward) for relation in self.relations for forward in (True, False)]

    def vocabulary(self) -> set[str]:
        """The words of its questions and types, which are too common to stand for a name."""
        texts = [text for step in self.steps() for text in (*step.questions, *step.phrases)]
        texts += [text for type_ in self.types for text in (*type_.nouns, *type_.unanswerable)]
        return set(words(" ".join(texts)))


def load_domain(path: Path) -> Domain:
    data = tomllib.loads(path.read_text(encoding="utf-8"))
    types = {
        key: Type(**fields, unanswerable=data["unanswerable"].get(key, ())) for key, fields in data["types"].items()
    }
    relations = [
        Relation(**fields | {end: types[fields[end]] for end in ("subject", "object")}) for fields in data["relations"]
    ]
    domain = Domain(list(types.values()), relations)
    for step in domain.steps():
        for pattern in (
            *step.questions,
            *step.phrases,
            *step.masked,
            *step.source.unanswerable,
        ):
            if pattern.count(SLOT) != 1:
                raise ValueError(f"{path}: {pattern!r} needs exactly one slot")
    return domain
