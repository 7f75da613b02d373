"""A request just past a limit is refused with the limit's number, changes nothing, and takes little memory."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import grpc
import pytest
from harness import PATIENCE, Server, messages, put

from .amounts import GIB, KIB, LIMITS, MIB, assert_names
from .calls import METHODS, assert_no_panic, each_transport, http, over_grpc, request_for
from .contents import document, entity, export, fact, load
from .sizes import long_only

MOST_MEMORY = 1.5 * GIB
TEXT, LIST = LIMITS["text_bytes"], LIMITS["list_bytes"]
MOST_NAMESPACES, MOST_IMPORT_BYTES = LIMITS["namespaces"], LIMITS["import_bytes"]
FACT = {"subject": "Velmora", "relation": "capital", "object": "Tarn"}


def text(length):
    return "x" * length


def texts(length):
    """Of that length together, and each within the limit of one text."""
    return [text(min(KIB, length - start)) for start in range(0, length, KIB)]


def putting(**record):
    return {"operations": [{"put": record}]}


# What is limited: the limit, the method, and a request's fields for an amount.
CASES = {
    "message": (LIMITS["message_bytes"], "Embed", lambda n: {"texts": [text(n)]}),
    "operations": (LIMITS["operations"], "Write", lambda n: {"operations": [{"delete_entity": "x"}] * n}),
    "id": (TEXT, "Write", lambda n: putting(entity={"id": text(n)})),
    "name": (TEXT, "Write", lambda n: putting(entity={"name": text(n)})),
    "description": (TEXT, "Write", lambda n: putting(entity={"id": "x", "description": text(n)})),
    "title": (TEXT, "Write", lambda n: putting(document={"id": "x", "title": text(n)})),
    "value": (TEXT, "Import", lambda n: {"records": [{"fact": FACT | {"object": text(n)}}]}),
    "question": (TEXT, "Ask", lambda n: {"question": text(n)}),
    "query": (TEXT, "Search", lambda n: {"query": text(n)}),
    "claim": (TEXT, "MatchClaim", lambda n: {"claim": text(n)}),
    "document": (LIMITS["document_bytes"], "Write", lambda n: putting(document={"id": "x", "text": text(n)})),
    "text with causes": (LIMITS["document_bytes"], "FindCauses", lambda n: {"text": text(n)}),
    "question's words": (LIMITS["question_words"], "Ask", lambda n: {"question": " ".join(["town"] * n)}),
    "query's tokens": (254, "Rerank", lambda n: {"query": " ".join(["town"] * n), "passages": ["Tarn"]}),
    "passages": (LIMITS["passages"], "Rerank", lambda n: {"query": "town", "passages": ["Tarn"] * n}),
    "passages' bytes": (
        LIMITS["passage_bytes"],
        "Verify",
        lambda n: {"claim": "Tarn is a town.", "passages": texts(n)},
    ),
    "aliases": (LIST, "Write", lambda n: putting(entity={"id": "x", "aliases": texts(n)})),
    "sources": (LIST, "Write", lambda n: putting(fact=FACT | {"sources": texts(n)})),
    "metadata": (LIST, "Write", lambda n: putting(document={"id": "x", "metadata": {"k": text(n - 1)}})),
    "namespace": (LIMITS["namespace_bytes"], "Write", lambda n: {"namespace": text(n), **putting(fact=FACT)}),
    "limit": (LIMITS["results"], "SearchEntities", lambda n: {"query": "Tarn", "limit": n}),
    "texts to embed": (LIMITS["embed_texts"], "Embed", lambda n: {"texts": ["Tarn"] * n}),
}
# At their limits these are long work, or have a length that depends on their encoding.
ONLY_PAST = {"message", "text with causes", "passages", "passages' bytes"}


def peak_memory(server):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())[1]) * KIB


def attempt(server, call, namespace, case, excess):
    limit, name, fields = CASES[case]
    request = request_for(METHODS[name], **fields(limit + excess))
    if hasattr(request, "namespace"):
        request.namespace = request.namespace or namespace
    return call(server, METHODS[name], request)


def test_info_lists_the_limits_that_are_tested(server):
    assert server.query.Info(messages.InfoRequest()).limits == LIMITS


@each_transport
@pytest.mark.parametrize("case", CASES)
def test_just_past_a_limit_is_refused_by_its_number(server, namespace, call, case):
    revision = server.write(namespace, put(**FACT)).revision
    outcome = attempt(server, call, namespace, case, excess=1)
    assert outcome.status in ("INVALID_ARGUMENT", "OUT_OF_RANGE", "RESOURCE_EXHAUSTED"), outcome.message
    assert_names(outcome.message, CASES[case][0])
    assert export(server, namespace)[0] == revision
    assert peak_memory(server) < MOST_MEMORY
    assert_no_panic(server.log)


@pytest.mark.parametrize("case", [case for case in CASES if case not in ONLY_PAST])
def test_a_request_at_its_limit_is_served(server, namespace, case):
    server.write(namespace, put(**FACT))
    outcome = attempt(server, over_grpc, namespace, case, excess=0)
    assert outcome.status == "OK", outcome.message
    assert peak_memory(server) < MOST_MEMORY


@pytest.mark.parametrize("count", [LIMITS["message_items"] + 1, 20_000_000], ids=["just past", "a full message"])
@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_a_flood_of_empty_records_is_refused_in_little_memory(data, transport, count):
    path = "/factmem.v1.MemoryService/Import"
    with Server(data) as server:
        if transport == "grpc":
            flood = messages.ImportRequest(records=[{}]).SerializeToString() * count
            refusal = server.channel.stream_unary(path).future(iter([flood])).exception().details()
        else:
            flood = b'{"records": [' + b"{}," * (count - 1) + b"{}]}"
            refusal = http.post(server.url + path, content=flood).json()["error"]["message"]
        assert peak_memory(server) < MOST_MEMORY
        assert_names(refusal, LIMITS["message_items"])


def test_a_page_is_cut_to_its_limits(server, namespace):
    entities = [entity(str(number), "Town") for number in range(101)]
    roads = [fact(str(a), "road", str(b)) for a in range(101) for b in range(100)]
    load(server, namespace, [*entities, *roads, *(document(str(number), text(100 * KIB)) for number in range(30))])
    wanted = {"namespace": namespace, "page_size": 2**32 - 1}
    facts = server.memory.ListFacts(messages.ListFactsRequest(**wanted))
    assert (len(facts.facts), bool(facts.next_page_token)) == (LIMITS["page_items"], True)
    documents = server.memory.ListDocuments(messages.ListDocumentsRequest(**wanted))
    assert (documents.ByteSize() < 1.2 * MIB, bool(documents.next_page_token)) == (True, True)


@long_only
def test_one_namespace_too_many_is_refused(data):
    with Server(data) as server:

        def write(number):
            return server.write(str(number), {"put": {"entity": {"id": "Tarn"}}}, timeout=PATIENCE)

        with ThreadPoolExecutor(32) as pool:
            list(pool.map(write, range(MOST_NAMESPACES)))
        for too_many in [lambda: write(MOST_NAMESPACES), lambda: load(server, "imported", [entity("Tarn", "Tarn")])]:
            with pytest.raises(grpc.RpcError) as refusal:
                too_many()
            assert_names(refusal.value.details(), MOST_NAMESPACES)
        assert server.write("0", put(**FACT)).revision == 2
        server.memory.DropNamespace(messages.DropNamespaceRequest(namespace="1"))
        assert write(MOST_NAMESPACES).revision == 1
        assert peak_memory(server) < MOST_MEMORY


@long_only
def test_an_import_past_its_limit_is_refused(data):
    message = messages.ImportRequest(records=[{"document": {"id": "x", "text": text(2 * MIB)}}])
    with Server(data) as server:
        with pytest.raises(grpc.RpcError) as refusal:
            server.memory.Import(repeat(message, MOST_IMPORT_BYTES // (2 * MIB) + 1), timeout=PATIENCE)
        assert_names(refusal.value.details(), MOST_IMPORT_BYTES)
        assert export(server, "default") == (0, [])
        assert peak_memory(server) < MOST_IMPORT_BYTES + MOST_MEMORY
