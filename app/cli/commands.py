"""One function for each subcommand: ask the core, then print."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, astuple
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from cutline.app.cli import arguments
from cutline.app.cli.documents import data_document, decision_document, scenario_document
from cutline.app.cli.outputs import destination, table_destination
from cutline.app.cli.terminal import print_findings, print_json, progress_bar, say, table
from cutline.core.decision import what_if
from cutline.core.decision.decision import Decision
from cutline.core.decision.scenarios import play_out
from cutline.core.files import replacing
from cutline.core.models.workers import on_dask
from cutline.core.progress import Progress
from cutline.core.study import Study
from cutline.core.tables.cells import frame_cells
from cutline.core.tables.table import read_table
from cutline.core.text import decision as sentences
from cutline.core.text.advice import advice
from cutline.core.text.drivers import rests_on, unconfirmed
from cutline.core.text.scenarios import side_by_side
from cutline.core.text.today import against_today


@contextmanager
def _studying(given: Namespace) -> Iterator[tuple[Study, Progress]]:
    roles, model = arguments.roles_of(given), arguments.model_settings_of(given)
    with progress_bar() as progress, on_dask(given.dask) if given.dask else nullcontext():
        with ThreadPoolExecutor(1) as meanwhile:  # Reading a file leaves the interpreter free.
            meanwhile.submit(import_module, "sklearn.model_selection")
            cases = read_table(given.file, arguments.reading_of(given))
        yield Study.of(cases, roles, model), progress


def _say_data(study: Study) -> None:
    excluded = study.data.excluded.items() if study.has_model else ()
    say(
        study.description,
        *study.notes,
        *(f"Left out '{name}': {why}." for name, why in excluded),
        "",
    )


def _say_rests_on(study: Study, decision: Decision | None) -> None:
    drivers, kept = study.rests_on(decision), study.data.roles.keep
    how = " If so, say --keep COL; if not, --drop COL." if unconfirmed(drivers, kept) else ""
    say(*([f"{rests_on(drivers, decision, kept)}{how}"] if drivers else []))


def _say_cautions(study: Study, decision: Decision) -> None:
    _say_rests_on(study, decision)
    sentence = study.verdict(decision)[1]
    questions = (f.message for f in study.audit(decision, refit=False) if f.is_open)
    say(f"{sentence} `cutline audit` runs every check.")
    say(*(f"- {message}" for message in questions if message not in sentence))


def _frame(frame: pd.DataFrame) -> None:
    table([name.replace("_", " ") for name in frame.columns], frame.itertuples(index=False))


def decide(given: Namespace) -> None:
    settings, scenarios = arguments.settings_of(given), arguments.scenarios_of(given)
    output = table_destination(given.table, given.file) if given.table else None
    with _studying(given) as (study, progress):
        decision = study.check(settings).fit(progress).decide(settings)
        audited = study.verdict(decision)
    best = study.recommended(decision)
    tables = {"segments": study.segments(best, given.segment)} if given.segment else {}
    if given.what_if:
        tables |= {
            "best_by_ratio_and_base_rate": what_if.best_over_ratio_and_rate(decision),
            "more_capacity": what_if.more_capacity(decision),
            "net_benefit": study.net_benefit(decision, np.arange(1, 11) / 20),
        }
    if output:
        path, writer = output
        with replacing(path) as stream:
            writer([frame_cells(what_if.threshold_table(decision), [])], stream)
    if given.json:
        records = {name: frame.to_dict("records") for name, frame in tables.items()}
        return print_json(
            decision_document(study, decision)
            | {"audit": dict(zip(("severity", "message"), audited, strict=True))}
            | records
            | {"scenarios": list(map(scenario_document, play_out(decision, scenarios)))}
        )
    point = decision.at_threshold
    _say_data(study)
    say(best.summary, bold=True)
    _say_cautions(study, decision)
    table(["", "Estimate", "Likely range"], sentences.evidence(best))
    say(sentences.basis(best), *against_today(best))
    if best.rule.kind != decision.rule.kind:
        say(f"{sentences.one_threshold(decision)} What follows is about that simpler rule.")
    say(*sentences.caveats(decision), *study.remarks(decision))
    table(["Option", "Cost"], sentences.alternatives(decision))
    say(f"On the scored rows: {point.tp:,} caught, {point.fn:,} missed, {point.fp:,} false alarms.")
    for name, frame in tables.items():
        if len(frame):
            say("", name.replace("_", " ").capitalize(), bold=True)
            _frame(frame)
    if scenarios:
        say("", "Scenarios", bold=True)
        _frame(side_by_side(decision, scenarios).set_index("Scenario").T.reset_index(names=""))
    return None


def compare(given: Namespace) -> None:
    settings = arguments.optional_settings(given)
    with _studying(given) as (study, progress):
        comparison = study.compare(
            given.model or ["logistic"],
            given.strategy,
            scores=given.score,
            costs=settings,
            progress=progress,
        )
    if given.json:
        return print_json(
            {
                "data": data_document(study),
                "summary": comparison.summary,
                "results": comparison.results,
            }
        )
    _say_data(study)
    say(comparison.summary, bold=True)

    def money(amount: float) -> str:
        return comparison.wording.money(amount * comparison.wording.scale(comparison.cases))

    rows = pd.DataFrame(
        {
            "Model": row.model,
            "Strategy": row.strategy,
            "PR-AUC": row.pr_auc,
            "ROC-AUC": row.roc_auc,
            "Difference (likely)": row.difference
            and "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**asdict(row.difference)),
            "Honest cost": row.honest_cost and money(row.honest_cost.value),
            "Saves (likely)": row.saving
            and "{} ({} to {})".format(*map(money, astuple(row.saving))),
            "Verdict": row.verdict,
        }
        for row in comparison.results
    )
    _frame(rows if settings else rows.drop(columns=["Honest cost", "Saves (likely)"]))
    say(f"Guessing scores PR-AUC {comparison.base_rate:.4f} and ROC-AUC 0.5.")
    return say(*(f"{row.title}: {row.note}" for row in comparison.results if row.note))


def audit(given: Namespace) -> None:
    settings = arguments.optional_settings(given)
    with _studying(given) as (study, progress):
        decision = study.check(settings).fit(progress).decide(settings) if settings else None
        findings = study.audit(decision, progress=progress)
        impacts: list[dict[str, Any]] = [
            {"check": finding.check, "columns": ", ".join(finding.columns), **asdict(side)}
            for finding in (findings if given.impact else ())
            for side in study.impact(finding, settings)
        ]
    tips = advice(study.data.positives, study.data.rows)
    if given.json:
        return print_json(
            {
                "data": data_document(study),
                "summary": study.verdict(decision)[1],
                "rests_on": [driver.column for driver in study.rests_on(decision)],
                "findings": findings,
                "impact": impacts,
                "advice": tips,
            }
        )
    _say_data(study)
    say(study.verdict(decision)[1], bold=True)
    _say_rests_on(study, decision)
    print_findings(findings)
    if impacts:
        _frame(
            pd.DataFrame(
                each | {"saving": each["saving"] and each["saving"]["value"]} for each in impacts
            )
        )
    return say(*tips)


def report(given: Namespace) -> None:
    from cutline.app.report import render_report

    settings, path = (
        arguments.settings_of(given),
        destination(given.out, (".html", ".htm"), given.file),
    )
    with _studying(given) as (study, progress):
        decision = study.check(settings).fit(progress).decide(settings)
        page = render_report(study, decision)
    with replacing(path) as stream:
        stream.write(page.encode())
    say(study.recommended(decision).summary)
    _say_rests_on(study, decision)
    say(f"Wrote {path}.")


def export(given: Namespace) -> None:
    settings, path = (
        arguments.settings_of(given),
        destination(given.out, (".policy", ".zip"), given.file),
    )
    with _studying(given) as (study, progress):
        decision = study.check(settings).fit(progress).decide(settings)
        chosen = decision if given.rule else study.recommended(decision)
        if given.rule == "expected_loss":
            chosen = study.expected_loss(decision).decision
        study.policy(chosen, progress=progress).save(path)
    _say_data(study)
    say(chosen.summary)
    _say_cautions(study, decision)
    say(f"Wrote {path}.")


def lesson(given: Namespace) -> None:
    from cutline.core.lessons import LESSONS, find_lesson

    if given.name is None:
        listed = [
            {"name": name, "title": each.title, "topic": each.topic}
            for name, each in LESSONS.items()
        ]
        return print_json({"lessons": listed}) if given.json else _frame(pd.DataFrame(listed))
    chosen = find_lesson(given.name)
    shown = chosen.run(given.draw, **dict(setting.partition("=")[::2] for setting in given.set))
    if given.json:
        return print_json(
            {
                "name": given.name,
                "title": chosen.title,
                "takeaway": chosen.takeaway,
                **shown.figures,
            }
        )
    say(chosen.title, bold=True)
    say(
        chosen.question,
        "",
        *(f"{side.label}: {side.text}" for side in (shown.misleading, shown.honest)),
    )
    table(["Figure", "Value"], shown.figures.items())
    say(chosen.takeaway, "", chosen.snippet)
    return say(
        *(f"--set {c.name}=  {c.label}: {', '.join(map(str, c.values))}" for c in chosen.controls)
    )


def studies(given: Namespace) -> None:
    from cutline.core.saved import every_entry

    rows = [
        {"name": e.name, "saved": f"{e.saved:%Y-%m-%d %H:%M} UTC", "link": f"/?study={e.link}"}
        for e in every_entry()
    ]
    return (
        print_json({"studies": rows})
        if given.json
        else table(["Name", "Saved", "Link"], (list(row.values()) for row in rows))
    )
