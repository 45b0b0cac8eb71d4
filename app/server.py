"""Start the dashboard through Streamlit's own entry point, with Cutline's configuration."""

import logging
import os
import secrets
import socket
import sys
import tomllib
from argparse import Namespace
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from cutline.app import access, arguments
from cutline.core.errors import InputError

FIRST_PORT = 8501


def serve(given: Namespace) -> None:
    from streamlit.web import cli

    port = _free_port(given.host, given.port)
    if given.file:
        from cutline.app import store

        store.open_at_start(Path(given.file), arguments.reading_of(given))
    options = dict(
        _flattened(tomllib.loads(files("cutline.config").joinpath("config.toml").read_text()))
    )
    options |= {
        "server.address": given.host,
        "server.port": port,
        "server.headless": given.no_browser,
    }
    os.environ[access.HOST_VARIABLE] = given.host
    is_local = access.is_loopback(given.host)
    if not (is_local or access.shared_token() or _has_oidc()):
        os.environ[access.TOKEN_VARIABLE] = secrets.token_urlsafe(24)
        print(f"Visitors sign in with this access token: {access.shared_token()}", file=sys.stderr)
    print(
        f"Cutline is at http://{'localhost' if is_local else given.host}:{port}  (Ctrl+C stops it)",
        file=sys.stderr,
    )
    flags = [f"--{name}={value}" for name, value in options.items()]
    logging.captureWarnings(True)  # Concurrent fits upset each other's warning filters.
    cli.main(["run", str(Path(__file__).with_name("asgi.py")), *flags], prog_name="cutline")


def _has_oidc() -> bool:
    """Read from the files: asking Streamlit would fix its configuration before ours is passed."""
    paths = (folder / ".streamlit" / "secrets.toml" for folder in (Path.home(), Path.cwd()))
    return any("auth" in tomllib.loads(path.read_text("utf-8")) for path in paths if path.is_file())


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
