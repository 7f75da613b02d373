"""Writes question sets over random worlds of the model-written domains."""

import argparse
from pathlib import Path
from random import Random

from synthetic.domain import load_domain
from synthetic.own_words import verbs_in
from synthetic.rows import write_jsonl
from synthetic.world import World
from synthetic.world_questions import Asker

DOMAINS = Path(__file__).with_name("domains")
# Whole domains are held out, so that dev measures transfer to unseen relations.
HELD_OUT = DOMAINS / "held_out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each world")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=8, help="for each domain")
    parser.add_argument("--questions", type=int, default=130, help="for each world")
    args = parser.parse_args()

    verbs = verbs_in("".join(path.read_text(encoding="utf-8") for path in DOMAINS.glob("*.toml")))
    for path in sorted(DOMAINS.rglob("*.toml")):
        domain = load_domain(path)
        split = "dev" if path.parent == HELD_OUT else "train"
        for index in range(args.worlds):
            folder = args.out / f"{path.stem}-{index}"
            # A seed for each world: adding a domain leaves the others' questions as they were.
            rng = Random(f"{args.seed}/{folder.name}")
            world = World(rng, domain)
            write_jsonl(folder / "kb.jsonl", world.records())
            write_jsonl(folder / f"{split}.jsonl", Asker(rng, world, verbs).ask(args.questions))


if __name__ == "__main__":
    main()
