"""One HTML file that works offline, with the live panel and no data rows."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import jinja2

from cutline.app import panel
from cutline.core.audit.catalogue import CHECKS
from cutline.core.decision.decision import Decision
from cutline.core.decision.disclosure import disclose
from cutline.core.decision.settings import Scenario
from cutline.core.study import Study
from cutline.core.tables.parsing import without_cells
from cutline.core.text import decision as sentences
from cutline.core.text.drivers import rests_on
from cutline.core.text.scenarios import side_by_side
from cutline.core.text.today import against_today

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
)


def render_report(
    study: Study,
    decision: Decision,
    scenarios: Sequence[Scenario] = (),
    *,
    placeholder_costs: bool = False,
) -> str:
    findings, calibration = study.audit(decision), study.calibration_for(decision)
    best = study.recommended(decision)
    by_hand = (scenario.question.threshold for scenario in scenarios)
    sign = decision.predictions.sign
    disclosure = disclose(
        decision, [sign * each for each in by_hand if isinstance(each, int | float)]
    )
    pinned = side_by_side(decision, scenarios, disclosure.points)
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        decision=decision,
        best=best,
        sentences=sentences,
        today=date.today(),
        placeholder_costs=placeholder_costs,
        findings=findings,
        checks=CHECKS,
        verdict=study.verdict(decision),
        rests_on=rests_on(study.rests_on(decision), decision, study.data.roles.keep),
        against_today=against_today(best, for_others=True),
        notes=list(map(without_cells, study.notes)),
        calibration=calibration,
        disclosure=disclosure,
        scenarios=pinned.to_dict("split", index=False) if scenarios else None,
        panel=panel,
        panel_data=panel.panel_data(
            decision, disclosure.curve, calibration, study.searched(decision), best
        ),
    )
