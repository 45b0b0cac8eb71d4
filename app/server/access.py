"""Who may reach the server, and what a page may load."""

import ipaddress
import os
import re
import secrets
import tomllib
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from cachetools import TTLCache
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutline.app.server import token

HOST_VARIABLE = "CUTLINE_HOST"
VISITOR_COOKIE = "cutline_visitor"
# This cookie lets nobody in. It only says whose saved studies are whose, so it has to last.
VISITOR_SECONDS = 400 * 86_400
HEALTH = "/_stcore/health"
OIDC_CALLBACK = "/oauth2callback"
PAGE = re.compile(r"/[a-z]*")
# Under OIDC these load the sign-in page, and carry no data until the script has checked the user.
BEFORE_SIGN_IN = re.compile(
    rf"{PAGE.pattern}|{OIDC_CALLBACK}|/(static/.*|auth/.*|favicon\..*|_stcore/(stream|host-config))"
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

# Browsers whose user the dashboard has seen signed in through OIDC.
admitted: TTLCache[str, bool] = TTLCache(10_000, ttl=token.PASS_SECONDS)
# The address that each browser last opened. Streamlit's callback would always return to "/".
_addresses: TTLCache[str, str] = TTLCache(2**24, ttl=3600, getsizeof=lambda url: 200 + len(url))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@cache
def uses_oidc() -> bool:
    """Read from the files: asking Streamlit would fix its configuration before ours is passed."""
    paths = (folder / ".streamlit" / "secrets.toml" for folder in (Path.home(), Path.cwd()))
    return any("auth" in tomllib.loads(path.read_text("utf-8")) for path in paths if path.is_file())


class AccessMiddleware:
    """On every route, the WebSocket too."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        instead = None if scope["path"] == HEALTH else await _intercepted(connection, receive)
        if instead and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _complete(MutableHeaders(scope=message), connection)
            await send(message)

        return await (instead or self.app)(scope, receive, send_with_headers)


async def _intercepted(connection: HTTPConnection, receive: Receive) -> Response | None:
    """A refusal or a step of signing in, or None to let the request through."""
    host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
    if origin and urlsplit(origin).netloc != host:
        return PlainTextResponse("Requests from other sites are refused.", 403)
    if token.shared_token():
        return await token.intercepted(connection, receive)
    if uses_oidc():
        known = connection.cookies.get(VISITOR_COOKIE) in admitted
        is_open = known or BEFORE_SIGN_IN.fullmatch(connection.scope["path"])
        return None if is_open else PlainTextResponse("Sign in first.", 401)
    # With no sign-in, only this machine's own names are served, which also stops DNS rebinding.
    listens_locally = is_loopback(os.environ.get(HOST_VARIABLE, "127.0.0.1"))
    if listens_locally and is_loopback(connection.url.hostname or ""):
        return None
    return PlainTextResponse("Without sign-in, Cutline answers only at localhost.", 400)


def _complete(headers: MutableHeaders, connection: HTTPConnection) -> None:
    """Add what every response carries, and what a page or the end of a sign-in does."""
    headers.update(HEADERS)
    visitor, path = connection.cookies.get(VISITOR_COOKIE, ""), connection.scope["path"]
    if "text/html" in headers.get("content-type", ""):
        visitor = visitor if re.fullmatch("[0-9a-f]{32}", visitor) else secrets.token_hex(16)
        (named := Response()).set_cookie(VISITOR_COOKIE, visitor, VISITOR_SECONDS, httponly=True)
        headers.append("set-cookie", named.headers["set-cookie"])
    if uses_oidc() and PAGE.fullmatch(path):
        _addresses[visitor] = f"{path}?{connection.url.query}"
    if path == OIDC_CALLBACK and headers.get("location") == "/":
        headers["location"] = _addresses.pop(visitor, "/")
    if _is_https(connection) and (cookies := headers.getlist("set-cookie")):
        del headers["set-cookie"]
        for cookie in cookies:
            headers.append("set-cookie", f"{cookie.replace('; Secure', '')}; Secure")


def _is_https(connection: HTTPConnection) -> bool:
    """Any proxy or browser is believed: a false claim only makes the sender's cookies stricter."""
    told = connection.headers.get
    hints = (connection.url.scheme, told("x-forwarded-proto"), told("origin"), told("referer"))
    is_forwarded = "proto=https" in told("forwarded", "")
    return is_forwarded or any(hint and hint.startswith("https") for hint in hints)
