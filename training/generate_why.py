"""Writes questions on chains of causes, from which `ask` learns which way a `causes` fact is asked for."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from generate_causes import SENTENCES, examples
from synthetic.rows import Row, write_jsonl

EVENTS, FACTS, QUESTIONS = 40, 48, 120
# Each with whether it runs from effect to cause.
RELATIONS: list[tuple[dict[str, Any], bool]] = [
    ({"name": "causes", "aliases": ["caused", "cause of", "leads to", "results in"]}, False),
    ({"name": "causes"}, False),
    ({"name": "leads_to"}, False),
    ({"name": "caused_by"}, True),
]
FOR_CAUSES = """What caused {}?|What causes {}?|what is causing {}|What was the cause of {}?|What are the causes of {}?
Why did {} happen?|why was there {}|why {}|What led to {}?|What was {} caused by?|What triggered {}?|root cause of {}
What was the reason for {}?|What is behind {}?|What did {} result from?|What was {} due to?|What can lead to {}?
What is to blame for {}?|How did {} come about?|Do we know what brought on {}?|{} was caused by [MASK].|[MASK] causes {}.
What resulted in {}?|Who or what caused {} last week?|explain why {} occurred"""
FOR_EFFECTS = """What did {} cause?|What does {} cause?|what is {} causing|What was the effect of {}?|What can {} cause?
What are the effects of {}?|What did {} lead to?|What was caused by {}?|What did {} trigger?|consequences of {}
What was the result of {}?|What happened because of {}?|What resulted from {}?|What did {} result in?|impact of {}
What came of {}?|What is {} the cause of?|What happens as a result of {}?|{} causes [MASK].|[MASK] was caused by {}.
What was {} to blame for?|Which problems does {} lead to?|tell me what {} brought about"""


def events(files: Iterator[Path]) -> list[str]:
    """Each once, whatever its case."""
    linked = ((row, event) for row in examples(files) for link in row["causal"] for event in link)
    phrases = (row["text"].encode()[slice(*row["events"][event])].decode() for row, event in linked)
    return sorted({phrase.lower(): phrase for phrase in phrases}.values())


def write_world(folder: Path, split: str, phrases: list[str], rng: Random) -> None:
    names = rng.sample(phrases, EVENTS)
    links = sorted({(names[a], names[b]) for a, b in (sorted(rng.sample(range(EVENTS), 2)) for _ in range(FACTS))})
    relation, is_reversed = rng.choices(RELATIONS, weights=[4, 3, 1, 1])[0]
    stored = [link[::-1] if is_reversed else link for link in links]
    facts = [{"fact": {"subject": one, "relation": relation["name"], "object": other}} for one, other in stored]
    write_jsonl(folder / "kb.jsonl", [{"relation": relation}, *facts])

    def question() -> Row:
        event, wanted = rng.choice(rng.choice(links)), rng.randrange(2)
        answers = [link[wanted] for link in links if link[1 - wanted] == event]
        step = relation["name"] if bool(wanted) != is_reversed else f"^{relation['name']}"
        wording = rng.choice((FOR_CAUSES, FOR_EFFECTS)[wanted].replace("\n", "|").split("|"))
        text = wording.format(rng.choice(["the ", ""]) + rng.choice([event, event.lower()]))
        return {
            "question": rng.choice([text, text, text[0].lower() + text[1:].rstrip("?")]),
            "answers": answers,
            "routes": [{"subject": event, "path": [step]}] if answers else [],
            "kind": ("cause", "effect")[wanted],
        }

    write_jsonl(folder / f"{split}.jsonl", (question() for _ in range(QUESTIONS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="gets a folder for each world")
    out: Path = parser.parse_args().out
    for split, pattern, worlds in (("train", "*.txt", 50), ("dev", "held_out/*.txt", 4)):
        phrases = events(SENTENCES.glob(pattern))
        for number in range(worlds):
            write_world(out / f"{split}-{number}", split, phrases, Random(f"{split}/{number}"))


if __name__ == "__main__":
    main()
