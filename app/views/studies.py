"""Saving, listing and deleting studies."""

from functools import partial
from urllib.parse import urljoin

import streamlit as st

from cutline.app import escape
from cutline.app.state.session import current
from cutline.app.views import files, widgets
from cutline.core.errors import InputError
from cutline.core.saved import Entry, SavedStudy


def save_form() -> None:
    session = current()
    st.markdown("**Save and share this study**")
    st.caption(
        "Keeps the data, roles, audit answers, costs and scenarios. Whoever has the link can open "
        "a copy."
    )
    rename = partial(setattr, session, "name")
    widgets.synced(st.text_input, "Study name", "name", session.name, rename, max_chars=80)
    with st.container(horizontal=True):
        is_mine = session.may_update
        save = st.button(
            "Save" if is_mine or not session.source.is_saved else "Save a copy", key="save"
        )
        copy = is_mine and st.button("Save a copy", key="copy")
        study = SavedStudy(session.name, session.source.table, session.choices)
        files.download("Download", study.to_bytes, "study.cutline")
    if save or copy:
        try:
            session.save(as_copy=copy or not is_mine)
            st.rerun()
        except InputError as error:
            widgets.error(error)
    if (source := session.source).is_saved:
        widgets.caption(
            f"Saved as '{source.name}'. This link opens it:"
            if session.choices == source.choices
            else "This link opens it as it was saved, without your later changes:"
        )
        st.code(urljoin(st.context.url or "", f"./?study={source.key}"), None, wrap_lines=True)


def saved_studies() -> None:
    """A deleted study is off the disk at once. This session keeps it, for the undo."""
    session = current()
    deleted: dict[Entry, bytes] = st.session_state.setdefault("deleted", {})
    entries = sorted([*session.studies.entries(), *deleted], key=lambda e: e.saved, reverse=True)
    if not entries:
        st.caption("Studies that you save are listed here.")
    for entry in entries:
        with st.container(horizontal=True, vertical_alignment="center", key=f"row {entry.link}"):
            (_deleted if entry in deleted else _saved)(entry, deleted)


def _saved(entry: Entry, deleted: dict[Entry, bytes]) -> None:
    session = current()
    name, about = escape.markdown(entry.name), escape.markdown(entry.table_name)
    st.markdown(f"**{name}**  \n:small[{about}, {entry.saved:%Y-%m-%d %H:%M} UTC]", width="stretch")
    with st.container(horizontal=True, width="content", wrap=False):
        if st.button("Open", key=f"open {entry.link}"):
            session.open_saved(entry.link)
            st.session_state.go_to = "decide"
            st.rerun()
        with st.popover("Delete", key=f"ask {entry.link}"):
            st.markdown(f"Delete **{name}**? Its link will stop working.")
            if st.button("Delete this study", key=f"delete {entry.link}", type="primary"):
                deleted[entry] = session.delete(entry.link)
                st.rerun()


def _deleted(entry: Entry, deleted: dict[Entry, bytes]) -> None:
    st.markdown(
        f"Deleted **{escape.markdown(entry.name)}**  \n:small[You can undo this until you close or "
        "reload the page.]",
        width="stretch",
    )
    if st.button("Undo", key=f"undo {entry.link}", icon=":material/undo:"):
        current().restore(entry.link, deleted[entry])
        del deleted[entry]
        st.rerun()
