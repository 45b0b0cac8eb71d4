"""Cutline beside the best alternative for each job, in one run."""

import json
import sys
from functools import partial
from timeit import timeit

import joblib
import msgspec
import numpy as np
import pandas as pd
from benchmarks.timing import COSTS, FOLDER, fresh_home, numeric, seconds, timed, written
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cutline.core import ActionCosts, Constraints, Costs, Curve, Policy, Study, Tier, TierCosts
from cutline.core.decision.settings import DecisionSettings
from cutline.core.models.catalogue import MODELS
from support import CUTLINE, SHARED, chromium, free_port, running, scored, serving, settle

PANDAS_APPLY = """
import sys, joblib, pandas
model, frame = joblib.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
frame["score"] = model.predict_proba(frame.drop(columns="y"))[:, 1]
frame.assign(risk=frame.score, flagged=(frame.score >= 0.03) * 1).to_csv(sys.argv[3], index=False)
"""
PLAIN_PAGE = """
import numpy as np, plotly.express as px, streamlit as st
from sklearn.metrics import confusion_matrix
@st.cache_resource
def rows():
    random = np.random.default_rng(0)
    return random.random(100_000) < 0.03, random.random(100_000)
y, score = rows()
miss, grid = st.slider("miss", 1, 100, 30), np.linspace(0.01, 0.95, 200)
costs = [confusion_matrix(y, score >= t).ravel() @ [0, 1, miss, 0] for t in grid]
st.plotly_chart(px.line(x=grid, y=costs))
st.text(f"done {miss}")
"""
# A sweep there and back. From each input event to the first task after the frame that shows it.
MOVE_TO_FRAME = """async (slider) => {
    const times = [];
    for (let move = 0; move < 360; move++) {
        await new Promise((resolve) => setTimeout(resolve, 20 + 17 * Math.random()));
        const start = performance.now();
        slider.value = 0.2 + Math.abs(move % 120 - 60) / 100;
        slider.dispatchEvent(new Event("input"));
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[180];
}"""


def optimum():
    import sympy
    from empulse.metrics import CostMatrix, Metric, MinCost

    y, scores = scored(rows=10**6, rate=0.03)
    miss, alarm = sympy.symbols("miss alarm")
    metric, labels, curve = (
        Metric(CostMatrix().add_fn_cost(miss).add_fp_cost(alarm), MinCost()),
        y.astype(int),
        Curve.of(y, scores),
    )
    flags = scores >= metric.optimal_threshold(labels, scores, miss=30, alarm=1)
    theirs = seconds(lambda: metric.optimal_threshold(labels, scores, miss=30, alarm=1), 15)
    study = Study.from_scores(labels, scores)
    first, later = (
        seconds(lambda m=m: study.decide(Costs(m, 1)), n) for m, n in ((30, 1), (47, 15))
    )
    bare = seconds(lambda: Curve.of(labels, scores).best(Costs(30, 1)), 15)
    print(
        f"Cost: empulse {30 * (y & ~flags).sum() + (~y & flags).sum()}, Cutline "
        f"{curve.best(Costs(30, 1)).cost:.0f}"
    )
    print(
        f"empulse {1e3 * theirs:.0f} ms; Curve.best {1e3 * bare:.0f} ms ({theirs / bare:.1f}x); "
        f"Study.decide, with intervals, {1e3 * first:.0f} ms and then {1e3 * later:.0f} ms"
    )


def tiers():
    """From ready scores to a decision, and then with other costs."""
    y, scores = scored(rows=10**6, rate=0.03)
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(10**6) // 10_000, "D")
    frame = pd.DataFrame({"y": y, "s": scores, "day": days})
    for title, room, each in (("a capacity", 20_000, None), ("a capacity by the day", 200, "day")):
        study = Study(
            frame,
            target="y",
            score="s",
            time=each and "day",
            split="auto" if each else "stratified",
        )
        assert study.predictions
        actions = Tier("review", 1.0, 1.0, room, 0.8), Tier("decline", 0.0, 8.0)
        first, later = (
            seconds(partial(study.decide, TierCosts(miss, actions), Constraints(each=each)))
            for miss in (30.0, 47.0)
        )
        print(f"Three actions and {title}, 1M rows: {first:.2f} s, and then {later:.2f} s")


