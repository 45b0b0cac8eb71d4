"""The subcommands that take a policy. They fit nothing, so they load far less than the others."""

from argparse import Namespace

from cutline.app.cli import arguments
from cutline.app.cli.outputs import destination, table_destination
from cutline.app.cli.terminal import print_findings, print_json, progress_bar, say
from cutline.core.deployment import batch, storage
from cutline.core.deployment.retune import retuned
from cutline.core.files import replacing


def apply(given: Namespace) -> None:
    policy, reading = storage.StoredPolicy.load(given.policy), arguments.reading_of(given)
    path, writer = table_destination(given.out, given.file, given.policy)
    with progress_bar() as progress, replacing(path) as stream:
        job, options = (policy, given.file, stream, reading, progress), {"force": given.force}
        if given.work_list or given.capacity is not None:
            totals = batch.work_list(*job, given.capacity, writer=writer, **options)
        else:
            totals = batch.apply_file(*job, writer=writer, **options)
    if given.json:
        print_json(totals)
    else:
        say(totals.summary, *totals.misfits, *totals.notes, f"Wrote {given.out}.")


def monitor(given: Namespace) -> int:
    from cutline.core import monitor

    policy = storage.StoredPolicy.load(given.policy)
    costs = arguments.changed_costs(given, policy.manifest.question.costs)
    path = given.out and destination(given.out, (".policy", ".zip"), given.file, given.policy)
    reading = arguments.reading_of(given)
    report = monitor(policy, given.file, reading, costs=costs, base_rate=given.base_rate)
    moves, written = report.verdict == "move_threshold" and bool(report.retuning), None
    if moves and path and report.retuning:
        with replacing(written := path) as stream:
            stream.write(storage.encode(retuned(policy.manifest, costs, report.retuning.base_rate)))
    if given.json:
        timeline = report.timeline
        periods = [] if timeline is None else timeline.astype({"period": str}).to_dict("records")
        keys = "verdict", "step", "summary", "rows", "findings", "base_rate", "saving", "promised"
        print_json(
            {key: getattr(report, key) for key in keys}
            | {"timeline": periods, "retune": report.retuning, "wrote": written and str(written)}
        )
    else:
        print_findings(report.findings)
        say(*filter(None, [report.earnings]))
        if report.retuning and not moves and (costs or given.base_rate is not None):
            say(report.retuning.summary)
        say(report.headline, bold=True)
        say(report.reason, report.step)
        if path or moves:
            unwritten = "Add --out FILE.policy to write it." if moves else "No policy was written."
            say(f"Wrote {written}." if written else unwritten)
    return int(report.verdict == "refit")
