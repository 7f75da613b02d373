"""What an operator sees: metrics, logs, settings, Info, downloads and completions."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import httpx
import pytest
from harness import BINARY, Server, messages, put, run
from prometheus_client.parser import text_string_to_metric_families


def metric(http, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_have_their_types(server, http):
    server.query.Embed(messages.EmbedRequest(texts=["tea"]))
    server.write("default", put("tea", "served", "hot"))
    reply = http.get("/metrics")
    assert reply.headers["content-type"].startswith("text/plain")
    assert {family.name: family.type for family in text_string_to_metric_families(reply.text)} == {
        "factmem_call_seconds": "histogram",
        "factmem_batch_tokens": "histogram",
        "factmem_queue_jobs": "gauge",
        "factmem_revision": "gauge",
        "factmem_stored": "gauge",
    }


def test_calls_of_both_protocols_are_counted_once_by_their_status(server, http):
    for query in ["tea", "tea", ""]:
        http.post("/factmem.v1.QueryService/Search", json={"query": query})
    server.query.Search(messages.SearchRequest(query="tea"))
    assert metric(http, "factmem_call_seconds_count", method="Search", code="OK") == 3
    assert metric(http, "factmem_call_seconds_count", method="Search", code="INVALID_ARGUMENT") == 1


def test_an_unknown_method_makes_no_series(server, http):
    assert http.post("/factmem.v1.QueryService/Invented").status_code in (404, 501)
    with pytest.raises(grpc.RpcError):
        server.channel.unary_unary("/factmem.v1.QueryService/Invented")(b"")
    assert "Invented" not in http.get("/metrics").text


def test_gauges_follow_a_namespace_until_it_is_dropped(server, http, namespace):
    server.write(namespace, put("tea", "served", "hot"))
    server.write(namespace, put("tea", "served", "cold"))
    assert metric(http, "factmem_revision", namespace=namespace) == 2
    assert metric(http, "factmem_stored", namespace=namespace, kind="entities") == 3
    assert metric(http, "factmem_stored", namespace=namespace, kind="facts") == 2
    server.memory.DropNamespace(messages.DropNamespaceRequest(namespace=namespace))
    assert namespace not in http.get("/metrics").text


def test_health_is_served(http):
    assert http.get("/health").status_code == 200


def test_json_logs_hold_nothing_that_a_user_sent(tmp_path):
    secret = "Zanzibar"
    with Server(tmp_path, env={"FACTMEM_LOG": "json"}) as server:
        server.write("default", put(secret, f"{secret} relation", f"{secret} object"))
        server.query.Ask(messages.AskRequest(question=f"What is {secret}?"))
        server.query.Rerank(messages.RerankRequest(query=secret, passages=[secret]))
        # An error's message quotes the request.
        for body in [{"entity": f"{secret} unknown"}, {secret: 1}]:
            assert secret in httpx.post(f"{server.url}/factmem.v1.MemoryService/GetEntity", json=body).text
        server.stop()
    assert all({"timestamp", "level"} <= json.loads(line).keys() for line in server.log)
    assert [line for line in server.log if secret.lower() in line.lower()] == []


def test_every_flag_of_serve_has_a_variable():
    usage = run(BINARY, "serve", "--help").stdout
    flags = re.findall(r"^ +--([a-z-]+)", usage, re.MULTILINE)
    assert "device" in flags
    assert [flag for flag in flags if f"[env: FACTMEM_{flag.upper().replace('-', '_')}" not in usage] == []


def test_help_does_not_show_a_key():
    key = "a-key-for-no-ones-eyes"
    for command in ["serve", "ask", "mcp"]:
        assert key not in run(BINARY, command, "--help", env={"FACTMEM_API_KEY": key}).stdout


def test_info_shows_what_variables_set_and_flags_outrank_them(tmp_path):
    variables = {"FACTMEM_PRECISION": "f32", "FACTMEM_RERANKER": "from/variable", "FACTMEM_ENTAILMENT": "from/variable"}
    with Server(tmp_path, "--entailment", "from/flag", env=variables) as server:
        info = server.query.Info(messages.InfoRequest())
    assert "f32" in info.device
    assert (info.models.reranker, info.models.entailment) == ("from/variable", "from/flag")


def test_the_info_command_shows_the_version_models_and_limits(server):
    info = server.query.Info(messages.InfoRequest())
    assert run(BINARY, "--version").stdout.split() == ["factmem", info.version]
    assert info.models.encoder == "sentence-transformers/all-MiniLM-L6-v2"
    assert 64 << 20 in info.limits.values()
    shown = server.run("info").stdout
    assert [word for word in [info.version, info.device, info.models.encoder, str(64 << 20)] if word not in shown] == []


class Hub(BaseHTTPRequestHandler):
    """It has every model, and each file holds an empty object."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("x-repo-commit", "c0ffee")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")


def test_models_that_were_pulled_need_no_hub(tmp_path):
    roles = ["encoder", "reranker", "entailment", "causal-model"]
    pull = [BINARY, "models", "pull", *(f"--{role}=own/{role}" for role in roles)]
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        run(*pull, env=variables)
        hub.shutdown()
    assert len(list(tmp_path.rglob("model.safetensors"))) == len(roles)
    run(*pull, env=variables | {"HF_HUB_OFFLINE": "1"})


@pytest.mark.parametrize(("typed", "offered"), [("rer", "rerank"), ("serve --lis", "--listen")])
def test_bash_completes_commands_and_flags(typed, offered):
    words = ["factmem", *typed.split()]
    press_tab = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _factmem factmem {words[-1]} {words[-2]}"
    script = [run(BINARY, "completions", "bash").stdout, press_tab, 'echo "${COMPREPLY[@]}"']
    assert run("bash", input="\n".join(script)).stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(shell):
    assert "drop-namespace" in run(BINARY, "completions", shell).stdout
