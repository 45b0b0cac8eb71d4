"""What tests and benchmarks share: tables, a running server, and a browser."""

import io
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import msgspec
import numpy as np
import pandas as pd
import psutil
import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
CUTLINE = str(Path(sys.executable).with_name("cutline"))
PAGES = ["Decide", "Data", "Metrics", "Resampling", "Calibration", "Audit", "Deploy", "Learn"]
HOSTILE = [
    "![x](http://127.0.0.1:9/image.png)",
    '<img src="http://127.0.0.1:9/tag.png" onerror="window.hacked=1">',
    '<a href="http://127.0.0.1:9/">link</a></script>',
    '=HYPERLINK("http://127.0.0.1:9/")',
]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def public(name):
    path = SHARED / "data" / name
    if not path.exists():
        unavailable(f"the public file {name} is not in ../shared/data")
    return path


def case(name):
    path = SHARED / "cases" / name
    if not path.exists():
        unavailable(f"the case {name} is not in ../shared/cases")
    return path


def table(seed=0, rows=600):
    """A small synthetic table with about 12% positives."""
    random = np.random.default_rng(seed)
    x, kind = random.normal(size=(rows, 3)).round(4), random.choice(["a", "b", "c"], rows)
    log_odds = -2.9 + 1.2 * x[:, 0] - 0.9 * x[:, 1] + 0.8 * (kind == "a")
    y = np.where(random.logistic(size=rows) < log_odds, "yes", "no")
    amount = random.lognormal(6, 1, rows).round(2)
    return pd.DataFrame(x).add_prefix("x").assign(kind=kind, amount=amount, y=y)


def scored(seed=0, rows=500, rate=0.12, gap=1.5):
    random = np.random.default_rng(seed)
    labels = random.random(rows) < rate
    log_odds = gap * random.normal(gap * (labels - 0.5)) + np.log(rate / (1 - rate))
    return labels, 1 / (1 + np.exp(-log_odds))


def exported(frame=None, costs=None, constraints=None, rule="threshold", **options):
    from cutline.core import Costs, Study

    fitted = {} if "score" in options else {"model": "logistic"}
    study = Study(table() if frame is None else frame, **{"target": "y"} | fitted | options)
    return study.policy(study.decide(costs or Costs(10.0, 1.0), constraints), rule)


def applied(policy, cases, write=None, **options):
    """A frame, or a file's bytes, through the policy and back."""
    from cutline.core import apply_file

    content = cases if isinstance(cases, bytes) else cases.to_csv(index=False).encode()
    (write or apply_file)(policy, content, out := io.BytesIO(), **options)
    return pd.read_csv(io.BytesIO(out.getvalue()), float_precision="round_trip")


def fold_of(folds):
    """Each row's test fold, or -1."""
    return np.where(folds.tested, folds.test.argmax(axis=0), -1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    """The condition's value once it holds, or its last one."""
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def stop(process):
    """End a process that a test started, and its children."""
    children = (
        psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    )
    process.kill()
    process.wait()
    for child in children:
        if child.is_running():
            child.kill()


@contextmanager
def running(command, port, path="/_stcore/health", **options):
    process = subprocess.Popen(command, **options)
    try:
        for _ in range(1200):
            assert process.poll() is None, f"{command} ended early"
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=5).close()
                break
            except OSError:
                time.sleep(0.05)
        process.url = f"http://127.0.0.1:{port}"
        yield process
    finally:
        stop(process)


def serving(*arguments, program=CUTLINE, port=None, **options):
    port = port or free_port()
    return running(
        [program, "serve", *map(str, arguments), "--port", str(port), "--no-browser"],
        port,
        **options,
    )


def page_script(name):
    """One page, for Streamlit's AppTest, which runs this function's source on its own."""
    import streamlit as st

    from cutline.app.state import session
    from cutline.app.views import dashboard

    session.begin("test")
    st.session_state.pages = dashboard.pages()
    st.navigation(list(st.session_state.pages.values()))
    dashboard.show(name)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CUTLINE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("Chromium is not on PATH; install it, or set CUTLINE_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def settle(page, quiet_ms=350, timeout_s=60):
    """Wait until Streamlit has stopped running and no background job shows."""
    page.wait_for_function(
        """(quiet) => {
            const app = document.querySelector('[data-testid=stApp]');
            const busy = app?.dataset.testScriptState !== 'notRunning'
                || document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton]');
            window.quietSince = busy ? null : window.quietSince ?? performance.now();
            const done = !busy && performance.now() - window.quietSince >= quiet;
            if (done) window.quietSince = null;
            return done;
        }""",
        arg=quiet_ms,
        timeout=1000 * timeout_s,
    )
    assert not page.get_by_test_id("stException").count(), "the page raised an exception"


def visit(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    settle(page)


def section(page, title):
    page.get_by_test_id("stButtonGroup").get_by_text(title, exact=True).click()
    settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).first.click()
    settle(page)


def enter(page, label, value):
    field = page.get_by_label(label, exact=True).first
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def upload(page, path):
    page.locator("input[type=file]").last.set_input_files(path)
    settle(page, 900)


def download(page, label):
    with page.expect_download(timeout=120_000) as started:
        page.get_by_role("button", name=label, exact=True).first.click()
    return Path(started.value.path())


def uploaded(server, open_page, path, **options):
    page = open_page(f"{server.url}/data", **options)
    upload(page, path)
    return page


def opened(server, open_page, page="", *, data="churn", **choices):
    """A sample, with these parts of the choices as the address bar holds them."""
    query = {name: msgspec.json.encode(value).decode() for name, value in choices.items()}
    return open_page(f"{server.url}/{page}?{urlencode({'data': data} | query)}")


def headline(page):
    return page.locator("h3").first.inner_text().replace("\u2060", "")


def text_of(page):
    return page.get_by_test_id("stMain").inner_text().replace("\u2060", "")


def click(page, label):
    page.get_by_role("button", name=label, exact=True).first.click()
    settle(page)
