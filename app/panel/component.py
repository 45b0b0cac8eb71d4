"""The panel as a Streamlit component."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from cutline.app.panel import CSS, HTML, JS

KEY = "panel"


def live_panel(data: dict[str, Any], on_release: Callable[[dict[str, Any]], None]) -> None:
    """`on_release` gets the threshold and the costs that were changed, once the hand lets go.

    Each release is numbered and the number is sent back, so the panel can tell a stale answer.
    It is state rather than an event, so a later click carries it too and cannot overtake it.
    """

    def released() -> None:
        if message := st.session_state[KEY].get("released"):
            st.session_state.panel_release = message["number"]
            on_release(message)

    mount = st.components.v2.component("cutline_panel", html=HTML, css=CSS, js=JS)
    answers = st.session_state.get("panel_release", 0)
    mount(data=data | {"answers": answers}, key=KEY, on_released_change=released)
