"""The web application that Streamlit's entry point runs."""

import gc
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module

import streamlit as st
from starlette.middleware import Middleware

from cutline.app.server.access import AccessMiddleware

COLLECT_SECONDS = 20
LIBRARIES = "cutline.app.state.store", "sklearn.ensemble", "sklearn.linear_model", "imblearn"
# Threads that import the same libraries at once can deadlock, so one loads them for all.
_loaded = threading.Event()


def _housekeeping() -> None:
    """Fit the first screen while the browser opens, then collect what reruns leave behind.

    Streamlit's own collection after every rerun is off, since it would slow each one.
    """
    with suppress(RuntimeError):  # Once the server is stopping, no library may start a thread.
        try:
            for name in LIBRARIES:
                import_module(name)
        finally:
            _loaded.set()
        import_module("cutline.app.state.store").warm_up()
    gc.freeze()
    while True:
        time.sleep(COLLECT_SECONDS)
        gc.collect()


@asynccontextmanager
async def _lifespan(_: st.App) -> AsyncIterator[None]:
    threading.Thread(target=_housekeeping, daemon=True).start()
    yield
    import_module("cutline.app.state.jobs").QUEUE.close()


def dashboard() -> None:
    _loaded.wait()
    import_module("cutline.app.views.dashboard").main()


app = st.App(dashboard, middleware=[Middleware(AccessMiddleware)], lifespan=_lifespan)
