"""Whether a model suits its data, which two methods' agreement does not show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from analytic import Distribution
from analytic.inputs import Array

_RARE = 0.003  # A remark is made only on what a well-suited model would show this seldom.


@dataclass(frozen=True)
class Scores:
    """Predictions of rows that the model had not seen."""

    y: Array
    mean: Array
    log_density: Array
    z: Array
    """Each row's place in its predictive, as a normal score."""

    @classmethod
    def of(cls, predictive: Distribution, y: Array) -> Self | None:
        """Rows about which the others say nothing are passed over."""
        with np.errstate(all="ignore"):
            log_density = predictive.marginal_logpdf(y)
            z = special.ndtri(predictive.marginal_cdf(y).clip(1e-16, 1 - 1e-16))
        kept = np.isfinite(log_density)
        return cls(y[kept], predictive.mean[kept], log_density[kept], z[kept]) if kept.any() else None

    @cached_property
    def summary(self) -> dict[str, float]:
        return {
            "rows": len(self.y),
            "rmse": float(np.sqrt(np.mean((self.y - self.mean) ** 2))),
            "mean_log_density": float(self.log_density.mean()),
            "coverage": float(np.mean(np.abs(self.z) <= special.ndtri(0.975))),
        }

    @property
    def width_fault(self) -> str | None:
        """ "narrow" or "wide", if the 95% intervals cover too few rows or too many for chance."""
        count, coverage = len(self.y), self.summary["coverage"]
        inside = round(coverage * count)
        if coverage < 0.92 and special.bdtr(inside, count, 0.95) < _RARE:
            return "narrow"
        spread = float(self.z @ self.z)
        return "wide" if spread < 0.5 * count and special.chdtr(count, spread) < _RARE else None


def holdout_notes(scores: Scores) -> Iterator[str]:
    count, rmse, _, coverage = scores.summary.values()
    yield f"On {count:,} held-out rows the RMSE is {rmse:.3g}, and the 95% intervals cover {coverage:.0%}."
    if fault := scores.width_fault:
        advice = "Expect real errors to be larger than they say." if fault == "narrow" else ""
        yield f"The intervals were too {fault} for the held-out rows. {advice}".strip()


def leave_one_out_notes(scores: Scores, along: Array) -> Iterator[str]:
    """``along`` orders the rows for the search for a pattern."""
    count, rmse, _, coverage = scores.summary.values()
    yield f"Predicting each row from the others, the RMSE is {rmse:.3g} and the 95% intervals cover {coverage:.0%}."
    if faults := list(_faults(scores, along)) if count >= 10 else []:
        yield f"The fit is poor: {'; '.join(faults)}."


def _faults(scores: Scores, along: Array) -> Iterator[str]:
    z, count = scores.z, len(scores.z)
    if scores.width_fault:
        yield f"its intervals are too {scores.width_fault}"
    if scores.summary["rmse"] >= scores.y.std(ddof=1):
        yield "it predicts no better than the mean"
    clear = max(0.25, -special.ndtri(_RARE / 2) / np.sqrt(count))
    if len(along) == count:
        # Ties are shuffled, or a table sorted by its target would show a pattern.
        shuffled = np.random.default_rng(0).permutation(count)
        order = shuffled[np.argsort(along[shuffled], kind="stable")]
        if _correlation(z[order][1:], z[order][:-1]) > clear:
            yield "the residuals follow a pattern that the model misses"
        if abs(_correlation(np.abs(z[order]), np.linspace(0, 1, count))) > clear:
            yield "the noise is not the same size everywhere"
    if far := int((np.abs(z) > -special.ndtri(_RARE / 2 / count)).sum()):
        yield f"{far:,} row{'s lie' if far > 1 else ' lies'} far outside what the noise allows"


def _correlation(a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(a, b)[0, 1])
