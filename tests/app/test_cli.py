import json
import subprocess
import sys
import time
from dataclasses import asdict

import pandas as pd
import pytest

from cutline.app.cli import main
from cutline.core import (
    ActionCosts,
    Constraints,
    Costs,
    Policy,
    SavedStudy,
    Study,
    Tier,
    TierCosts,
    retune,
)
from cutline.core.audit.finding import verdict
from cutline.core.decision.settings import DecisionSettings
from cutline.core.lessons import LESSONS
from cutline.core.lessons.datasets import synthetic
from cutline.core.saved import Choices, StudyStore
from cutline.core.tables.table import read_table
from support import CUTLINE, HOSTILE, case, free_port, public, stop, table

COSTS = ["--cost-fn", "10", "--cost-fp", "1"]


@pytest.fixture
def run(capfd):
    def run(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        out, err = capfd.readouterr()
        if "--json" in arguments and not code:
            return json.loads(out, parse_constant=pytest.fail)
        return err if code else out

    return run


@pytest.fixture
def file(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_the_set_up_is_overruled_by_flags_and_told_in_json(run):
    words = (
        "--type exit_route_id=number --missing nights=1 --only condition=428 --only condition=V57"
    )
    found = run(
        "decide",
        case("lookup_codes.csv"),
        *words.split(),
        "--target",
        "came_back",
        "--except",
        "medicines=17",
        *COSTS,
        "--json",
    )
    frame = pd.read_csv(case("lookup_codes.csv"))
    frame = frame[frame.condition.isin(["428", "V57"]) & (frame.medicines != 17)]
    data = found["data"]
    assert (data["rows"], data["group"], data["time"]) == (len(frame), "member_nbr", None)
    assert (data["types"]["exit_route_id"], data["types"]["condition"]) == ("number", "category")
    assert any(note.startswith("'nights': ") for note in data["notes"])
    assert set(found["rests_on"]) <= set(data["features"])


def test_an_unclear_outcome_lists_the_candidates(run):
    said = run("decide", case("attribute_after_label.csv"), *COSTS, code=2)
    assert "--target terminated or --target owns_car" in said


@pytest.mark.parametrize("command", ["decide", "audit", "export", "report"])
def test_what_the_saving_rests_on_is_said_with_it(run, command, tmp_path):
    out = [] if command in ("decide", "audit") else ["--out", tmp_path / "out"]
    said = run(command, public("bank.csv"), "--model", "logistic", *COSTS, *out)
    assert "The saving rests most on 'duration'" in said


def test_decide_on_ready_scores_finds_the_published_optimum(run):
    found = run(
        "decide",
        public("dcurves_df_binary.csv"),
        "--target",
        "cancer",
        "--score",
        "cancerpredmarker",
        "--cost-fn",
        9,
        "--cost-fp",
        1,
        "--json",
    )
    assert (
        found["at_threshold"]["cost"],
        round(found["threshold"], 3),
        found["baselines"]["flag_everyone"],
    ) == (330, 0.155, 645)
    assert found["data"].keys() >= {
        "rows",
        "positives",
        "positive_label",
        "split",
        "features",
        "excluded",
    }
    assert found["metrics"].keys() >= {"pr_auc", "roc_auc", "brier"}
    assert found["saving"]["low"] < found["saving"]["value"] == 645 - found["honest_cost"]["value"]


def test_decide_fits_credit_data(run):
    out = run("decide", public("credit-g.csv"), "--target", "class", "--cost-fn", 5, "--cost-fp", 1)
    assert "'class' is 'bad'" in out
    assert "saves about" in out


def test_compare_reproduces_resampling_against_nothing(run, tmp_path):
    train, _ = synthetic(5000, 0.97, 0).split()
    pd.DataFrame(train.x).add_prefix("x").assign(y=train.y).to_csv(tmp_path / "t.csv", index=False)
    results = run("compare", tmp_path / "t.csv", "--target", "y", "--json")["results"]
    found = {r["strategy"]: (round(r["pr_auc"], 4), round(r["roc_auc"], 4)) for r in results}
    expected = {
        "none": (0.1781, 0.7728),
        "class_weight": (0.1092, 0.7941),
        "random_over": (0.11, 0.7952),
        "random_under": (0.102, 0.7924),
        "smote": (0.1147, 0.793),
        "adasyn": (0.1154, 0.7948),
    }
    assert len(found) == 10
    assert found.items() >= expected.items()
    assert "better" not in {r["verdict"] for r in results}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, ["--target", "yy", *COSTS], "no column 'yy'. Did you mean 'y'? Try --target"),
        ("x,y\n" + "1,no\n2,no\n" * 9, ["--target", "y", *COSTS], "needs two classes"),
        ("", COSTS, "The file is empty."),
        (None, ["--cost-fn", "10"], "Give the costs"),
        (None, [*COSTS, "--model", "magic"], "invalid choice"),
        (None, [*COSTS, "--min-recall", "7"], "from 0% to 100%, not 700%"),
        (None, [*COSTS, "--threshold", "nan"], "finite number"),
        (None, [*COSTS, "--split", "time"], "holds the time. Try --time"),
        (None, [*COSTS, "--target", "kind"], "against the rest. Try --positive"),
        (None, [*COSTS, "--score", "x1"], "Try --lower-is-riskier, or --positive"),
        (None, [*COSTS, "--score", "x0", "--lower-is-riskier"], "again without --lower-is-riskier"),
        ("v;y\n1,234;0\n5,678;1\n", COSTS, "Try --decimal . or --decimal ,"),
        (None, [*COSTS, "--per", "day"], "unrecognized arguments: --per day"),
        (None, [*COSTS, "--model", "easy_ensemble", "--strategy", "smote"], "takes no strategy"),
    ],
)
def test_bad_input_gets_one_plain_line_and_exit_2(run, file, content, options, message):
    if content is not None:
        file.write_text(content)
    err = run("decide", file, *options, code=2)
    assert message in err
    assert err.count("\n") == 1


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_every_command_works_end_to_end(run, file, tmp_path, form):
    policy, scored, data = tmp_path / "p.policy", tmp_path / "scored.csv", [file, "--target", "y"]
    asked = ["--cost-fn", "amount", "--cost-act", 40, "--works", "80%", "--max-flagged", 150]
    StudyStore("me").add(
        SavedStudy("Mine", read_table(file), Choices(DecisionSettings(Costs(9, 1))))
    )
    outputs = [
        run(
            "decide",
            *data,
            *asked,
            "--what-if",
            "--segment",
            "kind",
            "--table",
            tmp_path / "all.csv",
            *form,
        ),
        run("compare", *data, *COSTS, "--strategy", "smote", *form),
        run("compare", *data, "--score", "x0", "--score", "x2", *form),
        run("audit", *data, *COSTS, "--impact", *form),
        run("report", *data, *asked, "--out", tmp_path / "report.html"),
        run("export", *data, *COSTS, "--out", policy),
        run("apply", policy, file, "--out", scored, *form),
        run("monitor", policy, scored, "--base-rate", "0.3", *form),
        run("lesson", *form),
        run("lesson", "smote", "--set", "neighbours=5", *form),
        run("studies", *form),
    ]
    study, rule = Study(file, target="y"), Policy.load(policy)
    decision = study.decide(ActionCosts("amount", 40, 0.8), Constraints(150))
    flagged = rule.apply(table()).flagged.sum()
    best = study.recommended(decision)
    assert best.rule.kind == "expected_loss"
    expected = [
        best.summary,
        study.compare(strategies=["smote"]).summary,
        Study(file, target="y", score="x0").compare(scores=["x2"]).summary,
        study.audit()[0].message if form else verdict(study.audit())[1],
        best.summary,
        study.decide(Costs(10, 1)).summary,
        f"'flagged': {flagged}," if form else f"Flagged {flagged} of 600 rows",
        retune(rule.manifest, base_rate=0.3).summary,
        LESSONS["worked_case"].title,
        LESSONS["smote"].takeaway,
        StudyStore("me").entries()[0].link,
    ]
    for output, words in zip(outputs, expected, strict=True):
        assert words in str(output)
    assert list(pd.read_csv(scored).columns) == [
        *table().columns,
        "score",
        "risk",
        "flagged",
        "unusual",
    ]
    assert len(pd.read_csv(tmp_path / "all.csv")) == 601
    if form:
        assert outputs[0]["at_threshold"]["tp"] + outputs[0]["at_threshold"]["fp"] <= 150
        assert {f["severity"] for f in outputs[7]["findings"]} == {"clear"}
        assert outputs[9]["bridged"] == 0


