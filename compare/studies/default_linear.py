"""The command's linear models: bases spread over the rows, and the prior behind ``--prior-sd auto``."""

from collections.abc import Collection

import numpy as np

from analytic import LinearModel, UnknownNoiseModel
from analytic.bases import Basis
from analytic.inputs import Array, InputError
from analytic.scales import extent
from analytic.tuning.linear import widest_likely_prior
from compare.studies.expressions import Node
from compare.studies.plain_data import from_data
from compare.tables.columns import evenly_spaced
from compare.tables.dataset import Rows
from compare.tables.design import refuse_oversized

_SCALE_ROWS = 100_000  # Enough to measure a column's sd.


def spread_basis(node: Node, x: Array, intercept: bool) -> Basis:
    """The basis, with what was not given taken from ``x``. ``count`` spreads that many centers over it.

    Raises
    ------
    InputError
        For a bad argument, or more columns than the limit.
    """
    given = dict(node.arguments)
    defaults: dict[str, object] = {"intercept": intercept}
    sizes = [given.get(name, 1) for name in ("degree", "order", "count")]
    refuse_oversized(len(x), x.shape[1] * max(size if isinstance(size, int) else 1 for size in sizes))
    if node.name == "polynomial":
        defaults |= {"degree": 3, "center": (x.min(axis=0) + x.max(axis=0)) / 2, "scale": extent(x) / 2}
    elif node.name == "fourier":
        defaults |= {"order": 3, "period": 2 * float(extent(x)[0]), "center": float(x.min())}
    elif node.name in ("gaussian", "sigmoid"):
        count = given.pop("count", 9)
        if not isinstance(count, int) or count < 2 or (x.shape[1] > 1 and "centers" not in given):
            raise InputError(f"The {node.name} basis takes a count of 2 or more on one input, or its centers.")
        defaults |= {"centers": np.linspace(x.min(), x.max(), count), "width": extent(x) / (count - 1)}
    basis: Basis = from_data({"type": node.name, **defaults, **given}, "--basis")
    return basis


def with_automatic_prior(model: LinearModel, rows: Rows, fixed: Collection[str]) -> LinearModel:
    """``model`` with a flat intercept, and the other sds as wide as the rows allow, each on its column's scale."""
    basis = model.basis
    sds = basis.columns(rows.x[evenly_spaced(len(rows.y), _SCALE_ROWS)]).std(axis=0)
    target_sd = max(float(rows.y.std()), model.noise_sd if "noise_sd" in fixed else 0.0) or 1.0
    scaled = model.replace(prior_sd=np.r_[[np.inf] * basis.intercept, target_sd / np.where(sds > 0, sds, 1.0)])
    return widest_likely_prior(scaled, scaled.summarize(rows.x, rows.y, noise_sd=rows.noise_sd), fixed)


def with_relative_prior(model: UnknownNoiseModel, rows: Rows) -> UnknownNoiseModel:
    """``model`` with the automatic prior, in units of its unknown noise."""
    start = LinearModel(basis=model.basis, prior_mean=model.prior_mean, prior_sd=1.0, noise_sd=1.0)
    tuned = with_automatic_prior(start, rows, fixed=())
    return model.replace(prior_sd=np.divide(tuned.value_at("prior_sd"), tuned.noise_sd))
