"""The command line. A command's libraries load only once it is chosen."""

import atexit
import gc
import shlex
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from cutline.app.cli.parser import build_parser
from cutline.core.errors import InputError, Remedy


def run() -> int:
    """The console script: set the process up, then run the command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # Its encoding may lack a character from the data.
            stream.reconfigure(errors="backslashreplace")
    # Unwinding, unlike the default, removes drafts and stops the workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Loading the libraries makes many objects, and none of them is garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("--") and words[0] != "--help"):
        words.insert(0, "serve")
    try:
        return _dispatch(words)
    except InputError as error:
        from cutline.app.cli.terminal import printable

        flags = ", or ".join(" or ".join(_as_flags(remedy)) for remedy in error.remedies)
        advice = f" Try {flags}" if flags else ""
        print(f"cutline: {printable(str(error))}{advice}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141


def _dispatch(words: list[str]) -> int:
    given = build_parser().parse_args(words)
    if given.command == "serve":
        from cutline.app.cli.arguments import reading_of
        from cutline.app.server.launch import serve

        serve(given.file, reading_of(given), given.host, given.port, browser=not given.no_browser)
        return 0
    module = "policies" if "policy" in given else "commands"
    return getattr(import_module(f"cutline.app.cli.{module}"), given.command)(given) or 0


def _as_flags(remedy: Remedy) -> list[str]:
    flag = (
        "--type"
        if remedy.setting == "types"
        else f"--{remedy.setting.replace('_', '-').strip('-')}"
    )
    switches: dict[str | bool, str] = {True: flag, False: f"again without {flag}"}
    return [
        switches.get(value, f"{flag} {shlex.quote(str(value))}") for value in remedy.values
    ] or [flag]