def test_an_output_never_replaces_an_input(run, file):
    before = file.read_bytes()
    assert "overwrite an input" in run("report", file, *COSTS, "--out", file, code=2)
    assert file.read_bytes() == before


def test_the_report_holds_no_rows_and_no_markup_from_the_file(run, tmp_path):
    frame = (
        table()
        .assign(ref=[f"SECRET-{n}" for n in range(600)])
        .rename(columns={"x0": HOSTILE[1], "ref": HOSTILE[2]})
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    run(
        "report",
        tmp_path / "t.csv",
        "--target",
        "y",
        *COSTS,
        "--cases",
        "</script><img>",
        "--out",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text()
    assert "&lt;img src=" in page
    assert not any(text in page for text in ("SECRET-", "<img", '<a href="http'))


def test_help_loads_no_heavy_library():
    code = "import sys; from cutline.app import cli; cli.build_parser(); print(*sys.modules)"
    assert not {"numpy", "pandas", "streamlit"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_a_dask_cluster_gives_the_same_scores_despite_losing_a_worker(tmp_path, monkeypatch):
    from distributed import Client

    table(rows=1500).to_csv(tmp_path / "t.csv", index=False)
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    started = [subprocess.Popen([*dask, "scheduler", "--port", str(port), *local], **quiet)]
    started += [
        subprocess.Popen(
            [*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--name", str(n), *local],
            **quiet,
        )
        for n in (1, 2)
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2)
            command = [
                CUTLINE,
                "compare",
                tmp_path / "t.csv",
                "--model",
                "boosting",
                "--strategy",
                "smote",
                "--dask",
                address,
                "--json",
            ]
            started.append(job := subprocess.Popen(command, stdout=subprocess.PIPE))
            while not all(client.processing().values()):
                assert job.poll() is None, "the cluster got no work"
                time.sleep(0.02)
            stop(started[1])
            results = json.loads(job.communicate(timeout=120)[0])["results"]
    finally:
        for process in started:
            stop(process)
    monkeypatch.setenv("CUTLINE_HOME", str(tmp_path / "fresh"))
    assert [r["pr_auc"] for r in results] == [
        r.pr_auc for r in Study(tmp_path / "t.csv").compare(["boosting"], ["smote"]).results
    ]


def test_tiers_today_and_scenarios_from_the_command_line(tmp_path, capsys):
    table(rows=2000).to_csv(path := tmp_path / "t.csv", index=False)
    words = "--target y --score x0 --cost-fn 100 --tier review:5+30%:5:200 --tier decline:0:30"
    scenario = ["--scenario", "More=--tier review:5+30%:5:400", "--today-threshold", "1,2"]
    assert main(["decide", str(path), *words.split(), *scenario, "--json"]) == 0
    found, study = json.loads(capsys.readouterr().out), Study(path, target="y", score="x0")
    first, more = (
        study.decide(
            TierCosts(100, [Tier("review", 5, 5, room, 0.7), Tier("decline", 0, 30)]),
            today_threshold=(1, 2),
        )
        for room in (200, 400)
    )
    assert found["tiers"] == list(map(asdict, first.tiers))
    assert found["versus_today"] == pytest.approx(asdict(first.versus_today))
    gap = found["scenarios"][1]["difference"]["value"]
    assert gap == pytest.approx(more.gain.value - first.gain.value)
    assert main(["decide", str(path), *words.split(), *scenario, "--what-if"]) == 0
    assert "Gain over 'As given'" in capsys.readouterr().out
