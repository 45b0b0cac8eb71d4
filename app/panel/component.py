"""The panel as a Streamlit component."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from cutline.app.panel import CSS, HTML, JS

KEY = "panel"


def live_panel(data: dict[str, Any], on_release: Callable[[dict[str, Any]], None]) -> None:
    """`on_release` gets the threshold and the costs once the hand lets go."""
    mount = st.components.v2.component("cutline_panel", html=HTML, css=CSS, js=JS)
    mount(
        data=data, key=KEY, on_released_change=lambda: on_release(st.session_state[KEY]["released"])
    )
