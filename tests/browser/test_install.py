"""Installed away from the checkout, Cutline serves its themed dashboard with its samples."""

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv

import pytest

from support import ROOT, free_port, headline, running, serving, settle

SOURCES = ["pyproject.toml", "README.md", ".streamlit", "app", "core", "data"]


def copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, destination)


def is_the_themed_sample(page):
    colour = page.get_by_test_id("stApp").evaluate("app => getComputedStyle(app).color")
    return (
        colour == "rgb(26, 35, 48)"
        and "customers" in headline(page)
        and page.locator(".chart .cost").count() == 1
    )


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_from_a_wheel_and_from_a_git_url(way, tmp_path, open_page):
    source, place = tmp_path / "source", tmp_path / "environment"
    for name in SOURCES:
        copy(ROOT / name, source / name)
    pip = [sys.executable, "-m", "pip", "-q"]
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
        target = next(tmp_path.glob("*.whl"))
    else:
        for step in (
            "init -q",
            "add -A",
            "-c user.name=test -c user.email=test@localhost commit -qm test",
        ):
            subprocess.run(["git", *step.split()], cwd=source, check=True)
        target = f"git+{source.as_uri()}"
    venv.create(place)
    subprocess.run(
        [*pip, "--python", place / "bin/python", "install", "--no-deps", target], check=True
    )
    shutil.rmtree(source)
    packages = next(place.glob("lib/*/site-packages"))
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {"cutline"}
    # The libraries come from the test environment; the Dockerfile's test installs them afresh.
    (packages / "libraries.pth").write_text(site.getsitepackages()[0])
    with serving(program=place / "bin/cutline", cwd=tmp_path) as server:
        assert is_the_themed_sample(open_page(server.url))
        assert "accuracy_score" in open_page(f"{server.url}/learn").content()


def test_the_dockerfiles_install_start_and_health_commands(tmp_path, open_page):
    """Replayed in a new virtual environment, on loopback and a free port."""
    steps = re.findall(r"^([A-Z]+) (.*)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    source, port, last = tmp_path / "src", free_port(), dict(steps)
    for *names, folder in (line.split() for word, line in steps if word == "COPY"):
        for name in names:
            copy(
                ROOT / name,
                source / folder / ("" if (ROOT / name).is_dir() else (ROOT / name).name),
            )
    venv.create(tmp_path / "python", with_pip=True)
    environment = os.environ | {
        "PATH": f"{tmp_path / 'python/bin'}{os.pathsep}{os.environ['PATH']}",
        "CUTLINE_TOKEN": "secret",
    }
    (install,) = (line for word, line in steps if word == "RUN" and line.startswith("pip"))
    subprocess.run(
        [*shlex.split(install), "-q", "--no-compile"], cwd=source, env=environment, check=True
    )
    start, health = (
        json.loads(
            last[word][last[word].index("[") :]
            .replace("8501", str(port))
            .replace("0.0.0.0", "127.0.0.1")
        )
        for word in ("CMD", "HEALTHCHECK")
    )
    with running(start, port, env=environment, cwd=tmp_path) as server:
        subprocess.run(health, env=environment, check=True)
        page = open_page(server.url, app=False)
        page.get_by_label("Access token").fill("secret")
        page.get_by_role("button", name="Sign in").click()
        settle(page, 1500)
        assert is_the_themed_sample(page)
    assert last["USER"] != "root"
    assert f"CUTLINE_HOME={last['VOLUME']}" == last["ENV"]
