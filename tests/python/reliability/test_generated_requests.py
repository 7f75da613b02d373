"""No request makes the server fail inside, panic, hang or give a NaN."""

import math
from collections import Counter
from contextlib import suppress

import grpc
import pytest
from google.protobuf import text_format
from google.protobuf.message import Message
from harness import PATIENCE, Server, messages

from .calls import ENDLESS, METHODS, Outcome, assert_no_panic, over_grpc, over_http, path_of, request_for
from .contents import export_all, load
from .generator import NAMESPACE, QUESTIONS, RECORDS, Generator
from .mutated_heads import MUTATIONS, SHIPPED
from .sizes import report, size

DELIBERATE = {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE"}
# A watch with nothing to tell is left after so many seconds, which either side may notice first.
WATCHING_TIME, LEFT = 0.05, {"DEADLINE_EXCEEDED", "CANCELLED"}
# These run the large model, so they get fewer turns.
COSTLY = {"Verify", "FindCauses"}


def numbers(message):
    for field, value in message.ListFields():
        for item in value if field.is_repeated else [value]:
            if isinstance(item, Message):
                yield from numbers(item)
            elif isinstance(item, float):
                yield item


def assert_sound(outcome, context, allowed=DELIBERATE):
    assert outcome.status in allowed, f"{outcome.status}: {outcome.message}\n{context}"
    assert all(math.isfinite(number) for reply in outcome.replies for number in numbers(reply)), f"{outcome}\n{context}"


def send(server, rng, method, request):
    """Returns the status, if the outcome is sound."""
    call, is_endless = rng.choice([over_grpc, over_http]), method.name in ENDLESS
    outcome = call(server, method, request, timeout=WATCHING_TIME if is_endless else PATIENCE)
    context = f"{method.name} {call.__name__}: {text_format.MessageToString(request, as_one_line=True)}"
    assert_sound(outcome, context, DELIBERATE | LEFT if is_endless else DELIBERATE)
    return outcome.status


def test_every_method_answers_or_refuses_deliberately(data, rng):
    statuses, served = Counter(), set()
    with Server(data) as server:
        for turn in range(size(quick=30, long=500)):
            revision = load(server, NAMESPACE, RECORDS, replace_all=True)
            for method in rng.sample(list(METHODS.values()), len(METHODS)):
                if method.name in COSTLY and turn % 3:
                    continue
                request = Generator(rng, rng.choice([0, 0.1, 0.3, 0.9]), revision).message(method.input_type)
                status = send(server, rng, method, request)
                statuses[status] += 1
                served |= {method.name} if status == "OK" else set()

        contents = export_all(server)
        assert server.stop() == 0
        assert_no_panic(server.log)
        server.restart()
        assert export_all(server) == contents
    report(f"{statuses.total():,} generated requests", statuses)
    assert METHODS.keys() - served == {"LoadHeads"}, "the requests must get past validation"


def test_garbled_messages_are_refused_deliberately(server, rng):
    load(server, NAMESPACE, RECORDS)
    methods, statuses = [method for name, method in METHODS.items() if name not in COSTLY | ENDLESS], Counter()
    for method in methods * size(quick=10, long=200):
        wire = Generator(rng, 0, revision=1).message(method.input_type).SerializeToString()
        cut = rng.randint(0, len(wire))
        garbled = wire[:cut] + rng.randbytes(rng.randint(1, 4)) + rng.choice([b"", wire[cut:], wire[cut + 1 :]])
        # On the wire, every kind of call is a stream each way.
        call = server.channel.stream_stream(path_of(method))(iter([garbled]), timeout=PATIENCE)
        with suppress(grpc.RpcError):
            list(call)
        statuses[call.code().name] += 1
        assert_sound(Outcome(call.code().name, call.details()), f"{method.name}: {garbled}")
    assert_no_panic(server.log)
    report(f"{statuses.total():,} garbled messages", statuses)


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_mutated_heads_are_refused_or_answer_soundly(server, rng, mutation):
    def outcome_of(name, **fields):
        return over_grpc(server, METHODS[name], request_for(METHODS[name], **fields))

    load(server, NAMESPACE, RECORDS)
    statuses, logged = Counter(), len(server.log)
    for attempt in range(size(quick=6, long=100)):
        server.query.LoadHeads(messages.LoadHeadsRequest(weights=SHIPPED))
        loading = outcome_of("LoadHeads", weights=MUTATIONS[mutation](rng))
        statuses[loading.status] += 1
        assert_sound(loading, f"attempt {attempt}")
        for outcome in [
            outcome_of("Ask", namespace=NAMESPACE, question=QUESTIONS[0], always_answer=True),
            outcome_of("SearchHeadPairs", namespace=NAMESPACE, query=QUESTIONS[0]),
        ]:
            assert_sound(outcome, f"after attempt {attempt}, which gave {loading.status}")
    assert_no_panic(server.log[logged:])
    report(f"Heads, {mutation}", statuses)
