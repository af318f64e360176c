"""The part of a report that shows draws beside their claims."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks.draws import DrawsResult
from compare.claims.laws import KnownLaw
from compare.document.blocks import Block, Picture, Scope, Section, Table
from compare.report import draws_figures as figures
from compare.report.draws_figures import PROBABILITIES, Component
from compare.tables.dataset import spread

_TABLE_ROWS, _TABLE_PLACES, _MAX_BOUNDS = 40, 4, 150
_CURVE = special.ndtr(np.linspace(-3.1, 3.1, 63))


def draws_tree(results: Sequence[DrawsResult], diverging: Array | None) -> Any:
    """The judged draws as ArviZ data."""
    import xarray as xr

    variables = {}
    for name, value in {name: value for result in results for name, value in result.values.items()}.items():
        # netCDF reserves "/", and a variable cannot share a dimension's name.
        safe = name.replace("/", "_") + "_" * (name in ("chain", "draw"))
        variables[safe] = ("chain", "draw", *(f"{safe}_dim_{i}" for i in range(value.ndim - 2))), value
    layout = {axis: np.arange(size) for axis, size in zip(("chain", "draw"), value.shape, strict=False)}
    groups = {"posterior": xr.Dataset(variables, layout)}
    if diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (tuple(layout), diverging.astype(bool))}, layout)
    return xr.DataTree.from_dict(groups)


def draws_sections(results: Sequence[DrawsResult], word: str, scope: Scope | None = None) -> list[Section]:
    found = [pair for result in results for pair in _components(result)]
    if not found or found[0][0].draws.shape[1] < 8:
        return []
    table = _summary([component for component, _ in found], [exact for _, exact in found], word)
    varied = [c for c, _ in found if c.quantiles[3] > c.quantiles[1] and np.ptp(c.draws) > 0]
    blocks: list[Block] = [table, *_pictures(varied, word)]
    groups = {result.check.name: _bounds(result) for result in results if result.bounds}
    if groups:
        tolerance = next(result.check.measures["tolerance"] for result in results if result.bounds)
        how = (
            "Each bar is the range of errors that the draws leave possible in one quantity, as draws less claim. "
            "Agreement needs every bar inside the grey band."
        )
        blocks.append(Picture("Errors against their tolerance", how, partial(figures.errors, groups, tolerance)))
    return [Section(f"Draws beside the {word} answer", blocks)]


def _components(result: DrawsResult) -> Iterator[tuple[Component, tuple[float, float]]]:
    """Some components of each variable, each with its exact mean and sd."""
    claim, simulated = result.claim, None
    for name in claim.parts:
        draws, labels = result.values[name], claim.labels(name)
        draws, law = draws.reshape(*draws.shape[:2], -1), claim.known_laws.get(name)
        if law is None:
            simulated = simulated or claim.sample(4000, np.random.default_rng(0))
            mean, sd = simulated[name].mean(axis=0), simulated[name].std(axis=0)
            quantiles, knots = np.quantile(simulated[name], PROBABILITIES, axis=0), None
            labels = [f"{label} (claim simulated)" for label in labels]
        else:
            mean, sd, quantiles, knots = law.mean, law.sd, law.quantiles(PROBABILITIES), _knots(law)
        for j in np.arange(len(labels))[spread(len(labels), _TABLE_PLACES if name in ("f", "y_new") else _TABLE_ROWS)]:
            curve = None
            if knots is not None and (np.diff(knots[:, j]) > 0).all():
                curve = (knots[1:, j] + knots[:-1, j]) / 2, np.diff(_CURVE) / np.diff(knots[:, j])
            yield Component(labels[j], draws[..., j], quantiles[:, j], curve), (mean[j], sd[j])


def _knots(law: KnownLaw) -> Array | None:
    return None if law.is_discrete else law.quantiles(_CURVE)


def _summary(components: Sequence[Component], exact: Sequence[tuple[float, float]], word: str) -> Table:
    import xarray as xr
    from arviz_stats import summary

    posterior = xr.Dataset({"v": (("chain", "draw", "item"), np.stack([c.draws for c in components], axis=-1))})
    with np.errstate(all="ignore"):
        table = summary(xr.DataTree.from_dict({"posterior": posterior}), round_to="none")
    rows = [
        [
            c.label,
            mean,
            row.mean,
            sd,
            row.sd,
            float(f"{row.mcse_mean:.2g}"),
            np.round(row.ess_bulk),
            round(row.r_hat, 3),
        ]
        for c, (mean, sd), row in zip(components, exact, table.itertuples(), strict=True)
    ]
    columns = "quantity", f"{word} mean", "mean", f"{word} sd", "sd", "MCSE of mean", "bulk ESS", "R-hat"
    return Table(columns, rows, f"ArviZ's summary beside the {word} values")


def _pictures(components: Sequence[Component], word: str) -> Iterator[Picture]:
    if not components:
        return
    if smooth := [c for c in components if c.curve is not None and np.ptp(c.draws, axis=1).all()]:
        shown = [smooth[i] for i in np.arange(len(smooth))[spread(len(smooth), 4)]]
        how = "The dashed line, estimated from the draws, should follow the edge of the shaded density."
        yield Picture("Densities", how, partial(figures.densities, shown, word))
    shown = [components[i] for i in np.arange(len(components))[spread(len(components), 14)]]
    how = "Each line should end where its pale bar does, and its thick part where the darker bar does."
    yield Picture("Intervals", how, partial(figures.forest, shown, word))
    step = max(1, components[0].draws.shape[1] // 200)
    shown = [c._replace(draws=c.draws[:4, ::step]) for c in (components[0], components[-1])[: len(components)]]
    how = "Healthy chains overlap, without drift or flat stretches, and pass the two lines one time in twenty."
    yield Picture("Chains", how, partial(figures.traces, shown, step, word))


def _bounds(result: DrawsResult) -> dict[str, Array]:
    """The bounds of each kind; where there are too many to see, the worst."""
    found = {}
    for kind in ("mean", "sd"):
        bounds = [bound for bound in result.bounds if bound.kind == kind]
        kept = np.sort(np.argsort([-bound.worst for bound in bounds])[:_MAX_BOUNDS])
        found[kind] = np.array([bounds[i][2:] for i in kept])
    return found
