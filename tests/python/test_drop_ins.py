"""Other vendors' clients, unchanged but for the address."""

import base64
import math
import struct

import cohere
import openai
import pytest
from harness import messages, put

QUERY = "who do I page about billing-api"
PASSAGES = ["Tea is best hot.", "Team Harbour is paged at extension 4100.", "Team Ledger is paged at extension 4200."]
TEXTS = ["Tea is best hot.", "žluťoučký 猫"]


@pytest.fixture(scope="module")
def ranking(server):
    """What Rerank itself says, as (index, score), best first."""
    results = server.query.Rerank(messages.RerankRequest(query=QUERY, passages=PASSAGES)).results
    return [(result.index, pytest.approx(result.score, rel=1e-4)) for result in results]


@pytest.fixture(scope="module")
def embeddings(server):
    """What Embed itself says."""
    reply = server.query.Embed(messages.EmbedRequest(texts=TEXTS))
    return [pytest.approx(list(embedding.values), abs=1e-6) for embedding in reply.embeddings]


@pytest.fixture(params=[cohere.Client, cohere.ClientV2], ids=["v1", "v2"])
def reranker(request, server):
    return request.param(api_key="unused", base_url=server.url)


@pytest.fixture
def embedder(server):
    with openai.OpenAI(api_key="unused", base_url=f"{server.url}/v1", max_retries=0) as client:
        yield client.embeddings


def scores(reply):
    return [(result.index, result.relevance_score) for result in reply.results]


def test_cohere_gets_the_ranking_of_rerank(reranker, ranking):
    assert scores(reranker.rerank(model="any", query=QUERY, documents=PASSAGES)) == ranking
    assert scores(reranker.rerank(model="any", query=QUERY, documents=PASSAGES, top_n=2)) == ranking[:2]


def test_cohere_v1_may_send_objects_and_have_them_back(server, ranking):
    reply = cohere.Client(api_key="unused", base_url=server.url).rerank(
        query=QUERY, documents=[{"text": text} for text in PASSAGES], return_documents=True
    )
    assert [result.document.text for result in reply.results] == [PASSAGES[index] for index, _ in ranking]


@pytest.mark.parametrize(("team", "best"), [("Team Harbour", 1), ("Team Ledger", 2)])
def test_the_facts_of_the_namespace_in_the_header_decide_the_ranking(server, http, reranker, namespace, team, best):
    server.write(namespace, put("billing-api", "owned_by", team))
    headers = {"factmem-namespace": namespace}
    options = {"additional_headers": headers}
    assert (
        reranker.rerank(model="any", query=QUERY, documents=PASSAGES, request_options=options).results[0].index == best
    )
    assert http.post("/rerank", json={"query": QUERY, "texts": PASSAGES}, headers=headers).json()[0]["index"] == best


def test_cohere_raises_its_own_error_with_the_cause(reranker):
    with pytest.raises(cohere.BadRequestError, match="query"):
        reranker.rerank(model="any", query=" ", documents=PASSAGES)


def test_tei_gets_the_ranking_of_rerank(http, ranking):
    reply = http.post("/rerank", json={"query": QUERY, "texts": PASSAGES, "truncate": True})
    assert reply.json() == [{"index": index, "score": score} for index, score in ranking]


def test_tei_may_ask_for_logits_and_texts(http, ranking):
    results = http.post("/rerank", json={"query": QUERY, "texts": PASSAGES, "raw_scores": True, "return_text": True})
    assert [(result["index"], 1 / (1 + math.exp(-result["score"]))) for result in results.json()] == ranking
    assert [result["text"] for result in results.json()] == [PASSAGES[index] for index, _ in ranking]


# Unless it is told a format, the client asks for base64 and decodes it.
@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}, {"dimensions": 384}], ids=str)
def test_openai_gets_the_embeddings_of_embed(embedder, embeddings, options):
    reply = embedder.create(model="any", input=TEXTS, **options)
    assert [(item.index, item.embedding) for item in reply.data] == list(enumerate(embeddings))
    # The client itself does not look for missing fields.
    openai.types.CreateEmbeddingResponse.model_validate(reply.to_dict())


def test_openai_may_send_one_text_and_keep_the_base64(embedder, embeddings):
    (item,) = embedder.create(model="any", input=TEXTS[0], encoding_format="base64").data
    assert list(struct.unpack("<384f", base64.b64decode(item.embedding))) == embeddings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"input": [1, 2]}, "token"), ({"input": [[1, 2]]}, "token"), ({"input": TEXTS, "dimensions": 64}, "384")],
)
def test_openai_raises_its_own_error_for_what_cannot_be_served(embedder, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        embedder.create(model="any", **options)
