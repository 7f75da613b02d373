"""Made-up entities and facts."""

import random
from typing import Any

from context import LARGE, Bench
from harness import Server, import_messages

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
IMPORT_FACTS = 500_000


def entities(numbers: range) -> list[Any]:
    """Each has two made-up words for a name."""

    def word() -> str:
        return "".join(random.choices(SYLLABLES, k=3)).title()

    return [{"entity": {"id": f"made-{number}", "name": f"{word()} {word()}"}} for number in numbers]


def grow(bench: Bench, server: Server, entity_total: int, fact_total: int) -> None:
    """Fills wikidata up to the totals. New facts join only new entities, so no question's answer changes."""
    count, facts = entity_total - len(bench.records["entity"]), range(fact_total - len(bench.records["fact"]))
    relations = [relation["id"] for relation in bench.records["relation"]]

    def fact(number: int) -> Any:
        lap, subject = divmod(number, count)
        # As in real data, a few objects are far commoner than the rest.
        tail = int(count * random.random() ** 3)
        relation = relations[(subject + lap) % len(relations)]
        return {"fact": {"subject": f"made-{subject}", "relation": relation, "object": f"made-{tail}"}}

    server.memory.Import(import_messages(LARGE, entities(range(count))))
    for start in facts[::IMPORT_FACTS]:
        server.memory.Import(import_messages(LARGE, [fact(number) for number in facts[start:][:IMPORT_FACTS]]))
