"""The benchmark of what HTTP and MCP add to a call, beside gRPC."""

import itertools
import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from typing import Any

from context import LARGE, Bench
from harness import BINARY, Server, side_by_side

Send = Callable[[Any], object]


def post(connection: HTTPConnection, route: str, body: object) -> Any:
    connection.request("POST", route, json.dumps(body).encode())
    reply = connection.getresponse()
    if reply.status != 200:
        raise RuntimeError(reply.read())
    return json.load(reply)


@contextmanager
def mcp(server: Server) -> Iterator[Callable[[str, object], Any]]:
    """Speaks the protocol directly, so that no client library's time counts."""
    command, numbers = [BINARY, "mcp", "--server", server.address, "--namespace", LARGE], itertools.count()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)

        def call(method: str, params: object) -> Any:
            send(id=next(numbers), method=method, params=params)
            result = json.loads(next(process.stdout or iter(())))["result"]
            if result.get("isError"):
                raise RuntimeError(result)
            return result

        client = {"name": "bench", "version": "1"}
        call("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send(method="notifications/initialized")
        yield lambda tool, arguments: call("tools/call", {"name": tool, "arguments": arguments})


def compare(title: str, ways: dict[str, Send], requests: list[Any]) -> None:
    """Each request is sent once beforehand, so that no way gains from the word cache that another filled."""
    for request in requests:
        ways["gRPC"](request)
    print(f"{title}:", ", ".join(f"{way} {timed.median:.2f} ms" for way, timed in side_by_side(ways, requests).items()))


def interfaces(bench: Bench) -> None:
    with bench.wikidata("--http", "127.0.0.1:0") as server, mcp(server) as tool:
        address = next(line for line in server.said if "HTTP on" in line).strip().split("://")[1]
        http = partial(post, HTTPConnection(address))
        asking: dict[str, Send] = {
            "gRPC": partial(server.ask, LARGE),
            "HTTP": lambda text: http("/factmem.v1.QueryService/Ask", {"namespace": LARGE, "question": text}),
            "MCP": lambda text: tool("ask", {"question": text}),
        }
        embedding: dict[str, Send] = {
            "gRPC": server.embed,
            "HTTP": lambda texts: http("/factmem.v1.QueryService/Embed", {"texts": texts}),
            "OpenAI's route": lambda texts: http("/v1/embeddings", {"input": texts, "encoding_format": "base64"}),
        }
        reranking: dict[str, Send] = {
            "gRPC": lambda texts: server.rerank({"query": texts[0], "passages": texts}, without_knowledge=False),
            "Cohere's route": lambda texts: http("/v2/rerank", {"query": texts[0], "documents": texts}),
        }
        compare("Ask", asking, bench.distinct_questions[:200])
        for size, repeats in (1, 100), (1000, 3):
            batches = [bench.written_facts[at * size : (at + 1) * size] for at in range(repeats)]
            compare(f"Embed, {size} texts", embedding, batches)
            compare(f"Rerank, {size} passages", reranking, batches)
