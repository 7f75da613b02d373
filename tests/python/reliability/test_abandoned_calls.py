"""A call whose client has gone applies nothing, and frees what it held."""

import asyncio
import socket
import threading
from urllib.parse import urlsplit

import grpc
import pytest
from google.protobuf import json_format
from harness import PATIENCE, Client, Server, messages, put

from .amounts import LIMITS, assert_names
from .calls import METHODS, assert_no_panic, eventually, over_grpc
from .contents import decoded, document, export, fact, load, word
from .sizes import report, size

MOST_STREAMS, MOST_CALLS = LIMITS["streams"], LIMITS["calls"]
IMPORT = "/factmem.v1.MemoryService/Import"


def import_message(namespace, **options):
    return messages.ImportRequest(namespace=namespace, records=[decoded(fact("Tarn", "river", "Ouse"))], **options)


@pytest.mark.parametrize("options", [{}, {"replace_all": True}, {"sync_source": "feed"}], ids=["add", "swap", "sync"])
def test_a_cancelled_import_applies_nothing(server, namespace, options):
    load(server, namespace, [fact("Velmora", "capital", "Tarn")])
    before = export(server, namespace)

    def unfinished(sent, cancelled):
        yield import_message(namespace, **options)
        sent.set()
        cancelled.wait(PATIENCE)

    for _ in range(size(quick=50, long=2000)):
        sent, cancelled = threading.Event(), threading.Event()
        call = server.memory.Import.future(unfinished(sent, cancelled))
        assert sent.wait(PATIENCE)
        assert export(server, namespace) == before
        assert call.cancel()
        cancelled.set()
    # Stopping lets every call that the server still had run to its end.
    server.restart()
    assert export(server, namespace) == before


@pytest.mark.parametrize("framing", ["length", "chunks"])
def test_an_import_whose_connection_closes_between_messages_applies_nothing(server, namespace, framing):
    body = json_format.MessageToJson(import_message(namespace), indent=None) + "\n"
    rest = {
        "length": f"Content-Length: {2 * len(body)}\r\n\r\n{body}",
        "chunks": f"Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n",
    }[framing]
    url = urlsplit(server.url)
    with socket.create_connection((url.hostname, url.port), PATIENCE) as connection:
        connection.sendall(f"POST {IMPORT} HTTP/1.1\r\nHost: {url.netloc}\r\n{rest}".encode())
        connection.shutdown(socket.SHUT_WR)
        assert b" 200 " not in connection.makefile("rb").readline()
    server.restart()
    assert export(server, namespace) == (0, [])


def test_cancelled_imports_free_their_places(data):
    async def refusal_of_one_too_many():
        # The blocking client would need a thread for each call, and one connection would hold the last one back.
        options = [("grpc.use_local_subchannel_pool", 1)]
        channels = [grpc.aio.insecure_channel(server.address, options) for _ in range(2)]
        methods = [channel.stream_unary(IMPORT, messages.ImportRequest.SerializeToString) for channel in channels]
        calls = [methods[number % 2](timeout=PATIENCE) for number in range(MOST_CALLS + 1)]
        await asyncio.gather(*(call.write(import_message("held")) for call in calls), return_exceptions=True)
        refusal = await next(asyncio.as_completed([call.details() for call in calls]))
        await asyncio.gather(*(channel.close() for channel in channels))
        return refusal

    with Server(data) as server:
        assert_names(asyncio.run(refusal_of_one_too_many()), MOST_CALLS)
        eventually(lambda: over_grpc(server, METHODS["Import"], import_message("later")).status == "OK")
        assert export(server, "held") == (0, [])


def open_stream(client, method, request):
    """The stream once its first message has come, or `None` if the server has no room for it."""
    stream = getattr(client.memory, method)(request, timeout=PATIENCE)
    try:
        next(stream)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert_names(error.details(), MOST_STREAMS)
        return None
    return stream


def test_dropped_streams_free_their_slots(data, rng):
    with Server(data) as server:
        server.write("watched", put("Velmora", "capital", "Tarn"))
        # Too much for the connection's buffers, so that an export or a backup is dropped before its end.
        load(server, "large", [document(word(rng), "x" * 2**20) for _ in range(16)])
        requests = {
            "Watch": messages.WatchRequest(namespace="watched", after_revision=0),
            "Export": messages.ExportRequest(namespace="large"),
            "Backup": messages.BackupRequest(),
        }

        def opened(method, client=server):
            return eventually(lambda: open_stream(client, method, requests[method]))

        watches = [opened("Watch") for _ in range(MOST_STREAMS)]
        assert [open_stream(server, *pair) for pair in requests.items()] == [None] * len(requests)
        assert server.write("other", put("Velmora", "capital", "Tarn")).revision == 1

        # All of these pass through one slot, so a single leak would stop the next.
        watches.pop().cancel()
        drops = size(quick=5, long=100)
        for method in list(requests) * drops:
            opened(method).cancel()

        # A connection that closes frees all its streams.
        server.channel.close()
        newcomer = Client(server.address)
        watches = [opened("Watch", newcomer) for _ in range(MOST_STREAMS)]
        assert_no_panic(server.log)
    report("Streams dropped", dict.fromkeys(requests, drops) | {"with their connection": MOST_STREAMS - 1})
