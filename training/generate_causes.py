"""Turns the marked-up sentences in causes/ into examples for `factmem train causal`.

`The [*outage] was caused by an [expired *certificate]. => 2>1` has two events, each with a `*` before its head word,
and says that the second causes the first.
"""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from synthetic.rows import write_jsonl

SENTENCES = Path(__file__).parent / "causes"
EVENT = re.compile(r"\[([^\[\]*]*)\*([^\[\]*\s,]+)([^\[\]*]*)\]")


def example(line: str, document: str, heads_only: bool) -> dict[str, Any]:
    marked, _, links = line.partition(" => ")
    text, events, end = b"", [], 0
    for event in EVENT.finditer(marked):
        text += marked[end : event.start()].encode()
        before, head, after = (part.encode() for part in event.groups())
        start, text, end = len(text), text + before + head + after, event.end()
        events.append([start + len(before), len(text) - len(after)] if heads_only else [start, len(text)])
    causal = [[int(number) - 1 for number in link.split(">")] for link in links.split()]
    return {"document": document, "text": text.decode() + marked[end:], "events": events, "causal": causal}


def examples(files: Iterable[Path], heads_only: bool = False) -> Iterator[dict[str, Any]]:
    for file in sorted(files):
        for line in filter(None, file.read_text(encoding="utf-8").splitlines()):
            yield example(line, file.stem, heads_only)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for phrases.jsonl, heads.jsonl and held-out.jsonl")
    out: Path = parser.parse_args().out
    write_jsonl(out / "phrases.jsonl", examples(SENTENCES.glob("*.txt")))
    write_jsonl(out / "heads.jsonl", examples(SENTENCES.glob("*.txt"), heads_only=True))
    write_jsonl(out / "held-out.jsonl", examples(SENTENCES.glob("held_out/*.txt")))


if __name__ == "__main__":
    main()
