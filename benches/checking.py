"""The benchmarks of Verify and MatchClaim."""

import random
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from context import LARGE, Bench
from harness import ROOT, Server, checking_messages, rows, running, side_by_side, spread

PEER = (sys.executable, ROOT / "benches/checking_peer.py", "serve")
WARM_UP = 5
HOAX_RATINGS = {"false", "pants-fire"}
# By relation: the first place is the subject's, the second the object's.
WORDINGS = {
    "place of birth": ("{0} was born in {1}.", "{1} is the birthplace of {0}.", "{0} is a native of {1}."),
    "place of death": ("{0} died in {1}.", "{1} is where {0} died.", "{0} passed away in {1}."),
    "date of birth": ("{0} was born in {1}.", "{0}'s year of birth is {1}."),
    "capital": ("{1} is the capital of {0}.", "The capital of {0} is {1}.", "{0} is governed from {1}."),
    "country": ("{0} is in {1}.", "{1} is home to {0}."),
    "country of origin": ("{0} comes from {1}.", "{0} originated in {1}."),
    "headquarters location": ("{0} is headquartered in {1}.", "{0} is based in {1}.", "{0}'s head office is in {1}."),
    "father": ("{1} is the father of {0}.", "{0}'s father was {1}."),
}
CLAIMS_OF_EACH_KIND = 200 // len(WORDINGS)


def judge(bench: Bench, server: Server, namespace: str, claim: str, right: set[str]) -> str:
    reply = verify_claim(server, namespace, claim)
    if bench.misses and verdict(reply) not in right:
        print(f"  {verdict(reply)} {reply.probability:.2f}: {claim}")
        for item in reply.evidence[:2]:
            stored = f"{item.fact.subject_name} | {item.fact.relation_name} | {item.fact.object_name}"
            print("   ", stored if item.HasField("fact") else f"{item.document}: {item.sentence.text}")
    return verdict(reply)


@contextmanager
def serving_corpus(bench: Bench, folder: Path) -> Iterator[Server]:
    """The corpora are kept apart from wikidata, whose resident memory they would swell."""
    with bench.serving(bench.cache / "corpora") as server:
        server.fill(folder.name, *corpus(folder))
        yield server


def corpus(folder: Path) -> list[Path]:
    return sorted(folder.glob("corpus*.jsonl.gz"))


def documents(folder: Path) -> list[Any]:
    return [row["document"] for file in corpus(folder) for row in rows(file)]


def verify_claim(server: Server, namespace: str, claim: str) -> Any:
    return server.query.Verify(checking_messages.VerifyRequest(namespace=namespace, claim=claim))


def match_claim(server: Server, namespace: str, claim: str) -> Any:
    return server.query.MatchClaim(checking_messages.MatchClaimRequest(namespace=namespace, claim=claim))


def verdict(reply: Any) -> str:
    return str(checking_messages.Verdict.Name(reply.verdict)).removeprefix("VERDICT_")


def sample(items: list[Any], most: int) -> list[Any]:
    return random.sample(items, min(most, len(items)))


def label_accuracy(row: dict[str, Any], reply: Any) -> float:
    return float(verdict(reply) == row["label"])


def map_at_5(row: dict[str, Any], reply: Any) -> float:
    ranks = [rank for rank, found in enumerate(reply.matches[:5], 1) if found.document in row["relevant"]]
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(row["relevant"])


def race(bench: Bench, name: str, most: int, call: Callable[..., Any], quality: Callable[[Any, Any], float]) -> None:
    """Times distinct dev claims beside the peer, and scores the replies."""
    folder = bench.sets / name
    dev = {row["claim"]: row for row in rows(folder / "dev.jsonl")}
    claims = sample(list(dev), most)
    warm_up = [row["claim"] for row in rows(folder / "train.jsonl") if row["claim"] not in dev][:WARM_UP]
    with serving_corpus(bench, folder) as server, running(*PEER, folder.parent.name, folder) as peer:
        rivals = {"factmem": partial(call, server, folder.name), "peer": partial(call, peer, folder.name)}
        side_by_side(rivals, warm_up)
        timed = side_by_side(rivals, claims)
    for rival, result in timed.items():
        score = statistics.mean(map(quality, map(dev.get, claims), result.replies))
        print(f"{folder.name}, {rival}: {spread(result.times)}; {quality.__name__} {score:.3f}")
    print(f"{folder.name}: {timed['peer'].median / timed['factmem'].median:.2f}x the peer's speed")


