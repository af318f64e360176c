"""The command's Gaussian process: an unknown level, and hyperparameters chosen under weak priors."""

import math
import re
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from analytic import GaussianProcess, HilbertGP, InducingPointGP
from analytic.inputs import Array, InputError
from analytic.models.approximate import ApproximateGP
from analytic.models.hilbert import LEAST_MARGIN
from analytic.scales import extent
from analytic.solvers import state_space
from analytic.solvers.dense import refuse_too_many
from analytic.tuning.coordinates import GP
from analytic.tuning.kernel import Origin, tune_kernel
from analytic.tuning.weak_priors import weak_priors
from compare.studies.expressions import Node
from compare.studies.plain_data import from_data
from compare.tables.columns import evenly_spaced
from compare.tables.dataset import Rows

AnyGP: TypeAlias = GaussianProcess | ApproximateGP

TERM_GAIN = 3.0
"""Nats of evidence for which a term is added to a kernel."""

_BOX_ROUNDS = 6
_BOX_SLACK = 0.1  # A box has settled when tuning would change its width by less than this share.
_BOX_LOSS = 5.0  # Nats of evidence that stretching a box over the rows to predict may cost.


def untuned_gp(kernel: Node, rows: Rows, noise_sd: float | None, approximation: str | None) -> AnyGP:
    """The model with placeholders for whatever is to be tuned.

    Raises
    ------
    InputError
        For a bad kernel or approximation, or too many rows for an exact GP.
    """
    exact = GaussianProcess(
        kernel=from_data(_kernel_data(kernel, rows.x), "--kernel"),
        noise_sd=noise_sd or 1.0,
        mean=float(rows.y.mean()),
        mean_sd=max(float(rows.y.std()), noise_sd or 0.0),
    )
    if approximation:
        return _approximation(approximation, rows.x, exact)
    if not state_space.applies(exact.kernel, rows.x):
        refuse_too_many(len(rows.y), "Use a Matérn kernel on one input, --approximation vfe:200, or --model linear.")
    return exact


def _kernel_data(node: Node, x: Array) -> dict[str, object]:
    if node.parts:
        return {"type": node.name, node.key: [_kernel_data(part, x) for part in node.parts]}
    defaults: dict[str, object] = {}
    if node.name == "linear" and x.shape[1] > 1 and not node.arguments:
        scaled = {"type": "identity", "intercept": False, "center": x.mean(axis=0), "scale": extent(x)}
        return {"type": "from_basis", "basis": scaled}
    if node.name == "linear":
        defaults["center"] = x.mean(axis=0)
    elif node.name != "constant" and x.shape[1] > 1:
        defaults["lengthscale"] = np.ones(x.shape[1])
    return {"type": node.name, **defaults, **node.arguments}


def _approximation(text: str, x: Array, exact: GaussianProcess) -> ApproximateGP:
    if not (match := re.fullmatch(r"(vfe|fitc|hilbert):([1-9]\d{0,3})", text)):
        raise InputError(f'--approximation takes vfe:N, fitc:N or hilbert:N, with N below 10,000, but got "{text}".')
    shared = {name: exact.value_at(name) for name in ("kernel", "noise_sd", "mean", "mean_sd")}
    size = int(match[2])
    if match[1] == "hilbert":
        return HilbertGP.around(x, size=size, margin=LEAST_MARGIN, **shared)  # The lengthscale is a placeholder.
    distinct = np.unique(x, axis=0)
    inducing = distinct[evenly_spaced(len(distinct), size)]
    return InducingPointGP(inducing=inducing, method="vfe" if match[1] == "vfe" else "fitc", **shared)


def tuned_gp(model: GP, rows: Rows, fixed: Collection[str], starts: Origin = "data") -> GP:
    """``model`` at the mode of its free hyperparameters' logs, under weak priors."""
    return tune_kernel(model, rows.x, rows.y, rows.noise_sd, fixed, starts, weak_priors)


def with_fitting_box(model: HilbertGP, rows: Rows, new_x: Array, fixed: Collection[str]) -> HilbertGP:
    """The tuned ``model``, on a box that leaves room for its lengthscale around the rows and ``new_x``.

    Raises
    ------
    InputError
        If the waves are too few to follow the rows in a box that also holds ``new_x``.
    """
    near = _settled_box(model, rows, rows.x, fixed)
    if ((new_x >= rows.x.min(axis=0)) & (new_x <= rows.x.max(axis=0))).all():
        return near
    everywhere = np.vstack([rows.x, new_x])
    wide = _settled_box(near.enclosing(everywhere), rows, everywhere, fixed)
    if evidence(wide, rows) < evidence(near, rows) - _BOX_LOSS:
        stretch = np.max(np.divide(near.enclosing(everywhere).half_width, near.half_width))
        raise InputError(
            f"With hilbert:{model.size}, a box that holds the rows to predict has too few waves to follow the data. "
            f"Use hilbert:{math.ceil(model.size * max(stretch, 1.5))} or vfe:{model.size}, or predict nearer the rows."
        )
    return wide


def _settled_box(model: HilbertGP, rows: Rows, everywhere: Array, fixed: Collection[str]) -> HilbertGP:
    """The box sets the lengthscale and the lengthscale the box, so they take turns."""
    model = tuned_gp(model, rows, fixed)
    for _ in range(_BOX_ROUNDS):
        enclosing = model.enclosing(everywhere)
        if np.allclose(model.half_width, enclosing.half_width, rtol=_BOX_SLACK, atol=0):
            break
        model = tuned_gp(enclosing, rows, fixed, "data and model")
    return model


def evidence(model: AnyGP, rows: Rows) -> float:
    """The log evidence of ``rows``."""
    return model.log_evidence(rows.x, rows.y, noise_sd=rows.noise_sd)
