"""The command's options and help."""

import argparse
import math
from pathlib import Path

MISTAKE = "mistake-"
"""What sets a planted mistake's name apart from a study's."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"conjugacy {version('conjugacy')}")
        parser.exit()


class _Noise(argparse.Action):
    """A number is the noise sd, and anything else names its column."""

    def __call__(self, _: argparse.ArgumentParser, parsed: argparse.Namespace, given: object, *__: object) -> None:
        sd = _number(str(given))
        if sd <= 0 or math.isinf(sd):
            raise argparse.ArgumentError(self, f"must be positive, but got {given}")
        parsed.noise, parsed.noise_sd = (given, None) if math.isnan(sd) else (None, sd)


def parser() -> argparse.ArgumentParser:
    """The parser. Each option's ``dest`` is the name of the dataclass field that it fills."""
    main = argparse.ArgumentParser(
        prog="conjugacy",
        description="Check closed-form Bayesian results against PyMC.",
        epilog="Exit status: 0 agree or done, 1 disagree, 2 bad input, 3 inconclusive, 4 anything unexpected.",
    )
    main.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            epilog="\n  conjugacy ".join(["examples:", *(f"{name} {example}".strip() for example in examples)]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    report = command(
        "report",
        "compare bundled studies, planted mistakes or study files with PyMC",
        "line gp-rbf --out reports",
        "mistake-prior-left-out",
        "results/study.toml",
    )
    report.add_argument("studies", nargs="*", metavar="STUDY", help="a name from `conjugacy list`, or a TOML file")
    report.add_argument("--all", action="store_true", help="every bundled study, the slow ones too")
    _out(report, "reports")
    _sampling(report)

    run = command(
        "run",
        "fit a model to your table and check it against PyMC",
        "sales.xlsx --y revenue --out results",
        'co2.csv --y ppm --kernel "rbf + periodic(period=1) * rbf" --holdout 60',
        "trees.csv --y weight --model linear --draws chain*.csv --map w=beta --map noise_sd=sigma",
    )
    _table(run)
    _out(run, "report")
    own = run.add_argument_group("your own sampler")
    own.add_argument(
        "--draws",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="judge these in place of PyMC's: netCDF, Stan's CSV, CODA or a table",
    )
    own.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="your name for w, noise_sd, variance or f; join several by commas",
    )
    _sampling(run)

    fit = command(
        "fit",
        "the exact side of run alone, without PyMC",
        'trees.csv --formula "weight ~ height + C(site)" --json',
        "co2.csv --y ppm --predict future.csv > forecast.csv",
    )
    _table(fit)
    fit.add_argument("--json", action="store_true", help="print the record")
    fit.add_argument("--out", type=Path, metavar="DIR", help="write fit.json, study.toml and any predictions.csv here")

    lesson = command("lesson", "render the course as pages and notebooks", "--out course", "01-one-pair --figures pdf")
    lesson.add_argument("names", nargs="*", metavar="NAME", help="a name or number from `conjugacy list`; default: all")
    lesson.add_argument("--figures", nargs="+", default=[], choices=["png", "svg", "pdf"], help="also save each figure")
    _out(lesson, "lessons")

    command("list", "list the bundled studies, planted mistakes and lessons", "")
    return main


def _out(command: argparse.ArgumentParser, default: str) -> None:
    command.add_argument("--out", type=Path, default=Path(default), metavar="DIR", help=f"default: {default}")


def _sampling(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("sampling")
    group.add_argument("--seed", type=int, help="default: 0")
    group.add_argument("--sampler", choices=["nutpie", "pymc"], help="default: nutpie")
    group.add_argument("--max-draws", type=int, metavar="N", help="the budget; default: 128000")


def _table(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help="CSV, TSV, Excel or Parquet; - for standard input")
    group = command.add_argument_group("columns")
    group.add_argument("--y", metavar="COL", help="the column to predict")
    group.add_argument("--x", nargs="+", action="extend", metavar="COL", help="the inputs; default: all other columns")
    group.add_argument("--formula", help='in place of --y and --x: "y ~ x + C(group) + bs(age, df=5)"')
    group.add_argument(
        "--category", dest="categories", nargs="+", action="extend", metavar="COL", help="read as categories"
    )
    group = command.add_argument_group("model")
    group.add_argument(
        "--model", choices=["linear", "gp"], help="default: gp for one numeric or date input, else linear"
    )
    group.add_argument(
        "--noise-sd", action=_Noise, metavar="NUMBER|COL", help="the noise sd, if known; default: learned"
    )
    group.add_argument(
        "--kernel",
        help="default: matern52, with further terms where the rows need them. "
        'Values given stay fixed: "rbf + periodic(period=1) * rbf"',
    )
    group.add_argument("--approximation", metavar="KIND:N", help="for many rows: vfe:200, fitc:200 or hilbert:50")
    group.add_argument(
        "--basis", help='default: identity. "polynomial(degree=3)", "gaussian(count=9)", sigmoid, fourier'
    )
    group.add_argument("--prior-sd", type=_prior_sd, metavar="NUMBER|auto", help="of each weight; default: flat")
    group.add_argument("--prior-mean", type=float, metavar="NUMBER", help="of each weight; default: 0")
    group.add_argument("--flat-on", choices=["log_sd", "sd"], help="where unknown noise is flat; default: log_sd")
    group.add_argument(
        "--hyperprior",
        dest="hyperpriors",
        action="append",
        metavar="PATH=PRIOR",
        help='"noise_sd=half_normal(scale=1)"',
    )
    group = command.add_argument_group("results")
    group.add_argument("--predict", type=Path, metavar="FILE", help="new rows to predict, with 95%% intervals")
    group.add_argument(
        "--holdout", type=_holdout, default=0, metavar="N", help="score on the last N rows, or a share: 0.2"
    )
    group = command.add_argument_group("reading, where the file is ambiguous")
    group.add_argument("--missing", action="append", metavar="MARK", help="stands for no value: --missing=-99.99")
    group.add_argument("--keep", action="append", type=float, metavar="NUMBER", help="is a real value: --keep=-999")
    group.add_argument("--case", choices=["merge", "distinct"], help="whether North and north are one category")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--dates", choices=["dmy", "mdy", "ymd"], help="the order of day, month and year")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="of a text file: cp1251")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _prior_sd(text: str) -> float | str:
    if text != "auto" and not _number(text) > 0:
        raise argparse.ArgumentTypeError(f'must be a positive number, inf or auto, but got "{text}"')
    return text if text == "auto" else float(text)


def _holdout(text: str) -> float:
    amount = _number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not (0 <= amount < 1 or (amount >= 1 and amount.is_integer() and not text.endswith("%"))):
        raise argparse.ArgumentTypeError(f'must be a number of rows, or a share such as 0.2 or 20%, but got "{text}"')
    return amount
