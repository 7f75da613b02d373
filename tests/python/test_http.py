"""Every call over HTTP, held against the same call over gRPC."""

import base64
import json

import grpc
import httpx
import pytest
from google.protobuf import json_format
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from harness import PATIENCE, ROOT, SERVICES, Server, messages, put

METHODS = {method.name: method for service in SERVICES for method in service.methods}
FACT = {"subject": "billing-api", "relation": "owned_by", "object": "Team Ledger"}
TEXT = "The flood caused the outage."
SEED = [
    put(**FACT),
    put("Team Ledger", "led_by", "Ines Okafor"),
    {"put": {"document": {"id": "postmortem", "text": TEXT, "metadata": {"team": "ops"}}}},
    {"put": {"entity": {"id": "planet", "name": "Mercury"}}},
    {"put": {"entity": {"id": "metal", "name": "Mercury"}}},
]
READS = {
    "Export": {},
    "ListFacts": {"filter": {"subject": "billing-api"}},
    "GetDocument": {"id": "postmortem"},
    "ListDocuments": {"metadata": {"team": "ops"}},
    "History": {"subject": "billing-api"},
    "Watch": {"afterRevision": "0"},
    "GetEntity": {"entity": "team ledger"},
    "SearchEntities": {"query": "ledger"},
    "ListNamespaces": {},
    "Backup": {},
    "Ask": {"question": "Who owns billing-api?"},
    "SearchHeadPairs": {"query": "Who owns billing-api?"},
    "Search": {"query": "outage"},
    "Rerank": {"query": "billing-api", "passages": ["Tea is hot.", "Page Team Ledger."]},
    "Verify": {"claim": "billing-api is owned by Team Ledger"},
    "MatchClaim": {"claim": TEXT},
    "FindCauses": {"text": TEXT, "returnEvents": True},
    "Embed": {"texts": ["žluťoučký 猫"]},
    "Info": {},
}
WRITES = {
    "Write": {"operations": [put("billing-api", "written_in", "Go")], "expectedRevision": "1"},
    "Import": {"records": [{"fact": FACT | {"object": "Team Harbour"}}]},
    "Rollback": {"revision": "0"},
    "Compact": {"beforeRevision": "1"},
    "Purge": {"entity": "Ines Okafor"},
    "MergeEntities": {"into": "planet", "entities": ["metal"]},
    "DropNamespace": {},
    "LoadHeads": {"weights": base64.b64encode((ROOT / "weights/answer.safetensors").read_bytes()).decode()},
}


def path_of(name):
    return f"/{METHODS[name].containing_service.full_name}/{name}"


def parsed(descriptor, body):
    return json_format.ParseDict(body, getattr(messages, descriptor.name)())


def over_grpc(server, name, body):
    """The reply, or a stream's first message."""
    method = METHODS[name]
    call = getattr(server.memory, name, None) or getattr(server.query, name)
    request = parsed(method.input_type, body)
    reply = call(iter([request]) if method.client_streaming else request, timeout=PATIENCE)
    return next(reply) if method.server_streaming else reply


def over_http(http, name, body):
    """Likewise."""
    with http.stream("POST", path_of(name), json=body) as reply:
        assert reply.status_code == 200, reply.read()
        kind = "application/x-ndjson" if METHODS[name].server_streaming else "application/json"
        assert reply.headers["content-type"] == kind
        return parsed(METHODS[name].output_type, json.loads(next(reply.iter_lines())))


@pytest.mark.parametrize("name", METHODS)
def test_a_call_has_the_same_reply_as_over_grpc(server, http, namespace, name):
    # A write cannot be made twice in one namespace, so each protocol has its own.
    names = [namespace, f"{namespace}-twin" if name in WRITES else namespace]
    for each in set(names):
        server.write(each, *SEED)
    is_namespaced = "namespace" in METHODS[name].input_type.fields_by_name
    first, second = ((READS | WRITES)[name] | ({"namespace": each} if is_namespaced else {}) for each in names)
    assert over_http(http, name, first) == over_grpc(server, name, second)


def test_a_reply_is_spelt_as_protobuf_json(http, namespace):
    reply = http.post(path_of("Write"), json={"namespace": namespace, "operations": [put(**FACT)]})
    assert reply.json() == {"revision": "1", "changes": {"added": "1", "newEntities": "2", "newRelations": "1"}}