def verify(bench: Bench) -> None:
    race(bench, "verify/fever", 150, verify_claim, label_accuracy)
    race(bench, "verify/scifact", 60, verify_claim, label_accuracy)


def match(bench: Bench) -> None:
    race(bench, "match/politifact", sys.maxsize, match_claim, map_at_5)


def hoaxes(bench: Bench) -> None:
    """The verdicts on claims that the memory's own fact-checks have rated."""
    folder = bench.sets / "match/politifact"
    checks = {document["id"]: document["metadata"] for document in documents(folder)}
    false = {article: check["claim"] for article, check in checks.items() if check["verdict"] in HOAX_RATINGS}
    true = [check["claim"] for check in checks.values() if check["verdict"] == "true"]
    spoken = rows(folder / "dev.jsonl") + rows(folder / "train.jsonl")
    reworded = sorted({row["claim"] for row in spoken if all(article in false for article in row["relevant"])})
    unsupported = {"REFUTES", "NOT_ENOUGH_INFO"}
    kinds = (
        ("rated false or pants-fire", sample(list(false.values()), 300), unsupported),
        ("rated true", sample(true, 100), {"SUPPORTS"}),
        ("other wordings of those rated false or pants-fire", sample(reworded, 150), unsupported),
    )
    with serving_corpus(bench, folder) as server:
        for title, claims, right in kinds:
            counts = Counter(judge(bench, server, folder.name, claim, right) for claim in claims)
            shares = (f"{name} {counts[name] / len(claims):.1%}" for name in ("SUPPORTS", *sorted(unsupported)))
            print(f"{title}, {len(claims)} claims: {', '.join(shares)}")


def single_valued(relation: str, stored: list[Any]) -> list[dict[str, Any]]:
    """The operations that leave each subject its first true object, if any, and then mark the relation."""
    objects = Counter(fact["subject"] for fact in stored)
    kept = {fact["subject"]: [fact["object"]] for fact in reversed(stored) if is_true(fact)}
    return [
        {"replace": {"subject": subject, "relation": relation, "objects": kept.get(subject, [])}}
        for subject, count in objects.items()
        if count > 1 or subject not in kept
    ] + [{"put": {"relation": {"id": relation, "single_valued": True}}}]


def is_true(fact: dict[str, Any]) -> bool:
    return "synthetic" not in fact.get("sources", [])


def written_claims(wordings: tuple[str, ...], stored: list[Any], names: dict[str, str]) -> dict[str, list[str]]:
    """By the right verdict. No two have one subject, and a swapped object is true of no namesake either."""
    true = [fact for fact in stored if is_true(fact)]
    pairs = [(names[fact["subject"]], names[fact["object"]]) for fact in true]
    firsts = dict(zip((fact["subject"] for fact in reversed(true)), reversed(pairs), strict=True))
    chosen, known = random.sample(list(firsts.values()), 2 * CLAIMS_OF_EACH_KIND), set(pairs)
    swapped = [
        (subject, random.choice([other for _, other in pairs if (subject, other) not in known]))
        for subject, _ in chosen[CLAIMS_OF_EACH_KIND:]
    ]
    kinds = {"SUPPORTS": chosen[:CLAIMS_OF_EACH_KIND], "REFUTES": swapped}
    return {right: [random.choice(wordings).format(*pair) for pair in kind] for right, kind in kinds.items()}


def facts(bench: Bench) -> None:
    """Accuracy on true and swapped-object claims about wikidata's facts, whose relations are made single-valued."""
    names = {entity["id"]: entity["name"] for entity in bench.records["entity"]}
    ids = {relation["name"]: relation["id"] for relation in bench.records["relation"]}
    stored = {name: [fact for fact in bench.records["fact"] if fact["relation"] == ids[name]] for name in WORDINGS}
    marks: dict[str, dict[str, list[bool]]] = {name: defaultdict(list) for name in (*WORDINGS, "overall")}
    with bench.wikidata() as server, server.restoring(LARGE):
        server.write(LARGE, (step for name in WORDINGS for step in single_valued(ids[name], stored[name])))
        for name, wordings in WORDINGS.items():
            for right, claims in written_claims(wordings, stored[name], names).items():
                marks[name][right] = [judge(bench, server, LARGE, claim, {right}) == right for claim in claims]
                marks["overall"][right] += marks[name][right]
    for name, kinds in marks.items():
        true, swapped = (statistics.mean(kind) for kind in kinds.values())
        print(f"{name}: accuracy {(true + swapped) / 2:.3f}; true {true:.3f}, swapped {swapped:.3f}")