def money():
    script = [
        sys.executable,
        SHARED / "bench/money.py",
        "--rival",
        "boosting",
        "--rival",
        "logistic",
    ]
    for options in ([], ["--rows", "500"], ["--rows", "8000", "--draws", "2"]):
        print(*options, timed(*script, *options).output.decode(), sep="\n")


def deciding():
    baseline, path = [sys.executable, SHARED / "bench/threshold_baseline.py"], FOLDER / "rows.csv"
    costs = ["--cost-fn", "50", "--cost-fp", "1"]
    for rows in (100_000, 10**6):
        timed(*baseline, "make", path, "--rows", rows, "--seed", 2)
        fresh_home()
        theirs, ours = (
            timed(*baseline, "decide", path),
            timed(CUTLINE, "decide", path, *costs, "--json"),
        )
        export = timed(CUTLINE, "export", path, *costs, "--out", FOLDER / "policy")
        print(
            f"{rows:,} rows: scikit-learn {theirs.seconds:.1f} s, Cutline {ours.seconds:.1f} s "
            f"({theirs.seconds / ours.seconds:.1f}x), {ours.gigabytes:.2f} GB; cost "
            f"{json.loads(theirs.output)['cost']:,.0f} with hindsight against an honest "
            f"{json.loads(ours.output)['honest_cost']['value']:,.0f}; export {export.seconds:.1f} s"
        )


def _beside_the_notebook(title, path, model, strategies=()):
    options = ["--model", model, *(word for name in strategies for word in ("--strategy", name))]
    fresh_home()
    theirs = timed(sys.executable, SHARED / "bench/notebook_baseline.py", "compare", path, *options)
    ours = timed(CUTLINE, "compare", path, "--target", "y", "--json", *options)
    areas = [
        {row["strategy"]: row["pr_auc"] for row in json.loads(run.output)["results"]}
        for run in (theirs, ours)
    ]
    gap = max(abs(areas[0][name] - areas[1][name]) for name in areas[0])
    print(
        f"{title}, {model}: notebook {theirs.seconds:.1f} s, Cutline {ours.seconds:.1f} s "
        f"({theirs.seconds / ours.seconds:.1f}x), {ours.gigabytes:.1f} GB, largest PR-AUC gap "
        f"{gap:.5f}"
    )


def compare():
    _beside_the_notebook("30,000 x 12", numeric(30_000), "logistic")
    _beside_the_notebook("30,000 x 12", numeric(30_000), "boosting")
    _beside_the_notebook(
        "1M x 12",
        numeric(10**6),
        "logistic",
        ["none", "class_weight", "random_under", "random_over", "smote"],
    )


def compare_shapes():
    _beside_the_notebook("3,000 x 12", numeric(3_000), "logistic")
    _beside_the_notebook("30,000 x 40", numeric(30_000, 40), "logistic")
    bank = pd.read_csv(SHARED / "data/bank-full.csv", sep=";")
    # The baseline takes numbers only, so both get the same one-hot table.
    encoded = pd.get_dummies(bank.drop(columns="y"), dtype=int).assign(y=(bank.y == "yes") * 1)
    _beside_the_notebook("bank-full.csv", written(encoded, "bank.csv"), "logistic")


