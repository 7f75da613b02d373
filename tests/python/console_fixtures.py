"""Headless Chromium on the console. Any test fails whose page logs an error or calls another origin."""

import shutil
from collections.abc import Callable, Iterator
from urllib.parse import urlencode

import pytest
from harness import PATIENCE, ROOT, Server
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

# The browser logs each refused call itself. What the console does about it is for the tests to see.
REFUSED_CALL = "Failed to load resource: the server responded with a status of 4"


class Console:
    """A tab on one namespace."""

    def __init__(self, page: Page, server: Server, namespace: str) -> None:
        self.page, self.server, self.namespace = page, server, namespace
        self.headline = page.locator("#output h2")
        self.dialog = page.get_by_role("dialog")

    def open(self, view: str, query: str = "") -> None:
        self.page.goto(f"{self.server.url}/#{urlencode({'view': view, 'q': query, 'namespace': self.namespace})}")

    def enter(self, label: str, text: str) -> None:
        box = self.page.get_by_label(label, exact=True)
        box.fill(text)
        box.press("Enter")

    def press(self, button: str) -> None:
        self.page.get_by_role("button", name=button, exact=True).click()

    def card(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)


# Playwright runs an event loop, which must not outlive these tests: others start their own.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = shutil.which("chromium")
    assert path, "these tests need `chromium` on PATH"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def console_of(browser: Browser, namespace: str) -> Iterator[Callable[[Server], Console]]:
    context = browser.new_context()
    context.set_default_timeout(PATIENCE * 1000)
    faults: list[str] = []

    def new_tab(server: Server) -> Console:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type != "error" or REFUSED_CALL in line.text or faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(f"{server.url}/") or faults.append(request.url))
        page.on("response", lambda reply: reply.ok or reply.request.method == "POST" or faults.append(reply.url))
        return Console(page, server, namespace)

    yield new_tab
    context.close()
    assert faults == []


@pytest.fixture
def console(console_of: Callable[[Server], Console], server: Server) -> Console:
    """On an empty namespace."""
    return console_of(server)


@pytest.fixture
def sample(console: Console) -> Console:
    """On the sample memory, at revision 1."""
    console.server.run("import", ROOT / "examples/sample.csv", "--namespace", console.namespace)
    return console
