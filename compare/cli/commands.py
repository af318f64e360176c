"""What each subcommand does."""

import contextlib
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analytic import InputError
from analytic.inputs import refuse_unknown
from compare.checks.outcome import Verdict
from compare.checks.tolerance import Sampling
from compare.document.blocks import Table
from compare.document.text import as_text
from compare.studies.study import Study

if TYPE_CHECKING:
    from compare.report.report import Report

_MISTAKE = "mistake-"


def execute(options: Any) -> int:
    return {"report": _report, "run": _run, "fit": _fit, "lesson": _lesson, "list": _list}[options.command](options)


def _status(verdicts: Iterable[Verdict]) -> int:
    found = set(verdicts)
    return 1 if Verdict.DISAGREE in found else 3 if Verdict.INCONCLUSIVE in found else 0


def _sampling(options: Namespace, base: Sampling) -> Sampling:
    given = {name: getattr(options, name, None) for name in ("seed", "sampler", "max_draws")}
    return replace(base, **{name: value for name, value in given.items() if value is not None})


def _report(options: Namespace) -> int:
    from compare.report.folder import require_writable
    from compare.report.page import write_index
    from compare.studies import bundled

    jobs: dict[Path, Callable[[], Report]] = {}
    for name in dict.fromkeys(options.studies or (bundled.names() if options.all else bundled.DEFAULT)):
        stem = Path(name).stem
        taken = sum(folder.name.partition("~")[0] == stem for folder in jobs)
        jobs[options.out / (f"{stem}~{taken + 1}" if taken else stem)] = _job(name, options)
    require_writable(options.out, ["index.html"])
    status = _publish(jobs)
    print(f"Open {write_index(options.out)}")
    return status


def _job(name: str, options: Namespace) -> Callable[[], "Report"]:
    """Read a study now, so that a bad one is refused before any is run."""
    from compare.studies import bundled
    from compare.studies.files import read_study

    if name.startswith(_MISTAKE) and not name.endswith(".toml"):
        from compare.mistakes import MISTAKES

        refuse_unknown([name], [_MISTAKE + known for known in MISTAKES], "There is no planted mistake")
        return MISTAKES[name.removeprefix(_MISTAKE)].report
    if name not in bundled.names() and not (name.endswith(".toml") or Path(name).exists()):
        refuse_unknown([name], bundled.names(), "There is no file, and no bundled study, called")
    study = read_study(bundled.path(name) if name in bundled.names() else Path(name))
    return partial(_compare, replace(study, sampling=_sampling(options, study.sampling)))


def _compare(study: Study) -> "Report":
    from compare.running.run import run_study

    return run_study(study)


def _publish(jobs: dict[Path, Callable[[], "Report"]]) -> int:
    from compare.report.folder import REPORT_FILES, require_writable
    from compare.report.saving import Press

    for folder in jobs:
        require_writable(folder, REPORT_FILES)
    verdicts = []
    with Press() as press:
        for folder, job in jobs.items():
            if sys.stderr.isatty():
                print(f"Checking {folder.name} …", file=sys.stderr)
            report = job()
            print(report, end="\n\n", flush=True)
            press.submit(report, folder)
            verdicts.append(report.verdict)
    return _status(verdicts)


def _run(options: Namespace) -> int:
    status = _publish({options.out: lambda: _compare(_table_study(options))})
    print(f"Open {options.out / 'report.html'}")
    return status


def _table_study(options: Namespace) -> Study:
    from compare.studies.default_model import Options, choose_model
    from compare.tables.selection import Roles, new_rows, select
    from compare.tables.sheets import Reading, read_sheet

    sampling, noise = _sampling(options, Sampling()), options.noise_sd
    with contextlib.suppress(ValueError):
        noise = noise and float(noise)
    if isinstance(noise, float) and not 0 < noise < float("inf"):
        raise InputError(f"--noise-sd must be positive, but got {options.noise_sd}.")
    column = noise if isinstance(noise, str) else None
    roles = Roles(
        y=options.y,
        x=options.x,
        formula=options.formula,
        noise=column,
        categories=options.category,
        holdout=options.holdout,
    )
    reading = Reading(decimal=options.decimal, dates=options.dates, sheet=options.sheet, encoding=options.encoding)
    draws = _own_draws(options)
    data, notes = select(read_sheet(options.data, roles.named, reading), roles)
    predict = options.predict and new_rows(read_sheet(options.predict, data.inputs, replace(reading, sheet=None)), data)
    names = "model", "basis", "prior_sd", "prior_mean", "flat_on", "kernel", "approximation"
    chosen = Options(
        **{name: getattr(options, name) for name in names},
        noise_sd=None if column else noise,
        hyperpriors=options.hyperprior,
    )
    model, choices = choose_model(data, chosen)
    inputs = ", ".join(data.inputs) if len(data.inputs) <= 4 else f"{len(data.inputs)} columns"
    title = f"{data.design.target} from {inputs}"
    return Study(
        title=title, model=model, data=data, choices=notes + choices, predict=predict, sampling=sampling, draws=draws
    )


def _own_draws(options: Namespace) -> Any:
    pairs, files = [text.partition("=") for text in getattr(options, "map", [])], getattr(options, "draws", None)
    if pairs and (not files or not all(all(pair) for pair in pairs)):
        raise InputError("--map goes with --draws, and is written as --map w=beta.")
    if not files:
        return None
    from compare.tables.draws import as_draws

    return as_draws(files, None, {ours.strip(): theirs.strip() for ours, _, theirs in pairs})


def _fit(options: Namespace) -> int:
    from compare.report.record import record_bytes, stamped
    from compare.studies.fit import Fit

    if options.json and options.predict and not options.out:
        raise InputError("--json and --predict would both print. Add --out DIR for the predictions.")
    study = _table_study(options)
    fit = Fit(study)
    findings = fit.findings()
    record = record_bytes(stamped(study.title, [findings], {}))
    if options.out:
        from compare.report.folder import write_files
        from compare.studies.files import study_files

        if (options.out / "report.json").exists():
            raise InputError(
                f"{options.out} holds a report, whose study.toml would be replaced. Choose another folder."
            )
        write_files(options.out, {"fit.json": record, **findings.files(), **study_files(study)})
    evidence = [] if fit.log_evidence is None else [f"Log evidence: {fit.log_evidence:.4f}"]
    summary = as_text(
        [f"{study.title}, on {len(study.data.train.y):,} rows", *fit.tables(), *evidence, *findings.notes]
    )
    if options.json:
        print(record.decode(), end="")
    elif options.predict and not options.out:
        print(summary, file=sys.stderr)
        sys.stdout.buffer.write(fit.predictions)
    else:
        print(summary)
    return 0


def _lesson(options: Namespace) -> int:
    from compare.course.publish import publish

    print(f"Open {publish(options.names, options.out, options.figures)}")
    return 0


def _list(_: Namespace) -> int:
    from compare.course.syllabus import lessons
    from compare.mistakes import MISTAKES
    from compare.studies import bundled

    studies = [[name + " *" * (name not in bundled.DEFAULT), bundled.title(name)] for name in bundled.names()]
    tables = [
        Table(["study", ""], studies, "For `conjugacy report`. Those with * run only by name or with --all."),
        Table(
            ["planted mistake", ""],
            [[_MISTAKE + name, m.title] for name, m in MISTAKES.items()],
            "For `conjugacy report`.",
        ),
        Table(["lesson", ""], [[lesson.name, lesson.title] for lesson in lessons()], "For `conjugacy lesson`."),
    ]
    print(as_text(tables))
    return 0
