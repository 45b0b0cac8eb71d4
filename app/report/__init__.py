"""One HTML file that works offline, with the live panel and no data rows."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import jinja2

from cutline.app import panel
from cutline.core.audit.catalogue import CHECKS
from cutline.core.audit.finding import verdict
from cutline.core.decision.decision import Decision
from cutline.core.decision.settings import Scenario
from cutline.core.study import Study
from cutline.core.text import decision as sentences
from cutline.core.text.scenarios import side_by_side

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
)


def render_report(study: Study, decision: Decision, scenarios: Sequence[Scenario] = ()) -> str:
    findings = study.audit(decision)
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        decision=decision,
        sentences=sentences,
        today=date.today(),
        findings=findings,
        checks=CHECKS,
        verdict=verdict(findings),
        scenarios=side_by_side(study.predictions, scenarios).to_dict("split", index=False)
        if scenarios
        else None,
        panel=panel,
        panel_data=panel.panel_data(study, decision),
    )
