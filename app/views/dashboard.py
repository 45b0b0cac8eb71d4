"""The frame around every page: sign-in, navigation, and errors as plain messages."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from cutline.app import escape
from cutline.app.server import access
from cutline.app.state import session
from cutline.app.views import controls, widgets
from cutline.core.errors import InputError

PAGES = {
    "decide": "balance",
    "data": "table",
    "metrics": "monitoring",
    "resampling": "compare_arrows",
    "calibration": "straighten",
    "audit": "policy",
    "deploy": "rocket_launch",
    "learn": "school",
}
HERE = Path(__file__).parent


def pages() -> dict[str, StreamlitPage]:
    return {
        name: st.Page(
            partial(show, name),
            title=name.title(),
            icon=f":material/{icon}:",
            url_path=name,
            default=name == "decide",
        )
        for name, icon in PAGES.items()
    }


def show(name: str) -> None:
    try:
        import_module(f"cutline.app.views.{name}").show()
    except InputError as error:
        controls.problem(error)
        if name != "data":
            widgets.link("data", "Check the columns and their roles on the Data page")


def _signed_in() -> bool:
    if not access.uses_oidc():
        return True
    visitor = st.context.cookies.get(access.VISITOR_COOKIE, "")
    if st.user.get("is_logged_in"):
        access.admitted[visitor] = True
        return True
    access.admitted.pop(visitor, None)
    st.title("Cutline")
    st.button("Sign in", on_click=st.login, type="primary")
    return False


def main() -> None:
    st.set_page_config(page_title="Cutline", page_icon=str(HERE / "icon.svg"), layout="wide")
    st.html(HERE / "dashboard.css")
    if not _signed_in():
        return
    known = st.session_state.pages = pages()
    st.logo(str(HERE / "icon.svg"))
    page = st.navigation(list(known.values()), position="top")
    visit = session.current()
    if target := st.session_state.pop("go_to", None):
        st.switch_page(known[target], query_params=visit.address())
    session.write_address()
    with st.container():
        if visit.notice:
            st.warning(escape.markdown(visit.notice))
        if "tour" in st.session_state and page is not known["learn"]:
            import_module("cutline.app.views.tour").banner()
    page.run()
