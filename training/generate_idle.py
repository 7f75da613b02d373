"""Writes queries and passages with no grades, from which the reranker learns to leave idle paths alone.

Over a memory of common sense, nearly every passage has some path to its query, and none tells much.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from synthetic.rows import read_jsonl, write_jsonl

PASSAGES = 6
CASES: list[Callable[[str], str]] = [str, str, str.capitalize, str.title]
QUERY_CASES: list[Callable[[str], str]] = [str, str.lower]


def texts(sets: Path) -> Iterator[tuple[str, list[str]]]:
    """Queries from training splits, each with the sentences of a text on its subject."""
    for row in read_jsonl(sets / "rerank/wikiqa/train.jsonl.gz"):
        yield row["query"], row["passages"]
    for name, count in (("scifact", 400), ("fever", 1000)):
        corpus = {row["document"]["id"]: row["document"] for row in read_jsonl(sets / f"verify/{name}/corpus.jsonl.gz")}
        for row in islice(read_jsonl(sets / f"verify/{name}/train.jsonl"), count):
            for evidence in row["evidence"][:1]:
                yield row["claim"].rstrip("."), corpus[evidence[0]["document"]]["text"].splitlines()


def example(rng: Random, query: str, sentences: list[str]) -> dict[str, Any]:
    """Some queries are cut down to keywords, and some passages are cased as prose is."""
    words = query.split()
    if rng.random() < 0.4:
        start = rng.randrange(len(words))
        words = words[max(0, start - 2) : start + rng.randint(1, 3)]
    passages = []
    for start in rng.sample(range(len(sentences)), min(PASSAGES, len(sentences))):
        run = sentences[start : start + rng.randint(1, 4)]
        case = rng.choice(CASES)
        passages.append(" ".join(case(sentence).replace(" ,", ",").replace(" .", ".") for sentence in run))
    return {"query": rng.choice(QUERY_CASES)(" ".join(words)), "passages": passages, "grades": [0] * len(passages)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="holds rerank/ and verify/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = Random(args.seed)
    write_jsonl(args.out, [example(rng, query, sentences) for query, sentences in texts(args.sets)])


if __name__ == "__main__":
    main()
