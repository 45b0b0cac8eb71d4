"""Every page, subcommand and Python call, cold and warm; growth; and many visitors at once."""

import asyncio
import json
import re
import resource
import subprocess
import time
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import psutil
from benchmarks.timing import (
    COSTS,
    FOLDER,
    fresh_home,
    gigabytes,
    mixed,
    numeric,
    seconds,
    timed,
    written,
)

from cutline.core import ActionCosts, Costs, Study
from cutline.core.lessons import LESSONS
from cutline.data import SAMPLES
from support import CUTLINE, PAGES, chromium, serving, settle

TABLES = {
    "1,000": lambda: mixed(1_000),
    "100,000": lambda: mixed(100_000),
    "1M": lambda: mixed(10**6),
    "2,000 x 600": lambda: numeric(2_000, 600),
}
QUIET_MS = 300


def _show(columns):
    print(pd.DataFrame(columns).to_string())


def commands():
    policy, columns = FOLDER / "policy", {}
    for title, table in TABLES.items():
        data = [table(), "--target", "y"]
        lines = {
            "decide": [*data, *COSTS],
            "compare": [*data, "--strategy", "class_weight", "--strategy", "smote"],
            "audit": data,
            "report": [*data, *COSTS, "--out", FOLDER / "report.html"],
            "export": [*data, *COSTS, "--out", policy],
            "apply": [policy, table(), "--out", FOLDER / "out.csv"],
            "monitor": [policy, table()],
        }
        for name, words in lines.items():
            fresh_home()
            runs = [timed(CUTLINE, name, *words) for _ in range(1 if policy in words[:1] else 2)]
            columns.setdefault(title, {})[name] = " / ".join(f"{run.seconds:.1f}" for run in runs)
    _show(columns)
    print(f"--help: {seconds(lambda: subprocess.check_output([CUTLINE, '--help']), 5):.2f} s")


def python():
    columns = {}
    for title, table in TABLES.items():
        fresh_home()
        frame = pd.read_csv(table(), engine="pyarrow")
        cold, warm = (
            seconds(lambda frame=frame: Study(frame, target="y").decide(Costs(30, 1)))
            for _ in range(2)
        )
        study = Study(frame, target="y")
        study.decide(Costs(30, 1))
        columns[title] = {
            "Study.decide": f"{cold:.1f} / {warm:.1f}",
            "other costs": f"{seconds(lambda study=study: study.decide(Costs(50, 1))):.3f}",
        }
    _show(columns)


def _switch(page, title):
    """Seconds until the page has settled, less the quiet time that shows that it has."""
    link = page.get_by_test_id("stTopNavLink").filter(has_text=title).first
    return (
        seconds(lambda: (link.dispatch_event("click"), settle(page, QUIET_MS, 900)))
        - QUIET_MS / 1e3
    )


def pages():
    columns = {}
    with chromium() as browser:
        for title, table in {"sample": None, **TABLES}.items():
            fresh_home()
            page, arguments = (
                browser.new_page(viewport={"width": 1366, "height": 768}),
                [table()] if table else [],
            )
            start = time.perf_counter()
            with serving(*arguments, stderr=subprocess.DEVNULL) as server:
                page.goto(server.url)
                columns[title] = {}
                for stage, selector in (("first result", "h3"), ("full result", ".chart .cost")):
                    page.locator(selector).first.wait_for(timeout=900_000)
                    columns[title][stage] = f"{time.perf_counter() - start:.1f}"
                page.get_by_text("has not run yet").wait_for(state="detached", timeout=900_000)
                cold, warm = (
                    {name: _switch(page, name) for name in (*PAGES[1:], PAGES[0])} for _ in range(2)
                )
                columns[title] |= {name: f"{cold[name]:.1f} / {warm[name]:.2f}" for name in PAGES}
    _show(columns)


def lessons():
    with chromium() as browser, serving(stderr=subprocess.DEVNULL) as server:
        page = browser.new_page()
        page.goto(server.url)
        settle(page, 1500)
        times = [[_switch(page, "Learn")], []]
        for passes, button in zip(times, ("Next", "Back"), strict=True):
            for _ in range(len(LESSONS) - 1):
                step = page.get_by_role("button", name=button, exact=True)
                passes.append(
                    seconds(
                        lambda step=step: (step.dispatch_event("click"), settle(page, QUIET_MS))
                    )
                    - QUIET_MS / 1e3
                )
    for title, passes in zip(("cold", "warm"), times, strict=True):
        print(
            f"On the page, {title}: median {np.median(passes):.2f} s, slowest {max(passes):.2f} s"
        )
    print(
        "As a whole process, slowest: "
        f"{max(timed(CUTLINE, 'lesson', name).seconds for name in LESSONS):.1f} s"
    )


