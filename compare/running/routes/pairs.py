"""Scalar pairs: the identity and the evidence, then NUTS."""

from dataclasses import replace

import numpy as np

from compare.claims.claim import Claim
from compare.densities.pymc_model import PyMCDensity
from compare.report.compared import Compared
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes.marking import mark_uncovered
from compare.running.sequential import add_sampled
from compare.studies.fit import Fit
from mcmc.models.base import Rows, Twin
from mcmc.models.posterior import Posterior


def compare_pair(comparison: Comparison, fit: Fit, twin: Twin, rows: Rows) -> Compared:
    """Hold a pair's parameters, evidence and predictive against its twin."""
    density = PyMCDensity(twin.build(rows), {})
    shapes = {name: variable.shape for name, variable in density.variables.items()}
    claim = Claim(fit.posterior.parameters, shapes)
    comparison.scope.claim = claim.describe()
    add_identity(comparison, density, claim, fit.log_evidence)
    comparison.checks[0] = replace(comparison.checks[0], covers=("posterior",))
    new = Claim({"y_new": fit.posterior.predictive()}, {"y_new": max(shapes.values())})
    nuts = Posterior(twin, rows, np.empty((0, 0)), fit.study.sampling.sampler)
    claims = {"Draws: parameters": claim, "Draws: new observations": new}
    add_sampled(comparison, claims, nuts.sample, proven=["Draws: parameters"])
    mark_uncovered(comparison, fit)
    return Compared(rows=len(rows.y))
