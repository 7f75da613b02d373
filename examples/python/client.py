"""Writes two facts, and then asks, reranks and watches.

pip install -r examples/python/requirements.txt
python examples/python/client.py
"""

import os
import sys
from pathlib import Path

import grpc

# The stubs are compiled as the program starts. `python -m grpc_tools.protoc` can write them out instead.
sys.path.append(str(Path(__file__).resolve().parents[2] / "proto"))
memory_pb, memory_grpc = grpc.protos_and_services("factmem/v1/memory.proto")
query_pb, query_grpc = grpc.protos_and_services("factmem/v1/query.proto")
history_pb = grpc.protos("factmem/v1/history.proto")
retrieval_pb = grpc.protos("factmem/v1/retrieval.proto")

NAMESPACE = "example-python"
FACTS = [
    {"subject": "billing-api", "relation": "owned_by", "object": "Team Ledger"},
    {"subject": "Team Ledger", "relation": "led_by", "object": "Ines Okafor"},
]
PASSAGES = ["Team Harbour is paged at extension 4100.", "Team Ledger is paged at extension 4200."]

key = os.environ.get("FACTMEM_API_KEY")
metadata = [("authorization", f"Bearer {key}")] if key else []

with grpc.insecure_channel(os.environ.get("FACTMEM_SERVER", "127.0.0.1:50051")) as channel:
    memory = memory_grpc.MemoryServiceStub(channel)
    query = query_grpc.QueryServiceStub(channel)

    write = memory_pb.WriteRequest(namespace=NAMESPACE, operations=[{"put": {"fact": fact}} for fact in FACTS])
    revision = memory.Write(write, metadata=metadata).revision
    print(f"wrote revision {revision}")

    ask = query_pb.AskRequest(namespace=NAMESPACE, question="Who leads the team that owns billing-api?")
    for answer in query.Ask(ask, metadata=metadata).answers:
        print(f"answer: {answer.entity.name}")

    # Neither passage names billing-api: it is the stored fact that tells them apart.
    rerank = retrieval_pb.RerankRequest(namespace=NAMESPACE, query="who do I page about billing-api", passages=PASSAGES)
    best = query.Rerank(rerank, metadata=metadata).results[0]
    print(f"best passage: {PASSAGES[best.index]}")

    # A watch never ends by itself. This one starts just before the write, and stops once it has seen it.
    watch = history_pb.WatchRequest(namespace=NAMESPACE, after_revision=revision - 1)
    for record in next(memory.Watch(watch, metadata=metadata)).added:
        if record.HasField("fact"):
            print(f"added: {record.fact.subject} {record.fact.relation} {record.fact.object}")
