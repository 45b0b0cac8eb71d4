import http.client
import os
import threading
from urllib.parse import urlsplit

import psutil
import pytest

from cutline.app import access, store
from cutline.app.jobs import Cancelled, Job, Queue
from cutline.core import InputError
from cutline.core.settings import Recipe, Roles
from cutline.core.tables.table import read_table
from support import serving, table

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

    from cutline.app import server
    from cutline.app.cli import main

    for name in (access.TOKEN_VARIABLE, access.HOST_VARIABLE):
        monkeypatch.setenv(name, "")
    monkeypatch.setattr(server, "_free_port", lambda host, port: 8501)
    monkeypatch.setattr(cli, "main", lambda *_, **__: None)
    monkeypatch.setattr(server.logging, "captureWarnings", lambda _: None)
    main(["serve", "--host", "0.0.0.0"])
    assert len(access.shared_token()) >= 32
    assert access.shared_token() in capsys.readouterr().err


def test_the_same_job_runs_once_and_stops_only_when_everyone_has_left():
    desk, runs, gate = store.desk(read_table(table()), Roles(), Recipe()), [], threading.Event()

    def work(job):
        runs.append(1)
        gate.wait(10)
        job.progress(1.0, "")
        return "done"

    shared = desk.job("shared", work, "one")
    assert store.desk(read_table(table()), Roles(), Recipe()).job("shared", work, "two") is shared
    alone = desk.job("alone", work, "one")
    desk.leave("one")
    gate.set()
    assert shared.future.result(10) == "done"
    assert isinstance(alone.future.exception(10), Cancelled)
    assert len(runs) <= 2


def test_the_queue_and_the_memory_are_bounded():
    queue = Queue(workers=0, most_waiting=1)
    queue.submit(Job(print))
    with pytest.raises(InputError, match="busy"):
        queue.submit(Job(print))
    small = read_table(table(rows=50))
    keys = [store.keep(small).key for _ in range(100)]
    assert (store.find(keys[0]), store.find(keys[-1]).table) == (None, small)
