"""What the HTTP port refuses by itself. Above all, another site's page must not reach its visitor's server."""

import httpx
import pytest
from harness import Server, bearer, put

WRITE = "/factmem.v1.MemoryService/Write"
KEY = "the-guard-tests-own-key"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        # A name that was made to resolve to loopback is its own origin.
        {"host": "elsewhere.example", "origin": "http://elsewhere.example"},
        {"host": "localhost.elsewhere.example"},
        {"host": "127.0.0.1.elsewhere.example"},
    ],
    ids=str,
)
def test_a_foreign_origin_or_host_is_refused_and_writes_nothing(server, http, namespace, headers):
    reply = http.post(WRITE, json={"namespace": namespace, "operations": [put("a", "b", "c")]}, headers=headers)
    assert (reply.status_code, reply.json()["error"]["status"]) == (403, "PERMISSION_DENIED")
    assert server.write(namespace).revision == 0


@pytest.mark.parametrize("host", ["localhost", "localhost:8080", "127.0.0.1:8080", "[::1]:8080"])
def test_a_page_of_the_server_itself_is_served(http, host):
    assert http.post(WRITE, headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_with_a_key_any_host_is_served_but_no_other_origin(tmp_path):
    headers = dict(bearer(KEY), host="memory.example")
    with Server(tmp_path, "--api-key", KEY) as server:
        assert httpx.post(server.url + WRITE, headers=headers).status_code == 200
        foreign = headers | {"origin": "https://elsewhere.example"}
        assert httpx.post(server.url + WRITE, headers=foreign).status_code == 403


@pytest.mark.parametrize(
    ("path", "request_parts"),
    [
        (WRITE, {"headers": {"origin": "https://elsewhere.example"}}),
        (WRITE, {"content": "{"}),
        (WRITE, {"content": bytes((64 << 20) + 1)}),
        ("/nowhere", {}),
        ("/v1/embeddings", {"json": {"input": "tea", "dimensions": 1}}),
    ],
    ids=["origin", "malformed", "oversized", "route", "dimensions"],
)
def test_a_refusal_by_the_http_port_itself_has_a_reason_too(http, path, request_parts):
    details = http.post(path, **request_parts).json()["error"]["details"]
    assert [detail["domain"] for detail in details if "reason" in detail] == ["factmem"]
