"""A damaged store is refused and left as it was, or is served exactly right. `factmem check` foretells which."""

import re
import shutil
from collections import Counter
from itertools import islice

import pytest
from harness import PATIENCE, Refused, Server, messages, put

from .calls import assert_no_panic
from .contents import export_all, fact, load
from .folders import check, files_in, flipped, non_zero_offset
from .sizes import report, size

NEWEST = "Zanzibar Quay"
# redb's header. One byte of it says which of the last two commits counts, and whether the file was closed.
HEADER_BYTES, STATE_BYTE, STATE_BITS = 320, 9, 3


def everything(server):
    """The present and the past of each namespace, and an answer that depends on the stored vectors."""
    contents, pasts = export_all(server), {}
    for name, (entry, _) in contents.items():
        watch = server.memory.Watch(messages.WatchRequest(namespace=name, after_revision=0), timeout=PATIENCE)
        pasts[name] = list(islice(watch, entry.revision))
        watch.cancel()
    answer = server.query.SearchHeadPairs(messages.SearchHeadPairsRequest(namespace="atlas", query="river of Town 7"))
    return contents, pasts, answer


@pytest.fixture(scope="module", params=[Server.stop, Server.kill], ids=["stopped", "killed"])
def original(request, tmp_path_factory):
    """A data folder, and all that it held."""
    with Server(tmp_path_factory.mktemp("original") / "data") as server:
        load(server, "atlas", [fact(f"Town {a}", "road", f"Town {b}") for a in range(40) for b in range(40)])
        for number in range(20):
            server.write(["atlas", "notes"][number % 2], put(f"Town {number}", "river", f"River {number}"))
        server.write("notes", put(NEWEST, "river", "Ouse"))
        held = everything(server)
        request.param(server)
    return server.data, held


def damages(rng, store):
    """Each as its kind, its place, and the damaged bytes."""

    def flip(kind, offset, bit=None):
        bit = rng.randrange(8) if bit is None else bit
        return f"a bit flipped {kind}", f"bit {bit} of byte {offset}", flipped(store, offset, bit)

    yield "emptied", "", b""
    yield "overwritten with zeros", "", bytes(len(store))
    for bit in range(size(quick=1, long=STATE_BITS)):
        yield flip("in the header", STATE_BYTE, bit)
    newest = [found.start() for found in re.finditer(NEWEST.encode(), store)]
    for _ in range(size(quick=1, long=20)):
        length = rng.choice([non_zero_offset(rng, store), rng.randrange(len(store) // 4096) * 4096])
        yield "cut short", f"to {length} bytes", store[:length]
        yield flip("in the header", non_zero_offset(rng, store[:HEADER_BYTES]))
        # redb takes a damaged last commit for one that a crash cut off, and falls back on the one before.
        yield flip("in the last write", rng.choice(newest) + rng.randrange(len(NEWEST)))
        # A page starts with its structure and keys, which are too few to be hit by chance.
        page = non_zero_offset(rng, store) // 4096 * 4096
        yield flip("at the start of a page", page + rng.randrange(64))
        yield flip("anywhere", non_zero_offset(rng, store))


def outcome_of_starting(data, held):
    before = files_in(data)
    status, verdict = check(data)
    try:
        server = Server(data)
    except Refused as refusal:
        assert_no_panic(str(refusal).splitlines())
        assert refusal.status == 1
        assert "damaged" in str(refusal)
        assert files_in(data) == before, "it was refused, but changed"
        assert status == 1, f"it was refused, though the check said: {verdict}"
        return "refused"
    with server:
        assert everything(server) == held, "it was served wrong"
        server.write("new", put("Velmora", "capital", "Tarn"))
        assert server.stop() == 0
        assert_no_panic(server.log)
    assert status == 0, f"it was served, though the check said: {verdict}"
    assert check(data)[0] == 0, "a write spread the damage"
    return "served right"


def test_a_sound_store_passes_the_check(original):
    status, verdict = check(original[0])
    assert (status, "sound" in verdict) == (0, True)


def test_a_damaged_store_is_refused_or_served_right(original, data, rng, subtests):
    (folder, held), outcomes = original, Counter()
    for kind, place, damaged in damages(rng, (folder / "memory.redb").read_bytes()):
        shutil.rmtree(data, ignore_errors=True)
        shutil.copytree(folder, data)
        (data / "memory.redb").write_bytes(damaged)
        with subtests.test(f"{kind} {place}"):
            outcomes[f"{kind}: {outcome_of_starting(data, held)}"] += 1
    report(f"{outcomes.total()} damaged stores", outcomes)
