"""The parts of a report that show draws beside their claims."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from arviz_stats.base import array_stats

from analytic.inputs import Array
from compare.checks.draws import GIVEN_OTHERS, DrawsResult
from compare.checks.outcome import Outcome, Status
from compare.document.blocks import Block, Cell, Picture, Placement, Section, Table
from compare.document.numbers import Numeral, rounded_alike
from compare.document.text import listed
from compare.report import draws_figures as figures
from compare.report.components import (
    SIMULATED_DRAWS,
    Component,
    components_of,
    count_components,
    simulated_from_claim,
    some,
)
from compare.report.draws_figures import ErrorRow
from compare.report.failures import at_fault, failure_section

if TYPE_CHECKING:
    from xarray import DataTree

_SHORTEST_CHAIN = 8  # ArviZ can say nothing of a shorter one.
# How many things each figure can show clearly.
_DENSITIES, _INTERVALS, _TRACES, _ERRORS, _RANKS = 4, 12, 1, 8, 6
_COLOURED_CHAINS, _GREY_CHAINS = 4, 16
_TABLE_ROWS = 24
_STAR = " *"  # What a figure has room for, in place of GIVEN_OTHERS.
_FAILURES = 2  # Later ones usually follow from the first.


def draws_tree(results: Sequence[DrawsResult], diverging: Array | None) -> "DataTree":
    """The judged draws as ArviZ data, with the flags of the transitions that were ``diverging``."""
    import xarray as xr

    values = {name: value for result in results for name, value in result.values.items()}
    chains, length = next(iter(values.values())).shape[:2]
    layout = {"chain": np.arange(chains), "draw": np.arange(length)}
    variables = {}
    for name, value in values.items():
        # netCDF reserves "/", and a variable cannot share a dimension's name.
        safe = name.replace("/", "_") + ("_" if name in layout else "")
        variables[safe] = (*layout, *(f"{safe}_dim_{i}" for i in range(value.ndim - 2))), value
    groups = {"posterior": xr.Dataset(variables, layout)}
    if diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (tuple(layout), diverging.astype(bool))}, layout)
    return xr.DataTree.from_dict(groups)


def draws_sections(results: Sequence[DrawsResult], word: str) -> list[Section]:
    """Pictures of whatever failed, and then a table and figures of the draws beside their claims.

    Parameters
    ----------
    results
        The checks of draws.
    word
        What to call the distributions under test: "exact" or "claimed".
    """
    by_name = {result.check.name: result for result in results}
    found = {name: components_of(result) for name, result in by_name.items()}
    components = [component for group in found.values() for component in group]
    if not components or components[0].draws.shape[1] < _SHORTEST_CHAIN:
        return []
    faulty = at_fault([result.check for result in results])
    sections = [
        failure_section(check, list(_failure(by_name[check.name], found[check.name], word)))
        for check in faulty[:_FAILURES]
    ]
    total = sum(map(count_components, results))
    chain = next((check.culprit.chain for check in faulty if check.culprit), None)
    drawn = [block.title for section in sections for block in section.blocks if isinstance(block, Picture)]
    subsets = list(_subsets(results, word))
    blocks: list[Block] = [
        *subsets,
        *_pairs(faulty[:_FAILURES]),
        *_pictures(components, total, chain, word),
        *(picture for picture in _errors(results) if len(results) > 1 or picture.title not in drawn),
        _summary(some(components, _TABLE_ROWS), total, word, is_subset=bool(subsets)),
    ]
    return [*sections, Section(f"Draws beside the {word} answer", blocks)]


def rank_sections(labels: Sequence[str], ranks: Array, culprit: str | None = None) -> list[Section]:
    """The picture of a calibration.

    Parameters
    ----------
    labels
        A name for each quantity.
    ranks
        Axes (quantity, replication): fractions that are uniform if the inference is right.
    culprit
        The label that failed, which comes first. The others shown are the least uniform.
    """
    uneven = np.abs(np.sort(ranks) - np.linspace(0, 1, ranks.shape[1])).max(axis=1)
    shown = sorted(range(len(labels)), key=lambda i: (labels[i] != culprit, -uneven[i]))[:_RANKS]
    how = (
        "Each line is the share of ranks below a value (their ECDF), less the share that uniform ranks would have. It "
        "should stay in its envelope. A hump means a biased posterior, and a wave one that is too narrow or too wide."
    )
    if len(shown) < len(labels):
        how += f" The {len(shown)} least uniform of {len(labels):,} quantities are shown."
    draw = partial(figures.rank_ecdfs, [labels[i] for i in shown], ranks[shown], culprit)
    placement = Placement.EVIDENCE if culprit is None else Placement.DOUBT
    return [Section("Ranks of the truth among the draws", [Picture("Calibration", how, draw)], placement)]


def _share(shown: int, total: int, things: str = "quantities") -> str:
    return f" {shown:,} of the {total:,} {things} {'is' if shown == 1 else 'are'} shown." if shown < total else ""


def _subsets(results: Sequence[DrawsResult], word: str) -> Iterator[str]:
    sizes = [(result.check.measures.get("rows", 0), result.check.measures.get("rows_in_all", 0)) for result in results]
    for rows, in_all in dict.fromkeys(sizes):
        if rows < in_all:
            yield (
                f"The draws and the {word} values in this section are both given only {rows:,} of the {in_all:,} rows. "
                "They test the method, and are not the estimates from all the data."
            )


def _pairs(faulty: Sequence[Outcome]) -> Iterator[str]:
    for check in faulty:
        if check.culprit and len(check.culprit.labels) > 1:
            yield (
                f"The clearest fault is in how {listed(check.culprit.labels)} vary together, which is drawn above. "
                "Each may look right on its own here."
            )


def _failure(result: DrawsResult, components: Sequence[Component], word: str) -> Iterator[Picture]:
    """The chain, the pair or the quantity that a check blames."""
    check, culprits = result.check, [c for c in components if c.is_culprit and np.isfinite(c.draws).any()]
    assert check.culprit is not None
    labels, chain = [c.label for c in culprits], check.culprit.chain
    has_failed = check.status is Status.FAILED
    if result.bad_chains or (chain is not None and len(components[0].draws) > 1):
        yield _chains(culprits[:1] or components[:1], chain, word)
    if result.bad_chains:
        return
    if not has_failed and result.bounds:
        yield from _errors([result])
    elif len(culprits) > 1:
        how = "The two clouds should have the same place, size and tilt."
        draw = partial(figures.pair, culprits[:2], simulated_from_claim(result, labels[:2]))
        yield Picture(f"{listed(labels[:2])} together", how, draw)
    elif culprits:
        simulated = simulated_from_claim(result, labels)[0] if culprits[0].curve is None else None
        how = "The histogram of the draws should follow the line."
        yield Picture(f"The draws of {labels[0]}", how, partial(figures.histogram, culprits[0], simulated, word))


def _chains(components: Sequence[Component], culprit: int | None, word: str, remark: str = "") -> Picture:
    count = len(components[0].draws)
    chains = list(range(min(count, _COLOURED_CHAINS if culprit is None else _GREY_CHAINS)))
    if culprit is not None and culprit not in chains:
        chains[-1] = culprit
    how = "Healthy chains overlap, without drift or flat stretches, and pass the two lines one time in twenty."
    how += remark + _share(len(chains), count, "chains")
    title = "Chains" if culprit is None else f"Chain {culprit} among the others"
    return Picture(title, how, partial(figures.traces, components, chains, culprit, word))


def _pictures(components: Sequence[Component], total: int, chain: int | None, word: str) -> Iterator[Picture]:
    varied = [c for c in components if c.varies]
    # ArviZ cannot estimate a density from a chain that never moves.
    if shown := some([c for c in varied if c.curve is not None and np.ptp(c.draws, axis=1).all()], _DENSITIES):
        how = "The dashed line, estimated from the draws, should follow the edge of the shaded density."
        how += _share(len(shown), total)
        yield Picture("Densities", how, partial(figures.densities, shown, word), phone_columns=2)
    if shown := some([c for c in varied if not c.has_coarse_steps], _INTERVALS):
        how = "Each line should end where its bar does, and its thick part where the bar's inner part does."
        how += f" Each quantity is measured from its {word} median, and scaled to its 95% interval."
        if simulated := [c.label for c in shown if c.is_simulated]:
            how += f" The bars of {listed(simulated)} are simulated from the claim."
        yield Picture("Intervals", how + _share(len(shown), total), partial(figures.intervals, shown, word))
    # A chain at fault is drawn at the top of the page.
    if chain is None and (shown := some(varied, _TRACES)):
        yield _chains(shown, None, word, _share(len(shown), total))


def _errors(results: Sequence[DrawsResult]) -> Iterator[Picture]:
    bounded = [result for result in results if result.bounds and "tolerance" in result.check.measures]
    if not bounded:
        return
    tolerance = bounded[0].check.measures["tolerance"]
    rows = [row for result in bounded for row in _error_rows(result, tolerance)]
    shown = sorted(rows, key=lambda row: (not row.is_culprit, -row.worst))[:_ERRORS]
    how = (
        "Each bar is the range of errors that the draws leave possible, as draws less claim. Agreement needs every "
        "bar inside the grey band."
    )
    if any(row.label.endswith(_STAR) for row in shown):
        how += " A star marks a quantity that is tested given the others before it."
    if len(shown) < len(rows):
        how += f" The {len(shown)} of {len(rows):,} that reach furthest are shown."
    yield Picture("Errors against their tolerance", how, partial(figures.errors, shown, tolerance))


def _error_rows(result: DrawsResult, tolerance: Mapping[str, float]) -> list[ErrorRow]:
    errors: dict[str, dict[str, Array]] = {}
    # Where a quantity is bounded on two scales, the wider bound comes last and stays.
    for bound in sorted(result.bounds, key=lambda bound: bound.worst):
        if np.isfinite(bound.worst):
            ends = np.array([bound.estimate, bound.low, bound.high]) / tolerance[bound.kind]
            errors.setdefault(bound.label, {})[bound.kind] = ends
    culprits = result.check.culprit.labels if result.check.culprit else ()
    claim = result.claim
    conditional = {label for name in claim.parts.keys() - claim.known_laws for label in claim.labels(name)}
    return [
        ErrorRow(
            label.removesuffix(GIVEN_OTHERS) + _STAR * (label in conditional or label.endswith(GIVEN_OTHERS)),
            kinds,
            label in culprits,
        )
        for label, kinds in errors.items()
    ]


def _summary(components: Sequence[Component], total: int, word: str, *, is_subset: bool) -> Table:
    draws = np.stack([c.draws for c in components])
    with np.errstate(all="ignore"):
        diagnostics = array_stats.mcse(draws), array_stats.ess(draws, method="bulk"), array_stats.rhat(draws)
        rows = [_summary_row(*row) for row in zip(components, *diagnostics, strict=True)]
    note = (
        "MCSE is the Monte Carlo standard error of the draws' mean. ESS is the number of independent draws that they "
        "are worth. R-hat is near 1 when the chains agree with each other. All three are ArviZ's."
    )
    if word == "exact":
        note = f'"New y" and y_new are new observations, and any f is the function without noise. {note}'
    if any(c.is_simulated for c in components):
        note += f" A value with ≈ is not exact, but comes from {SIMULATED_DRAWS:,} draws simulated from the claim."
    columns = "quantity", f"{word} mean", "draws' mean", f"{word} sd", "draws' sd", "MCSE", "ESS", "R-hat"
    marked = [i for i, c in enumerate(components) if c.is_culprit]
    caption = "The numbers, given only some of the rows" if is_subset else "The numbers"
    return Table(columns, rows, caption, note=note + _share(len(rows), total), marked=marked)


def _summary_row(component: Component, mcse: float, ess: float, rhat: float) -> list[Cell]:
    draws = component.draws
    scale = component.sd if 0 < component.sd < np.inf else draws.std()
    numbers = [component.mean, draws.mean(), component.sd, draws.std(ddof=1), mcse]
    mean, drawn_mean, sd, drawn_sd, error = rounded_alike(numbers, scale, digits=4)
    if component.is_simulated:
        # The simulation's own error is about a hundredth of the sd.
        mean, sd = (Numeral(f"≈{text}") for text in rounded_alike([component.mean, component.sd], scale, digits=2))
    health = [
        Numeral(f"{value:{form}}") if np.isfinite(value) else None for value, form in ((ess, ",.0f"), (rhat, ".3f"))
    ]
    return [component.label, mean, drawn_mean, sd, drawn_sd, error, *health]
