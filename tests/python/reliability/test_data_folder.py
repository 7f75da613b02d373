"""Damaged indexes are rebuilt, stray files do no harm, and the folder is private."""

import os
import random
import shutil
import stat

import pytest
from harness import BINARY, Server, messages, put, run

from .calls import assert_no_panic, eventually
from .contents import document, entity, export_all, fact, load, word
from .folders import check, flipped, non_zero_offset
from .sizes import SEED, report, size

HARMS = {
    "cut short": lambda rng, content: content[: rng.randrange(len(content))],
    "a bit flipped": lambda rng, content: flipped(content, non_zero_offset(rng, content), rng.randrange(8)),
}


def index_files(data):
    return [*data.glob("graphs/*.hnsw"), *data.glob("keywords/*.bm25")]


def everything(server):
    """The contents, and what each index finds."""
    head_pairs = server.query.SearchHeadPairs(messages.SearchHeadPairsRequest(query="Which city leads Velmora?"))
    documents = server.query.Search(messages.SearchRequest(query="flood 77"))
    return export_all(server), head_pairs.head_pairs[0].tails, documents


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A data folder with a graph and a keyword segment, and all that it held."""
    rng = random.Random(SEED)
    names = [word(rng) for _ in range(200)]
    entities = [entity(str(number), rng.choice(names)) for number in range(4096)]
    documents = [document(str(number), f"{'x' * 512} flood {number}") for number in range(512)]
    with Server(tmp_path_factory.mktemp("original") / "data") as server:
        server.write("default", put("Velmora", "capital", "Tarn"))
        load(server, "default", [*entities, *documents, fact("1", "capital", "2")])
        eventually(lambda: len(index_files(server.data)) == 2)
        held = everything(server)
        server.stop()
    return server.data, held


@pytest.mark.parametrize("harm", HARMS)
def test_damaged_indexes_are_rebuilt(original, data, rng, harm):
    folder, held = original
    shutil.copytree(folder, data)
    sound_verdict, rounds = check(data), size(quick=1, long=20)
    for _ in range(rounds):
        damaged = {file: HARMS[harm](rng, file.read_bytes()) for file in index_files(data)}
        for file, content in damaged.items():
            file.write_bytes(content)
        status, verdict = check(data)
        assert status == 0
        assert f"damaged index files: {len(damaged)}" in verdict

        with Server(data) as server:
            assert everything(server) == held
            for file, content in damaged.items():
                eventually(lambda file=file, content=content: file.read_bytes() != content)
            assert everything(server) == held
            assert server.stop() == 0
            assert_no_panic(server.log)
        assert check(data) == sound_verdict
    report(f"Index files, {harm}", {"rebuilt": rounds * len(damaged)})


def test_stray_files_do_no_harm(original, data, rng):
    folder, held = original
    shutil.copytree(folder, data)
    (data / "lost+found").mkdir()
    strays = ["memory.redb.partial", ".DS_Store", "graphs/.tmpA1b2C3", f"graphs/{0:032x}.hnsw", "keywords/copy.bm25"]
    for name in strays:
        (data / name).write_bytes(rng.randbytes(5000))
    assert check(data)[0] == 0

    with Server(data) as server:
        assert everything(server) == held
        server.memory.Compact(messages.CompactRequest(before_revision=2))
        assert b"".join(part.data for part in server.memory.Backup(messages.BackupRequest()))
        assert everything(server)[1:] == held[1:]
        assert_no_panic(server.log)
    assert (data / ".DS_Store").exists(), "it is not the server's to remove"


@pytest.fixture
def open_umask():
    umask = os.umask(0)
    yield
    os.umask(umask)


def test_new_and_restored_folders_are_private(open_umask, data, tmp_path):
    with Server(data) as server:
        server.run("backup", tmp_path / "backup")
    run(BINARY, "restore", tmp_path / "backup", "--data", tmp_path / "restored")
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (data, tmp_path / "restored")] == [0o700, 0o700]