def apply():
    past, new, out = numeric(30_000), numeric(10**6), FOLDER / "out.csv"
    frame = pd.read_csv(past)
    for name, model in (
        ("boosting", HistGradientBoostingClassifier(random_state=42)),
        ("auto", HistGradientBoostingClassifier(random_state=42)),
        ("logistic", LogisticRegression()),
    ):
        joblib.dump(
            make_pipeline(StandardScaler(), model).fit(frame.drop(columns="y"), frame.y),
            FOLDER / "model",
        )
        timed(CUTLINE, "export", past, *COSTS, "--model", name, "--out", FOLDER / "policy")
        theirs, ours = (
            timed(sys.executable, "-c", PANDAS_APPLY, FOLDER / "model", new, out),
            timed(CUTLINE, "apply", FOLDER / "policy", new, "--out", out),
        )
        print(
            f"1M rows, {name}: pandas {theirs.seconds:.1f} s, Cutline {ours.seconds:.1f} s "
            f"({theirs.seconds / ours.seconds:.1f}x), {ours.gigabytes:.2f} GB"
        )
    header, _, body = new.read_bytes().partition(b"\n")
    with (long := FOLDER / "long.csv").open("wb") as stream:
        stream.writelines([header + b"\n", *[body] * 10])
    ours = timed(CUTLINE, "apply", FOLDER / "policy", long, "--out", out)
    print(f"10M rows, logistic: {ours.seconds:.1f} s, {ours.gigabytes:.2f} GB")
    long.unlink()
    for rows in (500, 2_000):
        _wide_policy(rows, out)
    out.unlink()


def _wide_policy(rows, out):
    wide, policy = numeric(rows, 4_999), FOLDER / "policy"
    fresh_home()
    export, applied = (
        timed(CUTLINE, "export", wide, *COSTS, "--out", policy),
        timed(CUTLINE, "apply", policy, wide, "--out", out),
    )
    print(
        f"{rows:,} x 5,000: export {export.seconds:.1f} s in {export.gigabytes:.2f} GB, apply "
        f"{applied.seconds:.1f} s"
    )


def record():
    """One case at a time, as a service would ask."""
    path = SHARED / "data/telco_churn.csv"
    cases = pd.read_csv(path).to_dict("records")[:300]
    for model in MODELS:
        study = Study(path, target="Churn", model=model)
        policy = Policy.load(study.policy(study.decide(Costs(5.0, 1.0))).to_bytes())
        times = [timeit(partial(policy.decide, case), number=1) * 1000 for case in cases]
        middle, slow = np.quantile(times, [0.5, 0.99])
        print(f"{model}: median {middle:.1f} ms, 99% within {slow:.1f} ms")


def dragging():
    y, scores = scored(rows=10**6, rate=0.03)
    path, port = written(pd.DataFrame({"y": y, "score": scores}), "scores.csv"), free_port()
    (FOLDER / "plain.py").write_text(PLAIN_PAGE)
    quiet = [
        "--server.address=127.0.0.1",
        "--server.headless=true",
        "--browser.gatherUsageStats=false",
        "--browser.serverAddress=localhost",
        "--logger.hideWelcomeMessage=true",
    ]
    with chromium() as browser:
        page = browser.new_page()
        with running(
            [
                sys.executable,
                "-m",
                "streamlit",
                "run",
                FOLDER / "plain.py",
                f"--server.port={port}",
                *quiet,
            ],
            port,
        ) as plain:
            page.goto(plain.url)
            page.get_by_text("done 30").wait_for()
            slider = page.get_by_role("slider")
            theirs = 1e3 * np.median(
                [
                    seconds(
                        lambda n=n: (
                            slider.press("ArrowRight"),
                            page.get_by_text(f"done {n}").wait_for(),
                        )
                    )
                    for n in range(31, 38)
                ]
            )
        with serving(path) as server:
            actions = Tier("review", 1.0, 1.0, 20_000), Tier("decline", 0.0, 8.0)
            for kind, costs in (
                ("one action", ActionCosts(100.0, 10.0)),
                ("three", TierCosts(30.0, actions)),
            ):
                question = msgspec.json.encode(DecisionSettings(costs)).decode()
                page.goto(
                    f'{server.url}/?roles={{"target":"y","score":"score"}}&question={question}'
                )
                page.locator(".chart .cost").wait_for(timeout=60_000)
                settle(page, 1500)
                for title, selector in (("threshold", ".position"), ("cost", "[data-knob]")):
                    ours = page.locator(selector).first.evaluate(MOVE_TO_FRAME)
                    print(
                        f"Moving a {title} at 1M rows, {kind}: {ours:.1f} ms; a plain page at 100k "
                        f"rows: {theirs:.0f} ms ({theirs / ours:.0f}x)"
                    )