def setting_up():
    """Seconds from a table that is read to its folds, with every column's meaning to guess."""
    random, tables = np.random.default_rng(0), {}
    tables["1M x 20"] = pd.read_csv(mixed(10**6), engine="pyarrow").assign(
        bureau=np.where(random.random(10**6) < 0.04, 9999, random.integers(300, 850, 10**6))
    )
    for width in (500, 5000):
        makers = (random.normal, random.poisson, lambda mean, size: random.integers(0, 300, size))
        cells = {f"c{n}": makers[n % 3](0.5, size=2000) for n in range(width - 1)}
        tables[f"2,000 x {width:,}"] = pd.DataFrame(cells | {"y": random.random(2000) < 0.1})
    for title, frame in tables.items():
        study = Study(written(frame, "setting-up.csv"))
        print(f"{title}: {seconds(lambda study=study: study.setup):.1f} s")


def growth():
    runs = []
    for rows in (100_000, 10**6):
        fresh_home()
        runs.append(run := timed(CUTLINE, "decide", mixed(rows), "--target", "y", *COSTS))
        print(f"{rows:,} rows: {run.seconds:.1f} s, {run.gigabytes:.2f} GB")
    print(
        f"Growth: time {runs[1].seconds / runs[0].seconds:.1f}x, memory "
        f"{runs[1].gigabytes / runs[0].gigabytes:.1f}x"
    )
    with (huge := FOLDER / "huge.csv").open("wb") as stream:
        stream.truncate(3 * 2**30)
    (long := FOLDER / "long.csv").write_bytes(b"x,y\n" + b"0.123456789,1\n" * 11_000_000)
    (wide := FOLDER / "wide.csv").write_bytes(b",".join(b"c%d" % n for n in range(1000)) + b"\n")
    with wide.open("ab") as stream:
        stream.writelines([b"1," * 999 + b"0\n"] * 600_000)
    for path in (huge, long, wide):
        run = timed(
            CUTLINE,
            "decide",
            path,
            *COSTS,
            code=2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        )
        print(f"{path.name}: refused in {run.seconds:.1f} s under a 1 GB cap")
        path.unlink()


def visitors(count=20, minutes=10):
    """One visitor keeps fitting. The rest set their own costs and check each answer."""
    from shutil import which

    from playwright.async_api import async_playwright

    fresh_home()
    names = list(SAMPLES)
    studies = {name: Study.of(sample.path, sample.roles) for name, sample in SAMPLES.items()}
    waits, memory, fits, end = [], [], [], time.monotonic() + 60 * minutes + 60

    async def slide(page, url, number):
        name = names[number % 2 * 2]
        question = SAMPLES[name].settings
        await page.goto(f"{url}/?data={name}")
        await page.locator("[data-field=miss]").wait_for()
        step = 0
        while time.monotonic() < end:
            miss = question.costs.miss + 100 * number + (step := step + 1)
            expected = studies[name].decide(
                ActionCosts(miss, question.costs.act, question.costs.works),
                wording=question.wording,
            )
            start = time.perf_counter()
            await page.locator("[data-field=miss]").fill(str(miss))
            await page.locator("[data-field=miss]").press("Enter")
            await page.wait_for_url(re.compile(f"%3A{miss}%2C"))
            await page.get_by_text(expected.summary).wait_for()
            waits.append(time.perf_counter() - start)
            await asyncio.sleep(8)

    async def fit(page, url):
        while time.monotonic() < end:
            recipe = json.dumps(
                {
                    "model": "boosting",
                    "strategy": "smote",
                    "sampling": {"ratio": 0.2 + len(fits) / 1000},
                }
            )
            await page.goto(f"{url}/?{urlencode({'recipe': recipe})}")
            await page.get_by_text("100,000 cases").first.wait_for()
            fits.append(1)

    async def watch(server):
        while time.monotonic() < end:
            await asyncio.sleep(60)
            memory.append(round(gigabytes(psutil.Process(server.pid)), 2))

    async def crowd(server):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=which("chromium"))
            tabs = [await browser.new_page() for _ in range(count)]
            for tab in tabs:
                tab.set_default_timeout(240_000)
            await asyncio.gather(
                watch(server),
                fit(tabs[0], server.url),
                *(slide(tab, server.url, n) for n, tab in enumerate(tabs[1:])),
            )

    with serving(numeric(100_000)) as server:
        asyncio.run(crowd(server))
    print(
        f"{len(waits)} answers, all equal to the core's, beside {len(fits)} fits; median wait "
        f"{np.median(waits):.2f} s, 95th percentile {np.quantile(waits, 0.95):.1f} s"
    )
    print(f"The server's GB, minute by minute: {memory}")
