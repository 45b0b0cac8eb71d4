"""Who may reach the server, and what a page may load."""

import hmac
import ipaddress
import os
import re
import secrets
import tomllib
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from cachetools import TTLCache
from itsdangerous import TimestampSigner
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_VARIABLE = "CUTLINE_TOKEN"
HOST_VARIABLE = "CUTLINE_HOST"
VISITOR_COOKIE = "cutline_visitor"
PASS_COOKIE = "cutline_pass"
COOKIE_SECONDS = 400 * 86_400
HEALTH = "/_stcore/health"
# Under OIDC these load the sign-in page, and carry no data until the script has checked the user.
BEFORE_SIGN_IN = re.compile(
    r"/([a-z]*|oauth2callback|static/.*|auth/.*|favicon\..*|_stcore/(stream|host-config))"
)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "connect-src 'self' data: blob:; worker-src 'self' blob:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Cutline</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<form method="post"
 style="font:1rem system-ui;max-width:20rem;margin:20vh auto;display:grid;gap:.6rem">
<h1>Cutline</h1><label for="token">{}</label>
<input id="token" name="token" type="password" autofocus>
<button>Sign in</button></form></html>"""

# Browsers whose user the dashboard has seen signed in through OIDC.
admitted: TTLCache[str, bool] = TTLCache(10_000, ttl=12 * 3600)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def shared_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "")


@cache
def uses_oidc() -> bool:
    """Read from the files: asking Streamlit would fix its configuration before ours is passed."""
    paths = (folder / ".streamlit" / "secrets.toml" for folder in (Path.home(), Path.cwd()))
    return any("auth" in tomllib.loads(path.read_text("utf-8")) for path in paths if path.is_file())


class AccessMiddleware:
    """Middleware on every route, the WebSocket too."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == HEALTH:
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        refusal = await self._refusal(connection, receive)
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if "text/html" in headers.get("content-type", ""):
                    headers.append("set-cookie", _visitor_cookie(connection))
            await send(message)

        return await (refusal or self.app)(scope, receive, send_with_headers)

    async def _refusal(self, connection: HTTPConnection, receive: Receive) -> Response | None:
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        if origin and urlsplit(origin).netloc != host:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if token := shared_token():
            return await _token_refusal(connection, receive, token)
        if uses_oidc():
            known = connection.cookies.get(VISITOR_COOKIE) in admitted
            is_open = known or BEFORE_SIGN_IN.fullmatch(connection.scope["path"])
            return None if is_open else PlainTextResponse("Sign in first.", 401)
        # With no sign-in, only this machine's own names are served, which also stops DNS rebinding.
        listens_locally = is_loopback(os.environ.get(HOST_VARIABLE, "127.0.0.1"))
        if listens_locally and is_loopback(connection.url.hostname or ""):
            return None
        return PlainTextResponse("Without sign-in, Cutline answers only at localhost.", 400)


async def _token_refusal(
    connection: HTTPConnection, receive: Receive, token: str
) -> Response | None:
    signer = TimestampSigner(token, salt=PASS_COOKIE)
    if signer.validate(connection.cookies.get(PASS_COOKIE, ""), COOKIE_SECONDS):
        return None
    length = connection.headers.get("content-length", "")
    if connection.scope.get("method") != "POST" or not length.isdigit() or int(length) > 4096:
        return HTMLResponse(SIGN_IN.format("Access token"), 401)
    form = parse_qs((await Request(connection.scope, receive).body()).decode(errors="replace"))
    if not hmac.compare_digest(form.get("token", [""])[0].strip().encode(), token.encode()):
        return HTMLResponse(SIGN_IN.format("That token is wrong. Try again."), 401)
    # A bare query keeps the visitor on this path, with a shared study's link intact.
    response = RedirectResponse(f"?{connection.url.query}", 303)
    return _with_cookie(response, connection, PASS_COOKIE, signer.sign("visitor").decode())


def _visitor_cookie(connection: HTTPConnection) -> str:
    """The header that gives this browser its name, or renews it."""
    name = connection.cookies.get(VISITOR_COOKIE, "")
    name = name if re.fullmatch("[0-9a-f]{32}", name) else secrets.token_hex(16)
    return _with_cookie(Response(), connection, VISITOR_COOKIE, name).headers["set-cookie"]


def _with_cookie(response: Response, connection: HTTPConnection, name: str, value: str) -> Response:
    secure = connection.url.scheme == "https"
    response.set_cookie(name, value, COOKIE_SECONDS, secure=secure, httponly=True)
    return response
