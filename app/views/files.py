"""Downloads that hold what the page shows, and uploads that outlast a page switch."""

import secrets
from collections.abc import Callable

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cutline.app import escape

PRESS = """<script>
(function press() {
  const button = document.querySelector(".st-key-KEY button");
  if (!button) setTimeout(press, 30);
  else if (window.downloaded !== "KEY") { window.downloaded = "KEY"; button.click(); }
})();
</script>"""


def download(label: str, make: Callable[[], bytes], name: str, *, primary: bool = False) -> None:
    """The file is made after the click has reached Python, and so after every earlier edit.

    Streamlit's own button would hand over what was there when it was drawn. So that one is drawn
    only now, hidden, and pressed at once.
    """
    if st.button(label, type="primary" if primary else "secondary"):
        with st.spinner("Preparing"):
            st.session_state.ready = label, f"ready-{secrets.token_hex(4)}", make()
    asked, key, content = st.session_state.get("ready", (None, "", b""))
    if asked == label:
        with st.container(key=key):
            st.download_button(name, content, name, on_click=_forget, key=f"button {key}")
            st.html(PRESS.replace("KEY", key), unsafe_allow_javascript=True)


def _forget() -> None:
    st.session_state.pop("ready", None)


def kept_upload(label: str, key: str) -> UploadedFile | None:
    """Streamlit empties an uploader that leaves the screen, so the session keeps its file."""
    kept: dict[str, UploadedFile | None] = st.session_state.setdefault("uploads", {})
    widget = f"upload {key}"
    shown = st.file_uploader(
        label, key=widget, on_change=lambda: kept.update({key: st.session_state[widget]})
    )
    if shown is None and (earlier := kept.get(key)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(escape.markdown(f"Using {earlier.name}"), width="content")
            st.button("Remove", key=f"remove {key}", on_click=lambda: kept.update({key: None}))
    return kept.get(key)
