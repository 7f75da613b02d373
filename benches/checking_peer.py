"""Off-the-shelf fact-checking in f32: bm25s, and the default models on ONNX Runtime.

`checking_peer.py serve verify|match FOLDER` answers Verify or MatchClaim over gRPC, from that set's corpus.
`checking_peer.py reference [MODEL]` prints the tests' reference logits.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from checking import documents
from harness import CORES, answer, checking_messages, rows
from huggingface_hub import cached_assets_path, hf_hub_download
from keywords import Keywords
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from peer import FERRY, PAIR_TOKENS, REFERENCE_TEXTS, RERANKER, Feed, Model, fastest_batch, session
from transformers import AutoConfig, AutoModelForSequenceClassification

ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LIGHT_ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
VERDICTS = {"entailment": "VERDICT_SUPPORTS", "contradiction": "VERDICT_REFUTES", "neutral": "VERDICT_NOT_ENOUGH_INFO"}
SENTENCES, EVIDENCE, PREMISES, ARTICLES = 15, 5, 2, 20
REFERENCE_PAIRS = [
    ("Tarn has been the capital of Velmora since 1911.", "Velmora's capital is Tarn."),
    ("Tarn has been the capital of Velmora since 1911.", "Velmora has never had a capital."),
    ("Tarn has been the capital of Velmora since 1911.", "Velmora exports timber."),
    (REFERENCE_TEXTS[2], "Zoë’s team works in 北京 — not in Malmö."),
    ("The ferry is painted blue. " + FERRY * 14 + "It carries forty cars.", "A blue boat takes cars to the islands."),
]


def classifier(name: str) -> Any:
    return AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")


def pair_model(name: str, forward: Callable[[Feed], Any]) -> Model:
    return Model(hf_hub_download(name, "tokenizer.json"), PAIR_TOKENS, forward)


def exported(name: str) -> Path:
    """Exports the model on first use, and fuses its operators with ONNX Runtime's transformer optimizer."""
    path = Path(cached_assets_path("factmem", name), "model.onnx")
    if not path.exists():
        draft = path.with_stem("draft")
        feed = pair_model(name, dict).tokenize(REFERENCE_PAIRS)
        torch.onnx.export(
            classifier(name),
            tuple(map(torch.from_numpy, feed.values())),
            draft,
            input_names=list(feed),
            dynamic_axes={key: {0: "batch", 1: "tokens"} for key in feed},
            opset_version=17,
            dynamo=False,
        )
        fusions = FusionOptions("bert")
        # On DeBERTa's graph, symbolic shape inference runs for many minutes.
        fusions.enable_shape_inference = name == RERANKER
        optimize_model(str(draft), optimization_options=fusions).save_model_to_file(str(draft))
        draft.rename(path)
    return path


def onnx_classifier(name: str) -> Model:
    model = session(exported(name), CORES)
    inputs = [each.name for each in model.get_inputs()]
    return pair_model(name, lambda feed: model.run(None, {key: feed[key] for key in inputs})[0])


class Ranker:
    """BM25 over `texts` picks `depth` candidates, which the cross-encoder orders by their `passages`."""

    def __init__(self, folder: Path, texts: list[str], passages: list[str], depth: int) -> None:
        self.passages, self.depth, self.keywords = passages, depth, Keywords(texts)
        self.reranker = onnx_classifier(RERANKER)
        claims = [row["claim"] for row in rows(folder / "train.jsonl")[:10]]
        self.batch = fastest_batch(
            self.reranker,
            [{"query": claim, "passages": [passages[at] for at in self.candidates(claim)]} for claim in claims],
        )

    def candidates(self, claim: str) -> Any:
        return self.keywords.search(claim, self.depth)

    def rank(self, claim: str) -> list[int]:
        found = self.candidates(claim)
        logits = self.reranker.run([(claim, self.passages[at]) for at in found], self.batch)[:, 0]
        return list(found[np.argsort(-logits)])


def verifier(folder: Path) -> Callable[[Any, object], Any]:
    """The sets have one sentence a line. Each is read after its title, which says what its pronouns mean."""
    sentences = [(document, line) for document in documents(folder) for line in document["text"].splitlines()]
    passages = [f"{document['title']}: {line}" for document, line in sentences]
    ranker, deberta = Ranker(folder, passages, passages, SENTENCES), onnx_classifier(ENTAILMENT)
    labels = AutoConfig.from_pretrained(ENTAILMENT).id2label

    def verify(request: Any, _context: object) -> Any:
        best = ranker.rank(request.claim)[:EVIDENCE]
        odds = np.exp(deberta.run([(" ".join(passages[at] for at in best[:PREMISES]), request.claim)])[0])
        return checking_messages.VerifyResponse(
            verdict=VERDICTS[labels[odds.argmax()]],
            probability=odds.max() / odds.sum(),
            evidence=[{"document": sentences[at][0]["id"], "sentence": {"text": sentences[at][1]}} for at in best],
        )

    return verify


def matcher(folder: Path) -> Callable[[Any, object], Any]:
    articles = documents(folder)
    heads = [f"{article['metadata'].get('claim', '')} {article['title']}" for article in articles]
    texts = [f"{head} {article['text']}" for head, article in zip(heads, articles, strict=True)]
    ranker = Ranker(folder, texts, heads, ARTICLES)

    def match_claim(request: Any, _context: object) -> Any:
        best = (articles[at] for at in ranker.rank(request.claim)[: request.limit or 10])
        matches = [{"document": each["id"], "title": each["title"], "metadata": each["metadata"]} for each in best]
        return checking_messages.MatchClaimResponse(matches=matches)

    return match_claim


def print_reference(name: str = LIGHT_ENTAILMENT) -> None:
    deberta = classifier(name)

    def forward(feed: Feed) -> Any:
        return deberta(**{key: torch.from_numpy(array) for key, array in feed.items()}).logits.detach().numpy()

    logits = pair_model(name, forward).run(REFERENCE_PAIRS, 1).astype(float).round(6).tolist()
    scored = zip(REFERENCE_PAIRS, logits, strict=True)
    print(json.dumps([{"premise": pair[0], "hypothesis": pair[1], "logits": row} for pair, row in scored], indent=2))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", "verify", folder]:
            answer(Verify=verifier(Path(folder)))
        case ["serve", "match", folder]:
            answer(MatchClaim=matcher(Path(folder)))
        case ["reference", *name]:
            print_reference(*name)
        case _:
            sys.exit(__doc__)
