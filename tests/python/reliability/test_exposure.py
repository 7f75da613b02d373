"""Keys are never shown, names never become paths, and an open server stays on loopback."""

import re
import socket

import pytest
from harness import BINARY, Refused, Server, messages, put, run

from .calls import METHODS, over_grpc, over_http
from .keys import KEYS, KEYS_FILE, OTHER, READER, WRITER, guarded_server

WRONG_KEY = "mistyped-secret-7f3a9c1e5b"


def assert_shows_no_key(text):
    assert not [key for key in [*KEYS, WRONG_KEY] if key in text], text


@pytest.mark.parametrize("log", ["text", "json"])
def test_keys_are_in_no_log_reply_or_stored_file(tmp_path, log):
    request = messages.WriteRequest(namespace=OTHER, operations=[put("Tarn", "river", "Ouse")])
    with guarded_server(tmp_path, "--log", log) as server:
        for key in [*KEYS, WRONG_KEY]:
            for call in (over_grpc, over_http):
                assert_shows_no_key(call(server, METHODS["Write"], request, key=key).message)
            done = server.run("facts", "--api-key", key, check=False)
            assert (done.returncode == 0) == (key in (WRITER, READER))
            assert_shows_no_key(done.stdout + done.stderr)
        server.stop()
    assert_shows_no_key("\n".join(server.log))
    assert_shows_no_key((server.data / "memory.redb").read_text("latin-1"))


def test_no_commands_help_shows_the_key_in_the_environment():
    commands = set(re.findall(r"^  ([a-z][a-z-]+) ", run(BINARY, "--help").stdout, re.MULTILINE)) - {"help"}
    assert {"serve", "ask", "mcp"} <= commands
    for command in commands:
        assert_shows_no_key(run(BINARY, command, "--help", env={"FACTMEM_API_KEY": WRITER}).stdout)


@pytest.mark.parametrize(
    "text",
    [
        KEYS_FILE.replace(f'"{WRITER}"', WRITER),
        KEYS_FILE.replace("secret =", "secrets =", 1),
        KEYS_FILE.replace("namespaces =", "namespace ="),
        KEYS_FILE.replace(WRITER, "short"),
        f'key = ["{WRITER}"]',
        "",
    ],
    ids=["unquoted", "misspelt secret", "misspelt namespaces", "short secret", "bare list", "empty"],
)
def test_a_faulty_keys_file_is_refused_and_not_quoted(data, tmp_path, text):
    (tmp_path / "keys.toml").write_text(text)
    with pytest.raises(Refused, match="key") as refusal, Server(data, "--keys", tmp_path / "keys.toml"):
        pass
    assert_shows_no_key(str(refusal.value))


def test_one_key_from_the_environment_guards_the_server(data):
    method, request = METHODS["Write"], messages.WriteRequest(operations=[put("Tarn", "river", "Ouse")])
    with Server(data, env={"FACTMEM_API_KEY": WRITER}) as server:
        statuses = [over_grpc(server, method, request, key=key).status for key in (None, "", READER, WRITER)]
    assert statuses == [*["UNAUTHENTICATED"] * 3, "OK"]


@pytest.mark.parametrize("flag", ["--listen", "--http"])
@pytest.mark.parametrize("env", [{}, {"FACTMEM_API_KEY": ""}], ids=["no key", "blank key"])
def test_listening_beyond_loopback_without_a_key_is_refused(data, flag, env):
    # The port is taken, so that even a server with a broken guard could not listen on it.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"0.0.0.0:{taken.getsockname()[1]}"
        with pytest.raises(Refused, match="key"), Server(data, flag, address, env=env):
            pass


def test_a_namespaces_name_makes_no_path(tmp_path):
    names = ["../x", "../../x", "..", ".", "a/b", "..\\x", str(tmp_path / "x"), "graphs/x", "memory.redb", "%2e%2e%2fx"]
    with Server(tmp_path / "deep" / "down" / "data") as server:
        paths = set(tmp_path.rglob("*"))
        for name in names:
            server.write(name, put("Velmora", "capital", "Tarn"), {"put": {"document": {"id": name, "text": "Tarn"}}})
        server.memory.DropNamespace(messages.DropNamespaceRequest(namespace=names.pop(0)))
        server.restart()
        listed = server.memory.ListNamespaces(messages.ListNamespacesRequest()).namespaces
        assert [entry.name for entry in listed] == sorted(names)
        assert set(tmp_path.rglob("*")) == paths
