"""Users' text stays text. Whatever Streamlit or Plotly would interpret passes through here."""

import html
import re

_JOINER = "\u2060"


def markdown(text: object) -> str:
    """Links and emoji codes are found after unescaping, so an invisible joiner breaks those."""
    broken = re.sub(
        r"(:(?=[^\s\d])|@|www(?=\.))",
        rf"\1{_JOINER}",
        " ".join(str(text).split()),
        flags=re.IGNORECASE,
    )
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", broken)


def chart(text: object) -> str:
    return html.escape(str(text), quote=False).replace("%{", f"%{_JOINER}{{")
