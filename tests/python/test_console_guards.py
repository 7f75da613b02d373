"""What the web console keeps out: markup in stored text, people with no key, and other sites in the same browser."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import Server, bearer, messages, put
from playwright.sync_api import expect

pytest_plugins = ["console_fixtures"]

MARKUP = "<i class=planted>x</i><img class=planted src=x onerror=alert(1)>"
KEY = "a-key-for-the-console-tests"


@pytest.fixture
def other_site(browser, tmp_path):
    """A tab on an empty page of another loopback origin."""
    (tmp_path / "index.html").write_text("<!doctype html><title>Another site</title><body>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with browser.new_page() as page:
            page.goto(f"http://127.0.0.1:{site.server_port}/")
            yield page
        site.shutdown()


def test_markup_in_stored_text_stays_text(console):
    subject, sentence = f"Velmora {MARKUP}", f"The pump {MARKUP} is oiled every month."
    entity = {"id": subject, "aliases": [f"alias {MARKUP}"], "description": MARKUP}
    fact = {"subject": subject, "relation": f"capital {MARKUP}", "object": f"Tarn {MARKUP}", "sources": [MARKUP]}
    document = {"id": "manual", "title": MARKUP, "text": sentence, "metadata": {MARKUP: MARKUP}}
    records = [{"entity": entity}, {"fact": fact}, {"document": document}]
    console.server.write(console.namespace, *({"put": record} for record in records))

    def expect_text_in(selector):
        expect(console.page.locator(selector).first).to_contain_text(MARKUP)
        assert console.page.locator(".planted").count() == 0

    for view, query, selector in [
        ("ask", "", ".suggestions"),
        ("ask", f"{subject} capital {MARKUP} [MASK]", ".graph"),
        ("check", "The pump is oiled every month.", "blockquote"),
        ("browse", "Velmora", ".rows"),
        ("entity", subject, ".timeline"),
    ]:
        console.open(view, query)
        expect_text_in(selector)
    console.card("Facts").get_by_role("button").click()
    expect_text_in("dialog")


def test_a_key_is_asked_for_and_kept_for_the_tab_alone(console_of, namespace, tmp_path):
    with Server(tmp_path, "--api-key", KEY) as server:
        server.write(namespace, put("Velmora", "capital", "Tarn"), metadata=bearer(KEY))
        console = console_of(server)
        console.open("ask", "What is the capital of Velmora?")
        console.enter("API key", "not-the-key-of-this-server")
        expect(console.page.get_by_role("alert")).to_be_visible()

        console.enter("API key", KEY)
        expect(console.headline).to_have_text("Tarn")
        console.page.reload()
        expect(console.headline).to_have_text("Tarn")

        second = console_of(server)
        second.open("ask")
        expect(second.page.get_by_label("API key")).to_be_visible()
        console.press("Forget key")
        expect(console.page.get_by_label("API key")).to_be_visible()


def test_another_site_cannot_read(sample, other_site):
    read = "([url, body]) => fetch(url, { method: 'POST', body }).then((reply) => reply.text(), () => 'blocked')"
    call = [f"{sample.server.url}/factmem.v1.MemoryService/ListFacts", json.dumps({"namespace": sample.namespace})]
    assert other_site.evaluate(read, call) == "blocked"

    sample.open("ask")
    assert "checkout-api" in sample.page.evaluate(read, call)


def test_another_site_cannot_write(console, other_site):
    # The browser sends this without asking the server first, so only the server can stop it.
    write = "async ([url, body]) => { await fetch(url, { method: 'POST', mode: 'no-cors', body }) }"
    body = json.dumps({"namespace": console.namespace, "operations": [put("Velmora", "capital", "Tarn")]})
    call = [f"{console.server.url}/factmem.v1.MemoryService/Write", body]
    listing = messages.ListFactsRequest(namespace=console.namespace)

    other_site.evaluate(write, call)
    assert len(console.server.memory.ListFacts(listing).facts) == 0

    console.open("ask")
    console.page.evaluate(write, call)
    assert len(console.server.memory.ListFacts(listing).facts) == 1


def test_another_site_cannot_frame_the_console(server, other_site):
    frame = """(src) => new Promise((onload) => {
        document.body.append(Object.assign(document.createElement("iframe"), { src, onload }));
    }).then(() => {})"""
    other_site.evaluate(frame, server.url)
    assert other_site.frames[1].locator("#search").count() == 0
