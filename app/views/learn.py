"""Why do good-looking scores mislead?"""

import streamlit as st

from cutline.app import escape
from cutline.app.charts.lessons import picture
from cutline.app.views import tour, widgets
from cutline.core.lessons import LESSONS
from cutline.core.lessons.lesson import Lesson, Number, Shown


def show() -> None:
    lesson = _chooser()
    widgets.answer(lesson.question)
    left, right = st.columns([1, 2.6], gap="large")
    with left:
        numbers = st.container()
        settings = {
            control.name: st.select_slider(
                control.label,
                control.values,
                control.default,
                key=f"{lesson.name} {control.name}",
                persist_state="session",
            )
            for control in lesson.controls
        }
        draws = st.session_state.setdefault("draws", {})
        draw = draws.get(lesson.name, 0)
        with st.container(horizontal=True):
            st.button(
                "New random draw",
                icon=":material/casino:",
                on_click=draws.__setitem__,
                args=(lesson.name, draw + 1),
            )
            if draw:
                st.button("First draw", type="tertiary", on_click=draws.pop, args=(lesson.name,))
    shown = lesson.run(draw, **settings)
    hidden = st.session_state.predict and st.session_state.get("revealed") != lesson.name
    with numbers:
        _number(shown.misleading, "red")
        _number(shown.honest, "blue", hidden=hidden)
        if draw and not hidden:
            earlier = (
                lesson.run(each, **settings).honest.text for each in range(max(0, draw - 3), draw)
            )
            widgets.caption(f"Draws before this one gave {', '.join(earlier)}.")
    with right:
        if hidden:
            st.info("Make your prediction first.")
            st.button(
                "Reveal",
                type="primary",
                on_click=st.session_state.__setitem__,
                args=("revealed", lesson.name),
            )
        else:
            _revealed(lesson, shown)


def _number(number: Number, colour: str, *, hidden: bool = False) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(escape.markdown(number.label))
        st.header(f":{colour}[{'?' if hidden else escape.markdown(number.text)}]", anchor=False)


def _chooser() -> Lesson:
    names = list(LESSONS)
    asked = str(st.query_params.get("lesson", st.session_state.get("last_lesson")))
    name = asked if asked in LESSONS else names[0]
    st.session_state.last_lesson = st.session_state.lesson_choice = name
    st.query_params["lesson"] = name

    def go(chosen: str | None = None) -> None:
        st.query_params["lesson"] = chosen or st.session_state.lesson_choice

    with st.container(horizontal=True, vertical_alignment="center"):
        st.selectbox(
            "Lesson",
            names,
            format_func=lambda each: f"{LESSONS[each].topic}: {LESSONS[each].title}",
            key="lesson_choice",
            on_change=go,
            label_visibility="collapsed",
            width=440,
        )
        place = names.index(name)
        st.button("Back", on_click=go, args=(names[place - 1],), disabled=place == 0)
        st.button(
            "Next", on_click=go, args=(names[(place + 1) % len(names)],), disabled=name == names[-1]
        )
        st.toggle("Predict first, then reveal", key="predict", persist_state="session")
    return LESSONS[name]


def _revealed(lesson: Lesson, shown: Shown) -> None:
    widgets.chart(picture(shown.picture), lesson.title)
    widgets.say(shown.caption)
    st.markdown(f"##### {escape.markdown(lesson.takeaway)}", anchors=False)
    if lesson.name == "worked_case":
        st.button(
            "Take the guided tour",
            type="primary",
            on_click=tour.start,
            help="Opens the churn sample. Your own table comes back when the tour ends.",
        )
    widgets.link(lesson.page, f"Check this on your own data: {lesson.page.title()}")
    with st.expander("The wrong way and the right way, in Python"):
        st.code(lesson.snippet)
    st.caption("All data in the lessons is synthetic.")
