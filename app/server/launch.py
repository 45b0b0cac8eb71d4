"""Start the dashboard through Streamlit's own entry point, with Cutline's configuration."""

import logging
import os
import secrets
import socket
import sys
import threading
import time
import tomllib
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from cutline.app.server import access, token
from cutline.core.errors import InputError
from cutline.core.settings import Reading

FIRST_PORT = 8501


def serve(
    file: str | None, reading: Reading, host: str, port: int | None, *, browser: bool
) -> None:
    """Run until the server is stopped. `file` is a table or a saved study to open first."""
    from streamlit.web import cli

    port = _free_port(host, port)
    if file:
        from cutline.app.state import store

        store.open_at_start(Path(file), reading)
    options = dict(
        _flattened(tomllib.loads(files("cutline.config").joinpath("config.toml").read_text()))
    )
    options |= {
        "server.address": host,
        "server.port": port,
    }
    os.environ[access.HOST_VARIABLE] = host
    is_local = access.is_loopback(host)
    if not (is_local or token.shared_token() or access.uses_oidc()):
        os.environ[token.TOKEN_VARIABLE] = secrets.token_urlsafe(24)
        print(f"Visitors sign in with this access token: {token.shared_token()}", file=sys.stderr)
    print(
        f"Cutline is at http://{'localhost' if is_local else host}:{port}  (Ctrl+C stops it)",
        file=sys.stderr,
    )
    if browser:
        threading.Thread(target=_open_browser, args=(host, port), daemon=True).start()
    flags = [f"--{name}={value}" for name, value in options.items()]
    logging.captureWarnings(True)  # Concurrent fits upset each other's warning filters.
    words = ["run", str(Path(__file__).with_name("asgi.py")), *flags]
    with cli.main.make_context("cutline", words) as context:  # `main` would print "Aborted!".
        cli.main.invoke(context)


def _open_browser(host: str, port: int) -> None:
    """As soon as the server listens."""
    name = "localhost" if host in ("127.0.0.1", "0.0.0.0", "::") else host
    while True:
        with suppress(OSError), socket.create_connection((name, port)):
            break
        time.sleep(0.1)
    webbrowser.open(f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}")


def _flattened(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _free_port(host: str, asked: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [asked] if asked else range(FIRST_PORT, FIRST_PORT + 100):
        try:
            socket.create_server((host, port), family=family).close()
        except (OSError, OverflowError) as error:
            reason = error
        else:
            return port
    raise InputError(f"Cannot listen on {host}, port {asked or FIRST_PORT}: {reason}")
