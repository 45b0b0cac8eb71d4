"""The frame around every page: sign-in, navigation, and errors as plain messages."""

import secrets
from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from cutline.app import escape
from cutline.app.server import access, token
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
        if name != "decide" and not error.remedies:
            widgets.link("decide", "Check the costs and limits on the Decide page")
        if name != "data":
            widgets.link("data", "Check the columns and their roles on the Data page")


def _owner() -> str | None:
    """Whose studies these are, or None after asking the visitor to sign in."""
    browser = st.context.cookies.get(access.VISITOR_COOKIE, "")
    if token.shared_token() and not token.has_pass(st.context.cookies):
        st.title("Cutline")
        st.html('<p>You are signed out. <a href="">Sign in again</a></p>')
        return None
    if not access.uses_oidc():
        return f"browser {browser or secrets.token_hex()}"
    if st.user.get("is_logged_in"):
        access.admitted[browser] = True
        return f"{st.user.get('iss')} {st.user.get('sub')}"
    access.admitted.pop(browser, None)
    st.title("Cutline")
    st.button("Sign in", on_click=st.login, type="primary")
    return None


def _sign_out() -> None:
    with st.container(key="sign_out", width="content"):
        if token.shared_token():
            st.html(f'<a href="./{token.SIGN_OUT}">Sign out</a>', width="content")
        elif access.uses_oidc() and st.button("Sign out", type="tertiary"):
            access.admitted.pop(st.context.cookies.get(access.VISITOR_COOKIE, ""), None)
            st.logout()


def main() -> None:
    st.set_page_config(page_title="Cutline", page_icon=str(HERE / "icon.svg"), layout="wide")
    st.html(HERE / "dashboard.css")
    if (owner := _owner()) is None:
        return
    known = st.session_state.pages = pages()
    st.logo(str(HERE / "icon.svg"))
    page = st.navigation(list(known.values()), position="top")
    visit, st.session_state.page = session.begin(owner), page.url_path
    visit.notice_deletion()
    if target := st.session_state.pop("go_to", None):
        st.switch_page(known[target], query_params=visit.address())
    session.write_address()
    with st.container():
        if visit.notice:
            st.warning(escape.markdown(visit.notice))
        if token.shared_token() or access.uses_oidc():
            _sign_out()
        if "tour" in st.session_state and page is not known["learn"]:
            import_module("cutline.app.views.tour").banner()
    page.run()
