"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil

import pytest

from cutline.app.cli import main
from cutline.core.decision import rule
from cutline.core.stats import curve
from cutline.data import SAMPLES
from cutline.data.generate import churn
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    text = "".join(page.read_text() for page in PAGES)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def _beside_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES["churn"].path, "churn.csv")
    shutil.copy(SAMPLES["fraud"].path, "fraud.csv")
    churn(seed=1).to_csv("new.csv", index=False)


@pytest.mark.usefixtures("_beside_the_files")
def test_the_command_line_examples():
    commands = "".join(examples("bash")).splitlines()
    assert [main(shlex.split(command)[1:]) for command in commands] == [0] * 15


@pytest.mark.usefixtures("_beside_the_files")
def test_the_python_examples(capsys):
    exec("\n".join(examples("python")), {})
    assert "saves about" in capsys.readouterr().out


@pytest.mark.parametrize("module", [curve, rule])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
