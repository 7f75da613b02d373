"""Each key reaches what it should and no more, by every way in."""

import json
import re
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection

import grpc
import pytest
from harness import BINARY, PATIENCE, SERVICES, bearer, environment, messages

from .calls import METHODS, each_transport, health, http, request_for
from .contents import decoded, fact
from .keys import OTHER, OWN, READER, TENANT, TENANT_READER, WRITER, guarded_server
from .sizes import report

# A method that is not listed must be closed to such a key, so a new one cannot be left open unawares.
OPEN_TO_READERS = {
    *("Export", "ListFacts", "GetDocument", "ListDocuments", "History", "Watch", "GetEntity", "SearchEntities"),
    *("ListNamespaces", "Backup", "Ask", "SearchHeadPairs", "Search", "Rerank", "Verify", "MatchClaim"),
    *("FindCauses", "Embed", "Info"),
}
OPEN_TO_ANY_KEY = {"ListNamespaces", "Embed", "Info"}
NAMESPACED = {name for name, method in METHODS.items() if "namespace" in method.input_type.fields_by_name}
WRONG_KEYS = [None, "another-secret-7f3a9c1e5b", WRITER[:-1], WRITER + "0", WRITER.upper()]
ROUTES = {
    "/v1/rerank": {"query": "capital", "documents": ["Tarn"]},
    "/v2/rerank": {"query": "capital", "documents": ["Tarn"]},
    "/rerank": {"query": "capital", "texts": ["Tarn"]},
    "/v1/embeddings": {"input": "Tarn"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with guarded_server(tmp_path_factory.mktemp("guarded")) as server:
        yield server


def listing(server, key=WRITER):
    return list(server.memory.ListNamespaces(messages.ListNamespacesRequest(), metadata=bearer(key)).namespaces)


def let_in(server, call, key, namespace, refusal):
    """The methods that do not give that refusal. Requests are blank, so most then fail in another way."""

    def status(method):
        fields = {"namespace": namespace, "after_revision": 0}
        fields = {name: value for name, value in fields.items() if name in method.input_type.fields_by_name}
        return call(server, method, request_for(method, **fields), key=key).status

    statuses = {name: status(method) for name, method in METHODS.items()}
    assert {"UNAUTHENTICATED", "PERMISSION_DENIED"} & set(statuses.values()) <= {refusal}
    return {name for name, status in statuses.items() if status != refusal}


@each_transport
def test_every_method_is_closed_to_keys_without_the_right(server, call):
    before = listing(server)
    for key in WRONG_KEYS:
        assert let_in(server, call, key, OWN, "UNAUTHENTICATED") == set()
    for key, namespace, allowed in [
        (READER, OWN, OPEN_TO_READERS),
        (TENANT, OTHER, OPEN_TO_ANY_KEY),
        (TENANT, "", OPEN_TO_ANY_KEY),
        (TENANT_READER, OTHER, OPEN_TO_ANY_KEY),
        (TENANT_READER, OWN, OPEN_TO_ANY_KEY | NAMESPACED & OPEN_TO_READERS),
    ]:
        assert let_in(server, call, key, namespace, "PERMISSION_DENIED") == allowed, (key, namespace)
    assert listing(server) == before
    report(f"Access, {call.__name__}", {"methods": len(METHODS)})


@each_transport
def test_every_method_is_open_to_keys_with_the_right(tmp_path, call):
    with guarded_server(tmp_path) as server:
        assert let_in(server, call, TENANT, OWN, "PERMISSION_DENIED") == OPEN_TO_ANY_KEY | NAMESPACED
        assert let_in(server, call, WRITER, OTHER, "PERMISSION_DENIED") == METHODS.keys()


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_needs_a_key_and_names_no_service_that_the_walk_misses(server, version):
    reflect = server.channel.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
    list_services = b"\x3a\x00"
    with pytest.raises(grpc.RpcError) as refusal:
        list(reflect(iter([list_services])))
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    [listed] = reflect(iter([list_services]), metadata=bearer(READER))
    assert set(re.findall(rb"factmem[.\w]+", listed)) == {service.full_name.encode() for service in SERVICES}


def test_an_import_cannot_leave_its_namespace_after_its_first_message(server):
    before = listing(server)
    smuggled = messages.ImportRequest(namespace=OTHER, records=[decoded(fact("Velmora", "capital", "Halden"))])
    for stream in [[messages.ImportRequest(namespace=OWN), smuggled], [messages.ImportRequest(), smuggled], []]:
        server.memory.Import.future(iter(stream), metadata=bearer(TENANT)).exception()
    assert [entry for entry in listing(server) if entry.name != OWN] == [entry for entry in before if entry.name != OWN]


def test_listings_and_metrics_show_only_a_keys_namespaces(server):
    for key, visible in [(READER, {OWN, OTHER}), (TENANT_READER, {OWN})]:
        assert {entry.name for entry in listing(server, key)} == visible
        metrics = http.get(f"{server.url}/metrics", headers=bearer(key)).text
        assert set(re.findall(r'namespace="([^"]*)"', metrics)) == visible
    assert http.get(f"{server.url}/metrics").status_code == 401


@pytest.mark.parametrize("route", ROUTES)
def test_drop_in_routes_are_guarded(server, route):
    def status(*headers):
        return http.post(server.url + route, json=ROUTES[route], headers=list(headers)).status_code

    assert status() == status(*bearer(WRITER[:-1])) == 401
    assert status(*bearer(TENANT_READER), ("factmem-namespace", OWN)) == 200
    if "rerank" in route:
        assert status(*bearer(TENANT), ("factmem-namespace", OTHER)) == status(*bearer(TENANT)) == 403


def test_a_refusal_keeps_its_connection_or_says_that_it_closes(server):
    def slow_body():
        time.sleep(0.1)
        yield b"{}"

    # Where a reply says that it closes, this client connects again.
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=PATIENCE)) as connection:
        for body in (slow_body(), b"{}"):
            connection.request("POST", "/factmem.v1.QueryService/Ask", body, {"Content-Length": "2"})
            with connection.getresponse() as response:
                assert (response.status, b"UNAUTHENTICATED" in response.read()) == (401, True)


def test_health_and_the_consoles_files_need_no_key(server):
    assert health(server) == "SERVING"
    assert [http.get(server.url + path).status_code for path in ("/health", "/")] == [200, 200]


def test_mcp_with_a_read_only_key_asks_but_cannot_write(server):
    command = [BINARY, "mcp", "--server", server.address, "--namespace", OTHER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    before, head_pair = listing(server), {"subject": "Velmora", "relation": "capital"}
    with subprocess.Popen(command, env=environment({"FACTMEM_API_KEY": READER}), **pipes) as mcp:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=mcp.stdin, flush=True)

        def result(id, method, **params):
            send(id=id, method=method, params=params)
            return json.loads(mcp.stdout.readline())["result"]

        client = {"name": "test", "version": "1"}
        result("start", "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        asked = result("ask", "tools/call", name="ask", arguments={"question": "What is the capital of Velmora?"})
        assert "Tarn" in asked["content"][0]["text"]
        for tool, arguments in [
            ("remember", {"facts": [head_pair | {"object": "Halden"}]}),
            ("replace", head_pair | {"objects": ["Halden"]}),
            ("forget", head_pair),
        ]:
            refused = result(tool, "tools/call", name=tool, arguments=arguments)
            assert (refused["isError"], "key" in refused["content"][0]["text"]) == (True, True)
        mcp.stdin.close()
        mcp.wait(PATIENCE)
    assert listing(server) == before
