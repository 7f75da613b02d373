"""The clients in examples/, each run as its header says."""

import json
import re
import sys

import pytest
from harness import ROOT, Server, run

KEY = "the-examples-own-key"
CLIENTS = {
    "python": [sys.executable, ROOT / "examples/python/client.py"],
    "node": ["node", ROOT / "examples/node/client.js"],
    "grpcurl": [ROOT / "examples/grpcurl.sh"],
}


@pytest.fixture(scope="module", params=[{}, {"FACTMEM_API_KEY": KEY}], ids=["open", "keyed"])
def settings(request, tmp_path_factory):
    """The variables that lead a client to a running server."""
    with Server(tmp_path_factory.mktemp("data"), env=request.param) as server:
        yield request.param | {"FACTMEM_SERVER": server.address}


@pytest.mark.parametrize("client", ["python", "node"])
def test_a_program_writes_asks_reranks_and_watches(settings, client):
    assert run(*CLIENTS[client], env=settings).stdout.splitlines() == [
        "wrote revision 1",
        "answer: Ines Okafor",
        "best passage: Team Ledger is paged at extension 4200.",
        "added: billing-api owned_by Team Ledger",
        "added: Team Ledger led_by Ines Okafor",
    ]


def test_grpcurl_writes_asks_reranks_and_watches(settings):
    printed = run(*CLIENTS["grpcurl"], env=settings).stdout
    written, asked, reranked, watched = map(json.loads, re.split(r"\n(?=\{)", printed))
    assert written["revision"] == "1"
    assert [answer["entity"]["name"] for answer in asked["answers"]] == ["Ines Okafor"]
    assert [result["index"] for result in reranked["results"]] == [1]
    assert [added["fact"]["object"] for added in watched["added"] if "fact" in added] == ["Team Ledger", "Ines Okafor"]
