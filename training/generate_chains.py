"""Writes questions of one to four hops over a Wikidata memory."""

import argparse
from pathlib import Path
from random import Random

from synthetic.chain_questions import ChainAsker
from synthetic.encyclopedia import Memory, load_properties
from synthetic.rows import write_jsonl

ENCYCLOPEDIA = Path(__file__).with_name("encyclopedia.toml")
MASKS = 1000
FROM_TEMPLATES = 2500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=Path, required=True, help="native records, maybe gzipped")
    parser.add_argument("--out", type=Path, required=True, help="a JSON Lines file")
    parser.add_argument("--templates", type=Path, help="one-hop patterns for more relations")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--questions", type=int, default=14000, help="besides masks and templates")
    parser.add_argument("--unspoken", type=float, default=0, help="how often a long chain leaves a hop unsaid")
    args = parser.parse_args()

    rng = Random(args.seed)
    asker = ChainAsker(rng, Memory(args.memory), load_properties(ENCYCLOPEDIA))
    rows = [*asker.questions(args.questions, args.unspoken), *asker.masks(MASKS)]
    if args.templates:
        rows += asker.from_templates(args.templates, FROM_TEMPLATES)
    rng.shuffle(rows)
    write_jsonl(args.out, rows)


if __name__ == "__main__":
    main()
