"""Pictures of a failure that a check describes itself, as a ``Profile``."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from compare import plots
from compare.checks.outcome import Outcome, Profile, Status
from compare.document.blocks import Block, Picture, Placement, Section
from compare.document.text import listed
from compare.plots.style import EXACT, FAULT, PALETTE, legend, new_figure, short, wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PROFILES = 4
_FEW_POINTS = 30
_LEGEND_LINE = 44
_LABEL_LINE = 32  # In characters: what fits along an axis on a phone.


def at_fault(checks: Sequence[Outcome]) -> list[Outcome]:
    """The checks that name a culprit: those that failed, then those that were left open."""
    named = [check for check in checks if check.culprit]
    return [check for status in (Status.FAILED, Status.INCONCLUSIVE) for check in named if check.status is status]


def failure_section(check: Outcome, blocks: Sequence[Block]) -> Section:
    """The section that opens a report with pictures of what went wrong in ``check``."""
    title = "Where it fails" if check.status is Status.FAILED else "What is in doubt"
    return Section(title, blocks, Placement.FAILURE if check.status is Status.FAILED else Placement.DOUBT)


def profile_sections(checks: Sequence[Outcome]) -> list[Section]:
    """A picture for each culprit that comes with a profile."""
    found = [(check, c.labels, c.profile) for check in at_fault(checks) if (c := check.culprit) and c.profile]
    sections = []
    for check, labels, profile in found[:_MOST_PROFILES]:
        subject = listed(labels)
        title = check.name if subject in check.name else f"{check.name}: {subject}"
        picture = Picture(title, profile.how_to_read, partial(profile_figure, profile, subject))
        sections.append(failure_section(check, [picture]))
    if others := [check for check, _, _ in found[_MOST_PROFILES:]]:
        names = listed([check.name for check in others])
        sections.append(failure_section(others[0], [f"The first {_MOST_PROFILES} are drawn, and not {names}."]))
    return sections


def profile_figure(profile: Profile, subject: str) -> "Figure":
    """The reference as a solid line, and each series under test against it."""
    figure = new_figure(6.4, 3.6)
    ax = figure.subplots()
    (name, reference), *tested = profile.series.items()
    order = np.argsort(profile.x, kind="stable")
    x = profile.x[order]
    if profile.is_curve or np.ptp(reference) == 0 or np.array_equal(reference, profile.x):
        ax.plot(x, reference[order], color=EXACT, linewidth=2.2, label=short(name, _LEGEND_LINE))
    else:
        ax.plot(
            x, reference[order], "o", color=EXACT, markerfacecolor="none", markersize=7, label=short(name, _LEGEND_LINE)
        )
    for (name, values), color in zip(tested, cycle(PALETTE[1:])):
        if profile.is_curve:
            ax.plot(x, values[order], color=color, dashes=(4, 2), linewidth=1.8, label=short(name, _LEGEND_LINE))
        else:
            plots.data(
                x,
                values[order],
                ax,
                color=color,
                label=short(name, _LEGEND_LINE),
                **({"markersize": 6} if len(x) < _FEW_POINTS else {}),
            )
    ax.set(xlabel=wrapped(profile.x_label, _LABEL_LINE, 3), ylabel=wrapped(profile.y_label, _LABEL_LINE, 3))
    if subject:
        ax.set_title(f"✗ {short(subject, _LABEL_LINE)}", color=FAULT, fontweight="bold")
    plots.few_ticks(ax, x)
    if not profile.is_curve:
        ax.locator_params("x", integer=bool((x == x.round()).all()))
    return legend(figure, ax)
