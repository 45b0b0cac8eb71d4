"""The command line's grammar. The work is in `commands`, which loads only once it is needed."""

import argparse
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

from cutline.core.errors import InputError
from cutline.core.models.catalogue import MODELS, STRATEGIES


class Parser(argparse.ArgumentParser):
    """Options are never abbreviated, so that a slip such as --per is not taken for another."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def amount(text: str) -> float | str:
    """A number, or else the name of a column."""
    try:
        return float(text)
    except ValueError:
        return text


def share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def thresholds(text: str) -> float | tuple[float | None, ...]:
    if "," in text:
        return tuple(None if each == "nobody" else float(each) for each in text.split(","))
    return float(text)


def threshold(text: str) -> float | str | tuple[float | None, ...]:
    return text if text == "nobody" else thresholds(text)


def tier(text: str) -> tuple[str, float | str, float | str, int | None, float]:
    """The fields of a `Tier`. As IF_EVENT, 5+20% is 5 and a fifth of a miss."""
    name, *costs = text.split(":")
    if len(costs) not in (2, 3):
        raise argparse.ArgumentTypeError(f"give NAME:IF_EVENT:IF_NOT[:CAPACITY], not '{text}'")
    own, plus, rest = costs[0].rpartition("+") if costs[0].endswith("%") else (costs[0], "", "")
    works = round(1 - share(rest), 12) if plus or rest else 1.0
    capacity = int(costs[2]) if costs[2:] else None
    return name, amount(own or "0"), amount(costs[1]), capacity, works


def pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"give a column and a value, as in {text}=...")
    return name, value


def _file(parser: Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, Excel, Parquet or another table; - for a pipe"
    )
    _reading(parser)


def _reading(parser: Parser) -> None:
    add = parser.add_argument_group("reading, where the file is ambiguous").add_argument
    add("--sheet", help="the workbook's sheet (default: the largest)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=["day-first", "month-first"], help="how to read 01/02/2024")
    add("--encoding", metavar="NAME", help="such as cp1250 (default: detected)")


def _data(parser: Parser) -> None:
    add = parser.add_argument_group(
        "data; --positive and all from --drop on can be repeated"
    ).add_argument
    add("--target", metavar="COL", help="the outcome (default: guessed, if it is clear)")
    add("--positive", metavar="VALUE", action="append", help="the event (default: the rarer value)")
    add(
        "--score",
        metavar="COL",
        action="append",
        default=[],
        help="ready scores; nothing is fitted",
    )
    add("--lower-is-riskier", action="store_true", help="flag scores at or below the threshold")
    add("--group", metavar="COL", help="an entity whose rows stay in one fold")
    add("--time", metavar="COL", help="score rows from earlier ones; may be 'row order'")
    add("--today", metavar="COL", help="past decisions, to measure the gain against")
    add(
        "--today-flags",
        metavar="VALUE",
        action="append",
        default=[],
        help="a value of --today that means acting (default: all but no, approve and the like)",
    )
    add("--split", choices=["auto", "stratified", "group", "time"], default="auto")
    add("--drop", metavar="COL", action="append", default=[], help="leave a column out")
    add(
        "--keep",
        metavar="COL",
        action="append",
        default=[],
        help="use a column that the audit left out or asks about",
    )
    for flag, name, value, purpose in (
        ("--type", "types", "TYPE", "number, category, date or id"),
        ("--missing", "missing", "VALUE", "read this value as blank; COL= for none"),
        ("--only", "only", "VALUE", "use only the rows with this value; COL= is a blank"),
        ("--except", "except_", "VALUE", "leave out the rows with this value"),
    ):
        add(
            flag,
            dest=name,
            type=pair,
            action="append",
            default=[],
            metavar=f"COL={value}",
            help=purpose,
        )


def _prices(parser: Parser) -> None:
    add = parser.add_argument_group(
        "costs: four cells, or in plain words; X is a number, a column, or a range LOW..HIGH"
    ).add_argument
    add("--cost-fn", type=ranged(amount), metavar="X", help="a miss")
    add("--cost-fp", type=ranged(amount), metavar="X", help="a false alarm")
    add("--cost-tp", type=ranged(amount), metavar="X", help="a catch (default 0)")
    add("--cost-tn", type=ranged(amount), metavar="X", help="a correct pass (default 0)")
    add(
        "--cost-act",
        type=ranged(amount),
        metavar="X",
        help="acting on a case; use with --cost-fn alone",
    )
    add(
        "--works",
        type=ranged(share),
        metavar="SHARE",
        help="how often acting prevents the loss (default 1)",
    )
    add(
        "--tier",
        type=tier,
        action="append",
        default=[],
        metavar="NAME:IF_EVENT:IF_NOT[:CAPACITY]",
        help="one of several actions, by rising risk; IF_EVENT 5+20%% is 5 and a fifth of a miss",
    )
    add("--base-rate", type=share, metavar="SHARE", help="the event's share in production")


def _question(parser: Parser) -> None:
    _prices(parser)
    add = parser.add_argument_group("limits").add_argument
    add(
        "--max-flagged",
        type=int,
        metavar="N",
        help="capacity over the scored rows, or per --volume",
    )
    add("--max-share", type=share, metavar="SHARE", help="capacity as a share of the cases")
    add("--each", choices=["day", "week", "month"], help="capacities hold in each period of --time")
    add("--staff", type=int, metavar="N", help="how many people the capacity stands for")
    add("--min-recall", type=share, metavar="R")
    add("--min-precision", type=share, metavar="P")
    add(
        "--threshold",
        type=threshold,
        metavar="T",
        help="use this threshold, or 'nobody'; for tiers, T1,T2",
    )
    add = parser.add_argument_group("today's policy, to measure the gain against").add_argument
    add(
        "--today-threshold",
        type=thresholds,
        metavar="T",
        help="where the score is cut now; for tiers, T1,T2",
    )
    add = parser.add_argument_group("wording").add_argument
    add("--currency", default="", help="such as $ or EUR")
    add("--cases", default="cases", help="such as customers")
    add("--action", default="flag", help="such as call")
    add("--volume", type=int, metavar="N", help="tell amounts per this many cases")
    add("--period", default="", help="such as 'a month'")


def question_parser() -> Parser:
    """For the options of a scenario."""
    parser = Parser(prog="--scenario", add_help=False)
    _question(parser)
    return parser


def ranged(read: Callable[[str], object]) -> Callable[[str], object]:
    """Such as 300..900, for a cost that is unsure."""

    @wraps(read)
    def either(text: str) -> object:
        ends = tuple(map(read, text.split(".."))) if text.count("..") == 1 else ()
        return ends if ends and all(isinstance(end, float) for end in ends) else read(text)

    return either


def _fitting(parser: Parser, *, several: bool = False) -> None:
    add = parser.add_argument_group("fitting").add_argument
    action = "append" if several else "store"
    add(
        "--model",
        action=action,
        choices=MODELS,
        metavar="M",
        help=", ".join(MODELS),
    )
    add("--strategy", action=action, choices=STRATEGIES, metavar="S", help=", ".join(STRATEGIES))
    add(
        "--ratio",
        type=float,
        default=1.0,
        help="rare rows per common row after resampling (default 1)",
    )
    add("--neighbours", type=int, default=5, metavar="K", help="for SMOTE and its kin (default 5)")
    add("--dask", metavar="ADDRESS", help="fit on this Dask cluster")


def build_parser() -> Parser:
    parser = Parser(
        prog="cutline",
        description="Where to draw the line on a rare-event score. Alone, opens the dashboard.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str, *, json: bool = True, out: str | None = None) -> Parser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON document")
        if out:
            sub.add_argument("--out", required=True, metavar=out)
        return sub

    def on_study(sub: Parser, *, several: bool = False) -> Parser:
        _file(sub)
        _data(sub)
        _question(sub)
        _fitting(sub, several=several)
        return sub

    def on_policy(sub: Parser) -> Parser:
        sub.add_argument("policy", metavar="POLICY")
        _file(sub)
        return sub

    serve = command("serve", "open the dashboard", json=False)
    serve.add_argument("file", nargs="?", metavar="FILE", help="a table or a saved study to open")
    serve.add_argument(
        "--port", type=int, metavar="N", help="default: the first free one from 8501"
    )
    serve.add_argument("--host", default="127.0.0.1", help="beyond loopback, visitors must sign in")
    serve.add_argument("--no-browser", action="store_true")
    _reading(serve)
    decide = on_study(command("decide", "find the threshold and what it saves"))
    decide.add_argument("--segment", metavar="COL", help="also show the result by this column")
    decide.add_argument(
        "--what-if", action="store_true", help="also vary costs, base rate and capacity"
    )
    decide.add_argument(
        "--scenario",
        type=pair,
        action="append",
        default=[],
        metavar="NAME=OPTIONS",
        help="also decide with these costs or limits changed, as in 'Lean=--max-flagged 100'",
    )
    decide.add_argument("--table", metavar="FILE", help="write every threshold to this table")
    on_study(
        command("compare", "see whether any resampling or score beats the plain one"), several=True
    )
    audit = on_study(command("audit", "look for leakage"))
    audit.add_argument("--impact", action="store_true", help="refit with and without each problem")
    on_study(command("report", "write one self-contained HTML report", json=False, out="HTML"))
    export = on_study(command("export", "write a policy for new cases", json=False, out="POLICY"))
    export.add_argument(
        "--rule", choices=["threshold", "expected_loss"], help="default: the one that saves more"
    )
    apply = on_policy(command("apply", "score a file with a policy", out="TABLE"))
    apply.add_argument(
        "--work-list", action="store_true", help="only flagged rows, ranked, cut at capacity"
    )
    apply.add_argument(
        "--capacity", type=int, metavar="N", help="the work list's length (default: the policy's)"
    )
    apply.add_argument(
        "--force", action="store_true", help="go on even if the file does not fit the policy"
    )
    monitor = on_policy(command("monitor", "say whether to keep a policy, and if not, what to do"))
    _prices(monitor)
    monitor.add_argument(
        "--out", metavar="POLICY", help="if the threshold should move, write that policy here"
    )
    lesson = command("lesson", "list the lessons, or run one")
    lesson.add_argument("name", nargs="?", metavar="NAME")
    lesson.add_argument("--draw", type=int, default=0, metavar="N", help="another random draw")
    lesson.add_argument("--set", action="append", default=[], metavar="CONTROL=VALUE")
    command("studies", "list the links of every saved study on this machine")
    return parser