def test_a_request_may_have_the_protos_names_plain_numbers_and_any_content_type(http, namespace):
    body = json.dumps({"namespace": namespace, "expected_revision": 0, "operations": [put(**FACT)]})
    reply = http.post(path_of("Write"), content=body, headers={"content-type": "application/x-www-form-urlencoded"})
    assert reply.json()["revision"] == "1"


def test_an_empty_body_is_an_empty_message(http):
    assert http.post(path_of("Info")).json()["version"] == http.post(path_of("Info"), json={}).json()["version"]


def test_an_import_of_several_messages_is_one_revision_and_exports_in_several_lines(http, namespace):
    documents = [{"id": f"page-{number}", "text": "word " * 150_000} for number in range(3)]
    body = "\n".join(json.dumps({"namespace": namespace, "records": [{"document": each}]}) for each in documents)
    assert http.post(path_of("Import"), content=body).json() == {"revision": "1", "changes": {"added": "3"}}
    lines = http.post(path_of("Export"), json={"namespace": namespace}).text.splitlines()
    assert len(lines) > 1
    assert [record["document"] for line in lines for record in json.loads(line)["records"]] == documents


def test_an_import_with_a_broken_last_message_changes_nothing(server, http, namespace):
    body = json.dumps({"namespace": namespace, "records": [{"fact": FACT}]}) + '\n{"records": ['
    assert http.post(path_of("Import"), content=body).status_code == 400
    assert server.write(namespace).revision == 0


def test_a_watch_sends_each_revision_as_it_is_made(server, http, namespace):
    with http.stream("POST", path_of("Watch"), json={"namespace": namespace}) as reply:
        lines = map(json.loads, reply.iter_lines())
        for revision in "123":
            server.write(namespace, put("counter", "reached", revision))
            assert next(lines)["revision"] == revision


def test_an_error_in_a_stream_is_its_last_line(tmp_path):
    with Server(tmp_path) as server, httpx.stream("POST", server.url + path_of("Watch"), timeout=PATIENCE) as reply:
        assert server.stop() == 0
        assert [json.loads(line)["error"]["status"] for line in reply.iter_lines()] == ["UNAVAILABLE"]


@pytest.mark.parametrize(
    ("name", "body", "status", "reason"),
    [
        ("Write", {"operations": [put(" ", "owned_by", "Team Ledger")]}, 400, "INVALID_FIELD"),
        ("Ask", {"question": ""}, 400, "INVALID_FIELD"),
        ("GetEntity", {"entity": "biling-api"}, 404, "UNKNOWN_NAME"),
        ("GetEntity", {"entity": "Mercury"}, 400, "AMBIGUOUS_NAME"),
        ("Write", {"operations": [put(**FACT)], "expectedRevision": "7"}, 409, "REVISION_CONFLICT"),
    ],
)
def test_an_error_and_its_details_are_those_of_grpc(server, http, namespace, name, body, status, reason):
    server.write(namespace, *SEED)
    body = body | {"namespace": namespace}
    with pytest.raises(grpc.RpcError) as failure:
        over_grpc(server, name, body)
    expected = rpc_status.from_call(failure.value)
    reply = http.post(path_of(name), json=body)

    assert reply.status_code == status
    spelling = {"code": status, "status": failure.value.code().name}
    assert reply.json() == {"error": json_format.MessageToDict(expected) | spelling}
    info = error_details_pb2.ErrorInfo()
    assert any(detail.Unpack(info) for detail in expected.details)
    assert (info.domain, info.reason) == ("factmem", reason)


def test_a_bad_request_names_the_field_at_fault(http, namespace):
    operations = [put(**FACT), put(" ", "owned_by", "Team Ledger")]
    error = http.post(path_of("Write"), json={"namespace": namespace, "operations": operations}).json()["error"]
    violations = [each for detail in error["details"] for each in detail.get("fieldViolations", [])]
    assert [violation["field"] for violation in violations] == ["operations[1].subject"]


def test_a_stream_that_cannot_start_has_an_http_status(http, namespace):
    reply = http.post(path_of("Watch"), json={"namespace": namespace, "afterRevision": "7"})
    assert (reply.status_code, reply.json()["error"]["status"]) == (400, "OUT_OF_RANGE")


@pytest.mark.parametrize(
    "body",
    [b'{"question": "Who?", "limt": 1}', b'{"question": 1}', b'{"question": "Who?"', b'{"question": "\xff"}', b"[]"],
)
def test_a_body_that_is_not_the_request_is_refused(http, body):
    reply = http.post(path_of("Ask"), content=body)
    assert (reply.status_code, reply.json()["error"]["status"]) == (400, "INVALID_ARGUMENT")
