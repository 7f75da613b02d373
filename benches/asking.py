"""The benchmarks of Ask on a server that has nothing else to do."""

import random

from context import LARGE, Bench
from driver import Driver
from generated import grow
from harness import Server, milliseconds, query_messages, rows, spread

SCALE_ENTITIES, SCALE_FACTS = 1_050_000, 5_000_000


def ask(bench: Bench) -> None:
    """One client, each question once: with the whole model, and without each part."""
    for flags in ([], ["--without", "entity-memory"], ["--without", "tail-attention"]):
        with bench.wikidata(*flags) as server:
            print(*flags, spread([milliseconds(server.ask, LARGE, text) for text in bench.questions("wikidata")]))


def hub(bench: Bench) -> None:
    """Questions at and through an entity with 100,000 facts."""
    table = "".join(f"sensor-{number},Umber Depot,maker {number % 7}\n" for number in range(100_000))
    questions = ["What is located in Umber Depot?", "Who made the sensors that are located in Umber Depot?"]
    with bench.scratch() as folder, bench.empty() as server:
        (folder / "hub.csv").write_text("name,located_in,made_by\n" + table)
        server.run("import", folder / "hub.csv")
        server.wait_until_idle()
        for question in questions:
            times = [milliseconds(server.ask, "", question, always_answer=True) for _ in range(20)]
            reply = server.ask("", question, always_answer=True)
            print(f"{question} {reply.total_answers} answers, partial {reply.partial}, {spread(times)}")


def scale(bench: Bench) -> None:
    """Ask on wikidata, and on a memory that holds it among ten times the facts."""
    grown = bench.extended("scale", lambda server: grow(bench, server, SCALE_ENTITIES, SCALE_FACTS))
    medians, sizes, answers = [], [], []
    for name, data in {LARGE: bench.data, f"{SCALE_FACTS:,} facts": grown}.items():
        with bench.serving(data) as server:
            server.wait_until_idle()
            figures = Driver(bench, server).ask_closed(1)
            medians.append(figures.median)
            sizes.append(server.resident_megabytes())
            replies = (server.ask(LARGE, question) for question in bench.questions("wikidata")[:200])
            answers.append([[answer.entity.id for answer in reply.answers[:1]] for reply in replies])
            print(f"{name}: {figures}; {sizes[-1]:.0f} MB resident")
    same = sum(plain == large for plain, large in zip(*answers, strict=True))
    print(f"{medians[1] / medians[0]:.2f}x the time, {sizes[1] / sizes[0]:.2f}x the memory")
    print(f"the same first answer to {same} of {len(answers[0])} questions")


def recall(bench: Bench) -> None:
    """SearchHeadPairs against `exhaustive`, on questions whose subject's every word is misspelt."""
    names = {entity["id"]: entity["name"].lower() for entity in bench.records["entity"]}
    queries: list[str] = []
    for row in rows(bench.sets / "qa/wikidata/dev.jsonl"):
        name, question = names[row["routes"][0]["subject"]], row["question"].lower()
        if name in question and len(queries) < 300:
            queries.append(question.replace(name, " ".join(misspell(word) for word in name.split())))

    with bench.wikidata() as server, server.restoring(LARGE):

        def measure(label: str) -> None:
            server.wait_until_idle()
            found = total = 0
            for query in queries:
                fast, exact = (head_pairs(server, query, exhaustive) for exhaustive in (False, True))
                found, total = found + len(fast & exact), total + len(exact)
            print(f"{label}: recall@10 {found / total:.4f} on {len(queries)} queries")

        measure("whole memory")
        doomed = random.sample(sorted(names), len(names) // 2)
        server.write(LARGE, ({"delete_entity": entity} for entity in doomed))
        measure("half the entities deleted")


def misspell(word: str) -> str:
    """Two letters are put in, so that neither the alias index nor the one-typo lookup finds it."""
    for _ in range(2):
        at = random.randint(1, len(word))
        word = word[:at] + random.choice("aeiouhr") + word[at:]
    return word


def head_pairs(server: Server, query: str, exhaustive: bool) -> set[tuple[str, str, bool]]:
    request = query_messages.SearchHeadPairsRequest(namespace=LARGE, query=query, exhaustive=exhaustive)
    return {(pair.entity, pair.relation, pair.inverse) for pair in server.query.SearchHeadPairs(request).head_pairs}
