"""Signing in and out with the shared access token."""

import hmac
import os
import secrets
from collections.abc import Mapping
from urllib.parse import parse_qs

from cachetools import TTLCache
from itsdangerous import TimestampSigner
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive

TOKEN_VARIABLE = "CUTLINE_TOKEN"
PASS_COOKIE = "cutline_pass"
PASS_SECONDS = 12 * 3600
SIGN_OUT = "sign-out"
SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Cutline</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<form method="post"
 style="font:1rem system-ui;max-width:20rem;margin:20vh auto;display:grid;gap:.6rem">
<h1>Cutline</h1><label for="token">{}</label>
<input id="token" name="token" type="password" autofocus>
<button>Sign in</button></form></html>"""

# Passes that were signed out of, until they would have lapsed anyway.
_revoked: TTLCache[str, bool] = TTLCache(100_000, ttl=PASS_SECONDS)


def shared_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "")


def _signer() -> TimestampSigner:
    return TimestampSigner(shared_token(), salt=PASS_COOKIE)


def has_pass(cookies: Mapping[str, str]) -> bool:
    signed = cookies.get(PASS_COOKIE, "")
    return _signer().validate(signed, PASS_SECONDS) and _name(signed) not in _revoked


def _name(signed: str) -> str:
    return signed.partition(".")[0]


async def intercepted(connection: HTTPConnection, receive: Receive) -> Response | None:
    """The sign-in form or its answer, or None for a visitor who has a pass."""
    if connection.scope["path"] == f"/{SIGN_OUT}":
        if has_pass(connection.cookies):
            _revoked[_name(connection.cookies[PASS_COOKIE])] = True
        response = RedirectResponse("./", 303)
        response.delete_cookie(PASS_COOKIE, httponly=True)
        return response
    if has_pass(connection.cookies):
        return None
    length = connection.headers.get("content-length", "")
    if connection.scope.get("method") != "POST" or not length.isdigit() or int(length) > 4096:
        return HTMLResponse(SIGN_IN.format("Access token"), 401)
    form = parse_qs((await Request(connection.scope, receive).body()).decode(errors="replace"))
    if not hmac.compare_digest(
        form.get("token", [""])[0].strip().encode(), shared_token().encode()
    ):
        return HTMLResponse(SIGN_IN.format("That token is wrong. Try again."), 401)
    # A bare query keeps the visitor on this path, with a shared study's link intact.
    response = RedirectResponse(f"?{connection.url.query}", 303)
    signed = _signer().sign(secrets.token_hex(16)).decode()
    response.set_cookie(PASS_COOKIE, signed, PASS_SECONDS, httponly=True)
    return response
