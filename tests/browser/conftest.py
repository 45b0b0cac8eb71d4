import os

import pytest

from support import chromium, serving, settle


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(env=os.environ | {"CUTLINE_HOME": str(tmp_path_factory.mktemp("home"))}) as server:
        yield server


@pytest.fixture
def open_page(browser):
    """Open an address as a new visitor. No page may throw, or ask for anything from elsewhere."""
    contexts, faults = [], []

    def open_page(url, *, context=None, app=True, **options):
        if context is None:
            contexts.append(
                context := browser.new_context(viewport={"width": 1366, "height": 1300}, **options)
            )
        page, own = context.new_page(), ("/".join(url.split("/")[:3]), "blob:", "data:")
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.on(
            "console",
            lambda message: (
                "Content Security Policy" in message.text and faults.append(message.text)
            ),
        )
        page.goto(url)
        if app:
            settle(page, 700)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
