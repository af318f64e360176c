"""A report as one self-contained page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from markupsafe import Markup

from compare.checks.outcome import Outcome, Status
from compare.document.blocks import Block, Code, Maths, Picture, Placement, Section, Table
from compare.document.numbers import Numeral
from compare.report.content import ReportContent
from compare.report.failures import profile_sections
from compare.report.formulas import mathml
from compare.report.images import Image, render_picture
from compare.report.markup import highlighted, table_html, template
from compare.report.record import versions

MODEL_TITLE = "The model"
_SHORT_MODEL = 14  # In lines. A longer one would push the contents off the first screen, and so stands further down.
_BETWEEN_DEFINITIONS = "\n\n\n"
_RUN_HEADINGS = {"draws": "draws a chain", "tune": "warm-up", "target_accept": "target acceptance"}


def sections_of(report: ReportContent) -> list[Section]:
    """Every section of the page, in order. This computes what the figures show, but draws nothing."""
    found = [*profile_sections(report.checks), *(section for part in report.findings for section in part.sections())]
    found += [_checks(report), _notes(report), _long_model(report), _appendix(report)]
    merged: dict[str, Section] = {}
    for section in sorted(found, key=lambda section: section.placement):
        earlier = merged.get(section.title)
        merged[section.title] = replace(earlier, blocks=[*earlier.blocks, *section.blocks]) if earlier else section
    return [section for section in merged.values() if section.blocks]


def pictures(sections: Sequence[Section]) -> list[Picture]:
    """The pictures in these sections, in order."""
    return [block for section in sections for block in section.blocks if isinstance(block, Picture)]


def report_html(report: ReportContent) -> str:
    """The whole page."""
    sections = sections_of(report)
    return filled(report, sections, [render_picture(picture) for picture in pictures(sections)])


def filled(report: ReportContent, sections: Sequence[Section], images: Sequence[Image]) -> str:
    """The whole page, given an image for each of its pictures."""
    unused = iter(images)
    bodies = {section.title: [_html(block, report, unused) for block in section.blocks] for section in sections}
    model, rest = _split_model(report.scope.model)
    return template("report.html").render(report=report, sections=bodies, model=model, rest_under=rest and MODEL_TITLE)


def notebook_html(report: ReportContent) -> str:
    """The verdict, with the whole page folded away in a frame that keeps its styles to itself."""
    return template("notebook.html").render(report=report, page=report_html(report))


def _html(block: Block, report: ReportContent, images: Iterator[Image]) -> Markup:
    reasons = report.scope.not_checked
    match block:
        case Table():
            return table_html(block, reasons.get(block.key, ""))
        case Picture():
            context = {"picture": block, "image": next(images), "not_checked": reasons.get(block.key, "")}
            return Markup(template("picture.html").render(context))
        case Maths():
            return mathml(block.latex)
        case Code():
            return highlighted(block.source)
    return Markup(template("paragraph.html").render(text=block, not_checked=report.why_not_checked(block)))


def _checks(report: ReportContent) -> Section:
    failed = [i for i, check in enumerate(report.checks) if check.status is Status.FAILED]
    blocks = [replace(report.table, marked=failed), _methods(report.checks)]
    return Section("The checks", [table for table in blocks if table.rows], Placement.CHECKS)


def _methods(checks: Sequence[Outcome]) -> Table:
    """Checks that work alike are explained once."""
    names: dict[str, list[str]] = {}
    for check in checks:
        if check.method:
            names.setdefault(check.method, []).append(check.name)
    rows = [[_together(alike), method] for method, alike in names.items()]
    return Table(["check", "what it does"], rows, "How the checks work")


def _together(names: Sequence[str]) -> str:
    """ "Draws: function" and "Draws: parameters" are both "Draws"."""
    return names[0] if len(names) == 1 else "; ".join(dict.fromkeys(name.partition(":")[0] for name in names))


def _notes(report: ReportContent) -> Section:
    return Section("Notes", report.notes[len(report.warnings) :], Placement.ANSWER)


def _split_model(source: str) -> tuple[str, str]:
    """As many of the source's definitions as the opening has room for, and the rest."""
    definitions = source.split(_BETWEEN_DEFINITIONS)
    for count in range(len(definitions), 0, -1):
        opening = _BETWEEN_DEFINITIONS.join(definitions[:count])
        if len(opening.splitlines()) <= _SHORT_MODEL:
            return opening, _BETWEEN_DEFINITIONS.join(definitions[count:])
    return "", source


def _long_model(report: ReportContent) -> Section:
    opening, rest = _split_model(report.scope.model)
    words = "The rest of the source at the top of this page:" if opening else "The claim was held against this:"
    return Section(MODEL_TITLE, [words, Code(rest)] if rest else [], Placement.MODEL)


def _appendix(report: ReportContent) -> Section:
    sampling = report.record.get("sampling", {})
    runs = sampling.get("runs", [])
    settings = [["seed", str(sampling.get("seed", 0))]]
    if runs:
        settings.append(["sampler", sampling["sampler"]])
    blocks = [
        Table(
            [_RUN_HEADINGS.get(key, key) for key in (runs[0] if runs else ())],
            [[Numeral(value) if key == "seed" else value for key, value in run.items()] for run in runs],
            "Runs of NUTS",
        ),
        Table(["setting", "value"], [*settings, *versions().items()]),
        Table(["stage", "seconds"], [[stage, Numeral(f"{time:.2f}")] for stage, time in report.timings.items()]),
    ]
    return Section("Seeds, versions and timings", [table for table in blocks if table.rows], Placement.APPENDIX)
