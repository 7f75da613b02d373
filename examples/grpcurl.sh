#!/usr/bin/env bash
# Writes two facts, and then asks, reranks and watches. The server's reflection stands in for the protos.
set -euo pipefail

call() {
    grpcurl -plaintext ${FACTMEM_API_KEY:+-H "authorization: Bearer $FACTMEM_API_KEY"} -d "$2" "${@:3}" \
        "${FACTMEM_SERVER:-127.0.0.1:50051}" "factmem.v1.$1"
}

call MemoryService/Write '{"namespace": "example-grpcurl", "operations": [
    {"put": {"fact": {"subject": "billing-api", "relation": "owned_by", "object": "Team Ledger"}}},
    {"put": {"fact": {"subject": "Team Ledger", "relation": "led_by", "object": "Ines Okafor"}}}]}'

call QueryService/Ask '{"namespace": "example-grpcurl", "question": "Who leads the team that owns billing-api?"}'

# Neither passage names billing-api: it is the stored fact that tells them apart.
call QueryService/Rerank '{"namespace": "example-grpcurl", "query": "who do I page about billing-api", "top_n": 1,
    "passages": ["Team Harbour is paged at extension 4100.", "Team Ledger is paged at extension 4200."]}'

# A watch never ends by itself, so this one has a deadline. grpcurl then exits with 64 + DEADLINE_EXCEEDED.
call MemoryService/Watch '{"namespace": "example-grpcurl", "after_revision": 0}' -max-time 3 || [ $? = 68 ]
