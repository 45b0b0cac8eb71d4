"""Several people on one server."""

import json
import os
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from support import (
    HOSTILE,
    PAGES,
    choose,
    click,
    download,
    enter,
    free_port,
    headline,
    running,
    section,
    serving,
    settle,
    table,
    text_of,
    unavailable,
    upload,
    visit,
)


def test_a_saved_study_is_shared_by_link_and_survives_a_restart(open_page, tmp_path):
    table().to_csv(tmp_path / "mine.csv", index=False)
    port = free_port()
    with serving(port=port) as server:
        analyst = open_page(f"{server.url}/data")
        upload(analyst, tmp_path / "mine.csv")
        visit(analyst, "Decide")
        enter(analyst, "Threshold", 0.25)
        section(analyst, "Report and share")
        click(analyst, "Save")
        link, said = analyst.get_by_test_id("stCode").inner_text().strip(), headline(analyst)
        (copy := tmp_path / "copy.cutline").write_bytes(download(analyst, "Download").read_bytes())
        analyst.close()
    with serving(port=port) as server:
        stakeholder = open_page(link)
        assert headline(stakeholder) == said
        enter(stakeholder, "A missed case costs", 900)
        assert headline(stakeholder) != said == headline(open_page(link))
        stranger = open_page(f"{server.url}/data")
        section(stranger, "Saved studies")
        assert "mine" not in text_of(stranger)
        section(stranger, "Your file")
        upload(stranger, copy)
        visit(stranger, "Decide")
        assert headline(stranger) == said
        analyst = open_page(f"{server.url}/data", context=analyst.context)
        section(analyst, "Saved studies")
        analyst.get_by_test_id("stPopoverButton").filter(has_text="Delete").click()
        click(analyst, "Delete this study")
        assert "no saved study at this link" in text_of(open_page(link))


def test_text_from_a_file_stays_text_everywhere(server, open_page, tmp_path):
    frame = table().replace(
        {"y": {"yes": HOSTILE[0]}, "kind": dict(zip("abc", HOSTILE[1:], strict=True))}
    )
    frame = frame.assign(leak=frame.y).rename(
        columns=dict(zip(["y", "x0", "leak", "kind"], HOSTILE, strict=True))
    )
    frame.to_csv(path := tmp_path / "![a](b) <img src=x> :smile: www.x.invalid.csv", index=False)
    page = open_page(f"{server.url}/data")
    upload(page, path)
    choose(page, "Outcome column", HOSTILE[0])
    assert HOSTILE[0] in headline(page)

    def is_inert(page, main="[data-testid=stMain]"):
        return not page.locator(
            f"{main} :is(img, a[href*=':9'], a[href*=invalid], svg a)"
        ).count() and not page.evaluate("window.hacked")

    for title in PAGES[:-1]:
        visit(page, title)
        assert is_inert(page), title
    upload(page, path)
    assert "\"'=HYPERLINK" in (scored := download(page, "Download all rows, scored").read_text())
    assert ',"=' not in scored
    visit(page, "Decide")
    assert path.name in text_of(page)
    enter(page, "The cases are", "<img src=x> ![a](b)")
    section(page, "Segments")
    assert is_inert(page)
    section(page, "Report and share")
    (saved := tmp_path / "report.html").write_bytes(
        download(page, "Download the report").read_bytes()
    )
    report = open_page(saved.as_uri(), app=False)
    assert is_inert(report, "body")
    assert HOSTILE[2] in report.inner_text("body")


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%(port)d ssl; listen 127.0.0.1:%(plain)d;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {
            proxy_pass %(behind)s; proxy_bind 127.0.0.2; proxy_http_version 1.1;
            proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
        }
    }
}
"""


def test_a_shared_link_through_a_tls_proxy_on_another_address(open_page, tmp_path):
    nginx = shutil.which("nginx") or unavailable("nginx is not on PATH")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    table().to_csv(tmp_path / "mine.csv", index=False)

    def signed_in(url):
        page = open_page(url, app=False, ignore_https_errors=True)
        page.get_by_label("Access token").fill("secret")
        page.get_by_role("button", name="Sign in").click()
        settle(page, 900)
        return page

    with serving(env=os.environ | {"CUTLINE_TOKEN": "secret"}) as server:
        ports = {"port": free_port(), "plain": free_port()}
        (tmp_path / "nginx.conf").write_text(NGINX % (ports | {"behind": server.url}))
        with running([nginx, "-p", tmp_path, "-c", "nginx.conf"], ports["plain"]):
            analyst = signed_in(f"https://127.0.0.1:{ports['port']}/data")
            upload(analyst, tmp_path / "mine.csv")
            section(analyst, "Saved studies")
            click(analyst, "Save")
            manager = signed_in(link := analyst.get_by_test_id("stCode").inner_text().strip())
            assert link.startswith("https://")
            assert "mine.csv" in text_of(manager)
            cookies = {cookie["name"]: cookie for cookie in manager.context.cookies()}
            assert [name for name, cookie in cookies.items() if not cookie["secure"]] == []
            assert cookies["cutline_pass"]["expires"] < time.time() + 13 * 3600
            manager.get_by_role("link", name="Sign out").click()
            manager.get_by_label("Access token").wait_for()
            manager.context.add_cookies([cookies["cutline_pass"]])
            assert manager.goto(link).status == 401


class Provider(BaseHTTPRequestHandler):
    """The least that an OIDC provider can be. It signs everyone in; the code carries the nonce."""

    key = RSAKey.generate_key(2048, auto_kid=True)

    def reply(self, document, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def do_GET(self):
        here, query = f"http://{self.headers['Host']}", dict(parse_qsl(urlsplit(self.path).query))
        if query:
            back = urlencode({"code": query["nonce"], "state": query["state"]})
            return self.reply({}, 302, Location=f"{query['redirect_uri']}?{back}")
        endpoints = dict.fromkeys(
            ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri"), here
        )
        return self.reply(endpoints | {"keys": [self.key.as_dict(private=False)]})

    def do_POST(self):
        form, now = (
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())),
            int(time.time()),
        )
        claims = {
            "iss": f"http://{self.headers['Host']}",
            "sub": "analyst",
            "aud": "id",
            "iat": now,
            "exp": now + 600,
            "nonce": form["code"],
        }
        token = jwt.encode({"alg": "RS256", "kid": self.key.kid}, claims, self.key)
        self.reply({"access_token": "a", "token_type": "Bearer", "id_token": token})


def test_oidc_sign_in_guards_the_pages_and_keeps_the_link(browser, tmp_path):
    provider, port = ThreadingHTTPServer(("127.0.0.1", 0), Provider), free_port()
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text(
        f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\n'
        f'cookie_secret = "{"x" * 40}"\nclient_id = "id"\nclient_secret = "secret"\n'
        f'server_metadata_url = "http://127.0.0.1:{provider.server_port}/"\n'
    )
    with serving(port=port, cwd=tmp_path) as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/metrics?data=screening")
        settle(page)
        assert "saves about" not in text_of(page)
        assert context.request.get(f"{server.url}/media/anything.csv").status == 401
        page.get_by_role("button", name="Sign in").click()
        page.get_by_text("PR-AUC is").first.wait_for()
        visit(page, "Decide")
        assert "synthetic_screening.csv" in text_of(page)
        section(page, "Report and share")
        assert "threshold" in download(page, "Every threshold as CSV").read_text()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("button", name="Sign in").wait_for()
        assert context.request.get(f"{server.url}/media/anything.csv").status == 401
    provider.shutdown()
