"""Writes queries with graded passages, for the reranker, over random worlds of the model-written domains."""

import argparse
from pathlib import Path
from random import Random

from generate_domains import DOMAINS, HELD_OUT
from synthetic.domain import load_domain
from synthetic.passages import PassageAsker
from synthetic.rows import write_jsonl
from synthetic.world import World


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each world")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=1, help="for each domain; a held-out one gets three times that")
    parser.add_argument("--queries", type=int, default=24, help="for each world, at most")
    args = parser.parse_args()

    for path in sorted(DOMAINS.rglob("*.toml")):
        domain = load_domain(path)
        split, worlds = ("dev", 3 * args.worlds) if path.parent == HELD_OUT else ("train", args.worlds)
        for index in range(worlds):
            folder = args.out / f"{path.stem}-{index}"
            rng = Random(f"passages/{args.seed}/{folder.name}")
            world = World(rng, domain)
            write_jsonl(folder / "kb.jsonl", world.records())
            write_jsonl(folder / f"{split}.jsonl", PassageAsker(rng, world).rankings(args.queries))


if __name__ == "__main__":
    main()
