"""Any method of the descriptors, called in the same way over gRPC and over HTTP."""

import json
import time
from dataclasses import dataclass, field
from itertools import islice

import grpc
import httpx
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import PATIENCE, SERVICES, bearer, messages

METHODS = {method.name: method for service in SERVICES for method in service.methods}
# Only the first message of these is read, as they never end.
ENDLESS = {"Watch"}

# One for all calls, because making one loads the system's certificates.
http = httpx.Client(timeout=PATIENCE, trust_env=False)


@dataclass
class Outcome:
    status: str
    message: str = ""
    replies: list = field(default_factory=list)


def path_of(method):
    return f"/{method.containing_service.full_name}/{method.name}"


def request_for(method, **fields):
    return getattr(messages, method.input_type.name)(**fields)


def over_grpc(server, method, request, *, key=None, timeout=PATIENCE):
    stub = getattr(server.memory, method.name, None) or getattr(server.query, method.name)
    try:
        reply = stub(iter([request]) if method.client_streaming else request, metadata=_headers(key), timeout=timeout)
        if not method.server_streaming:
            return Outcome("OK", replies=[reply])
        replies = list(_up_to_end(method, reply))
        reply.cancel()
        return Outcome("OK", replies=replies)
    except grpc.RpcError as error:
        return Outcome(error.code().name, error.details())


def over_http(server, method, request, *, key=None, timeout=PATIENCE):
    url, body = server.url + path_of(method), json_format.MessageToDict(request)
    try:
        with http.stream("POST", url, json=body, headers=_headers(key), timeout=timeout) as response:
            is_stream = method.server_streaming and response.is_success
            lines = _lines(response.iter_bytes()) if is_stream else [response.read()]
            replies = [json.loads(line) for line in _up_to_end(method, lines)]
    except httpx.TimeoutException:
        return Outcome("DEADLINE_EXCEEDED")
    if error := replies[-1].get("error"):
        return Outcome(error["status"], error["message"])
    reply_type = getattr(messages, method.output_type.name)
    return Outcome("OK", replies=[json_format.ParseDict(reply, reply_type()) for reply in replies])


each_transport = pytest.mark.parametrize("call", [over_grpc, over_http], ids=["grpc", "http"])


def health(client, service=""):
    check = health_pb2_grpc.HealthStub(client.channel).Check
    status = check(health_pb2.HealthCheckRequest(service=service), timeout=PATIENCE).status
    return health_pb2.HealthCheckResponse.ServingStatus.Name(status)


def eventually(condition, pause=0.01):
    """Waits until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def assert_no_panic(log):
    assert not [line for line in log if "panicked" in line], "\n".join(log)


def _headers(key):
    return [] if key is None else bearer(key)


def _up_to_end(method, replies):
    return islice(replies, 1 if method.name in ENDLESS else None)


def _lines(chunks):
    """httpx's own would also break at U+2028 and the like, which JSON leaves unescaped."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
