import http.client
import os
import signal
import subprocess
import threading
from urllib.parse import urlsplit

import psutil
import pytest

from cutline.app.server import access, token
from cutline.app.state import store
from cutline.app.state.jobs import Cancelled, Queue
from cutline.core import InputError
from cutline.core.settings import ModelSettings, Roles
from cutline.core.tables.table import read_table
from support import CUTLINE, eventually, free_port, running, serving, table

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def ask(server, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=20)
    connection.request(method, path, body, headers)
    return connection.getresponse()


def test_by_default_only_localhost_is_served():
    with serving() as server:
        assert {
            each.laddr.ip
            for each in psutil.Process(server.pid).net_connections()
            if each.status == "LISTEN"
        } == {"127.0.0.1"}
        assert "default-src 'self'" in ask(server, "/").headers["Content-Security-Policy"]
        assert ask(server, "/", Host="other.invalid").status == 400
        assert ask(server, "/_stcore/stream", **WEBSOCKET).status == 101
        assert (
            ask(server, "/_stcore/stream", Origin="http://other.invalid", **WEBSOCKET).status == 403
        )


def test_the_browser_is_opened_once_the_server_listens(tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    command = [CUTLINE, "--port", str(port := free_port())]
    with running(command, port, env=os.environ | {"BROWSER": str(browser)}):
        assert eventually(
            lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text()
        )
    assert (tmp_path / "opened").read_text() == f"http://localhost:{port}\n"


def test_ctrl_c_ends_the_server_quietly():
    def hears_it():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with serving(stderr=subprocess.PIPE, text=True, preexec_fn=hears_it) as server:
        server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=60)[1].count("\n"), server.returncode) == (1, 130)


def test_a_token_guards_every_route():
    with serving(env=os.environ | {"CUTLINE_TOKEN": "open sesame"}) as server:
        for path in ("/", "/data", "/media/x.csv", "/_stcore/metrics", "/_stcore/upload_file/a/b"):
            assert ask(server, path).status == 401
        assert ask(server, "/_stcore/stream", **WEBSOCKET).status == 403
        assert ask(server, "/", "POST", "token=wrong").status == 401
        signed_in = ask(server, "/?study=abc", "POST", "token=open+sesame")
        assert signed_in.headers["Location"] == "?study=abc"
        cookie = signed_in.headers["Set-Cookie"].partition(";")[0]
        assert ask(server, "/", Cookie=cookie).status == 200
        assert ask(server, "/_stcore/stream", Cookie=cookie, **WEBSOCKET).status == 101


def test_beyond_loopback_a_token_is_made_and_printed(monkeypatch, capsys):
    from streamlit.web import cli

    from cutline.app.cli import main
    from cutline.app.server import launch

    for name in (token.TOKEN_VARIABLE, access.HOST_VARIABLE):
        monkeypatch.setenv(name, "")
    monkeypatch.setattr(launch, "_free_port", lambda host, port: 8501)
    monkeypatch.setattr(cli.main, "invoke", lambda _: None)
    monkeypatch.setattr(launch.logging, "captureWarnings", lambda _: None)
    main(["serve", "--host", "0.0.0.0", "--no-browser"])
    assert len(token.shared_token()) >= 32
    assert token.shared_token() in capsys.readouterr().err


def test_the_same_job_runs_once_and_stops_only_when_everyone_has_left():
    study, runs = store.shared(read_table(table()), Roles(), ModelSettings()), []
    gate = threading.Event()

    def work(job):
        runs.append(1)
        gate.wait(10)
        job.progress(1.0, "")
        return "done"

    both = study.job("both", work, "one")
    assert (
        store.shared(read_table(table()), Roles(), ModelSettings()).job("both", work, "two") is both
    )
    alone = study.job("alone", work, "one")
    study.leave("one")
    gate.set()
    assert both.future.result(10) == "done"
    assert isinstance(alone.future.exception(10), Cancelled)
    assert len(runs) <= 2


def test_a_failed_job_is_tried_again_for_the_next_visitor():
    study, outcomes = store.shared(read_table(table(1)), Roles(), ModelSettings()), iter([0, 1])

    def work(_):
        return 1 / next(outcomes)

    failed = study.job("work", work, "first")
    assert isinstance(failed.future.exception(10), ZeroDivisionError)
    assert study.job("work", work, "first") is failed
    assert study.job("work", work, "next").future.result(10) == 1


def test_the_queue_and_the_memory_are_bounded():
    queue, gate = Queue(workers=1, most_waiting=1), threading.Event()
    admitted = [queue.submit(gate.wait) for _ in range(2)]
    with pytest.raises(InputError, match="busy"):
        queue.submit(gate.wait)
    gate.set()
    assert [each.result(10) for each in admitted] == [True, True]
    assert queue.submit(gate.wait).result(10)
    small = read_table(table(rows=50))
    keys = [store.keep(small).key for _ in range(100)]
    assert (store.find(keys[0]), store.find(keys[-1]).table) == (None, small)
