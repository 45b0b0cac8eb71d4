"""One pass through every library. CI also runs this on the lowest declared versions."""

import json
import subprocess

import pandas as pd
from streamlit.testing.v1 import AppTest

from cutline.app.views import widgets
from cutline.core import Policy
from support import CUTLINE, page_script, serving, table


def cutline(*words):
    return subprocess.check_output([CUTLINE, *map(str, words)])


def test_a_file_becomes_a_decision_a_comparison_and_a_policy(tmp_path):
    frame, costs = table().replace({"kind": {"a": "Besançon été"}}), ["--cost-fn=10", "--cost-fp=1"]
    frame.to_csv(text := tmp_path / "t.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    frame.to_excel(book := tmp_path / "t.xlsx", index=False)
    frame.to_parquet(columns := tmp_path / "t.parquet")
    first, second = (json.loads(cutline("decide", each, *costs, "--json")) for each in (text, book))
    assert first["saving"] == second["saving"]
    assert first["pays"]
    results = json.loads(cutline("compare", text, "--json"))["results"]
    assert [result["roc_auc"] > 0.7 for result in results] == [True] * 10
    cutline("export", text, *costs, "--model", "boosting", "--out", policy := tmp_path / "policy")
    cutline("apply", policy, columns, "--out", scored := tmp_path / "scored.csv")
    assert pd.read_csv(scored).flagged.tolist() == Policy.load(policy).apply(frame).flagged.tolist()


def test_the_server_starts_and_a_page_draws(monkeypatch):
    monkeypatch.setattr(widgets, "PATIENCE_SECONDS", 60)
    with serving() as server:
        assert server.poll() is None
    page = AppTest.from_function(page_script, args=("metrics",), default_timeout=90).run()
    assert "as well as guessing" in page.subheader[0].value
    assert len(page.get("plotly_chart")) == 2
