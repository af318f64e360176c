"""The check of draws against a claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from analytic import Gaussian
from analytic.inputs import Array
from compare.checks import chains
from compare.checks.outcome import Outcome, Status
from compare.checks.scores import Bound, ScoreTests, Statistic, estimate, growth_needed, symmetric_bound, worst_errors
from compare.checks.tolerance import Tolerance
from compare.claims.claim import Claim, Values
from compare.claims.laws import Law

_COARSEST_STEP = 0.15  # In sds. Rounding to this inflates an sd by a tenth of a per cent.


@dataclass(frozen=True, kw_only=True)
class Rules:
    tolerance: Tolerance
    false_alarm: float
    """The chance of rejecting a right claim."""
    false_pass: float
    """The chance that an error at the tolerance is bounded within it."""
    is_proven: bool = False
    """Whether algebra has bounded the claim's errors already, so that normal scores suffice for the draws."""


HANDED_IN = Rules(tolerance=Tolerance(0.2, 0.1), false_alarm=0.003, false_pass=0.007)


@dataclass(frozen=True)
class DrawsResult:
    check: Outcome
    claim: Claim
    values: Mapping[str, Array]
    """Axes (chain, draw, ...)."""
    bounds: Sequence[Bound] = ()
    rejected: Sequence[Statistic] = ()
    """The statistics that reject the claim, strongest first."""
    bad_chains: bool = False
    stuck: bool = False


def compare_draws(
    name: str, claim: Claim, values: Mapping[str, Array], rules: Rules, *, diverging: Array | None = None, seed: int = 0
) -> DrawsResult:
    """Reject only on healthy chains; pass only if every error is bounded within the tolerance."""
    layout = next(iter(values.values())).shape[:2]
    flat = {key: values[key].reshape(layout[0] * layout[1], -1) for key in claim.parts}
    measures: dict[str, Any] = {"chains": layout[0], "draws": layout[0] * layout[1]}

    def result(status: Status, summary: str, **details: Any) -> DrawsResult:
        check = Outcome(name=name, status=status, summary=summary, measures=measures)
        return DrawsResult(check, claim, values, **details)

    draws = _Draws(claim, flat, layout)
    if stuck := draws.stuck_chain():
        return result(Status.INCONCLUSIVE, stuck, bad_chains=True, stuck=True)
    if strays := draws.strays():
        return result(Status.FAILED, strays)
    if layout[1] < chains.MIN_LENGTH:
        return result(Status.INCONCLUSIVE, f"Chains of {layout[1]} draws are too short to judge. Run them longer.")
    if coarse := draws.coarse_rounding():
        return result(Status.INCONCLUSIVE, coarse)
    tests = draws.score_tests(np.random.default_rng(seed))
    if tests is None:
        return result(Status.SKIPPED, "The claim leaves nothing to vary.")
    reach = -float(special.ndtri(rules.false_pass))
    bounds = tests.bounds(reach) + ([] if rules.is_proven else draws.raw_bounds(reach))
    rejected = [s for s in tests.statistics if s.p_value < rules.false_alarm / tests.count]
    (mean, sd), strongest = worst_errors(bounds), tests.statistics[0]
    if mean > 0.3 or sd > 0.5:  # The shape statistics fire too, but only as a side effect.
        rejected.sort(key=lambda statistic: statistic.kind in ("skew", "tails"))
    measures |= {
        "min_ess": min(s.ess for s in tests.means + tests.squares),
        "adjusted_p_value": min(1.0, strongest.p_value * tests.count),
        "mean_error_bound": mean,
        "sd_error_bound": sd,
        "tolerance": {"mean": rules.tolerance.mean, "sd": rules.tolerance.sd},
    }
    within = mean < rules.tolerance.mean and sd < rules.tolerance.sd and not rejected
    trouble = chains.divergence_trouble(diverging)
    if not trouble and not (within and tests.worst_rhat() <= chains.MAX_RHAT):
        trouble = draws.mixing_trouble()
        if within and not trouble:
            trouble = "The chains have not mixed in a narrow direction. Run them longer."
    if trouble:
        return result(Status.INCONCLUSIVE, trouble, bounds=bounds, bad_chains=True)
    if rejected:
        kind, label = rejected[0][:2]
        summary = f"The draws miss the claimed {kind} of {label} by {abs(rejected[0].z):,.0f} standard errors."
        return result(Status.FAILED, summary, bounds=bounds, rejected=rejected)
    limits = f"means within {mean:.2g} sd and sds within {sd:.1%}"
    if within:
        return result(Status.PASSED, f"{measures['draws']:,} draws put {limits}.", bounds=bounds)
    wanted = float(f"{growth_needed(bounds, rules.tolerance) * measures['draws']:.1g}")
    summary = f"Nothing is rejected, but the draws only put {limits}, against a tolerance of {rules.tolerance}."
    return result(Status.INCONCLUSIVE, f"{summary} About {wanted:,.0f} draws would settle it.", bounds=bounds)


class _Draws:
    """Flat draws, with the law of each variable at every one of them."""

    def __init__(self, claim: Claim, flat: Values, layout: tuple[int, ...]) -> None:
        self._claim, self._flat, self._layout = claim, flat, layout
        self._steps = {
            name: np.maximum(chains.storage_step(values), claim.rounding.get(name, 0)) for name, values in flat.items()
        }
        self._laws: dict[str, Law] = {}

    def _series(self, columns: Array) -> Array:
        return np.ascontiguousarray(columns.T).reshape(-1, *self._layout)

    def stuck_chain(self) -> str | None:
        for name, law in self._claim.known_laws.items():
            if not law.is_discrete and self._layout[1] >= chains.MIN_LENGTH:
                varies = np.flatnonzero(law.sd != 0)
                labels = self._claim.labels(name)
                if stuck := chains.stuck_chain(self._series(self._flat[name][:, varies]), [labels[j] for j in varies]):
                    return stuck
        return None

    def strays(self) -> str | None:
        # One variable at a time, because a conditional is undefined where its parents stray.
        for name, law in self._claim.laws(self._flat):
            self._laws[name] = law
            if count := int(law.outside(self._flat[name], self._steps[name]).sum()):
                return f"{count:,} of {len(self._flat[name]):,} draws of {name} lie where the claim has no mass."
        return None

    def coarse_rounding(self) -> str | None:
        for name, law in self._laws.items():
            spread, step = self._flat[name].std(axis=0), self._steps[name]
            coarse = (step > _COARSEST_STEP * spread) & (spread > 0) & (getattr(law, "sd", 1) != 0)
            if not law.is_discrete and coarse.any():
                j = int(coarse.argmax())
                return f"The draws of {self._claim.labels(name)[j]} are rounded to {step[j]:.0g}. Save more digits."
        return None

    def score_tests(self, rng: np.random.Generator) -> ScoreTests | None:
        white, marginal, white_labels, marginal_labels = [], [], [], []
        for name, law in self._laws.items():
            scores, labels = law.scores(self._flat[name], self._steps[name], rng), self._claim.labels(name)
            white.append(scores.white)
            suffix = "" if scores.marginal is None else " given others"
            white_labels += [labels[j] + suffix * (i > 0) for i, j in enumerate(scores.components)]
            if scores.marginal is not None:
                # The first white score is its component's marginal score already.
                kept = [j for j in np.flatnonzero(~np.isnan(scores.marginal[0])) if [j] != scores.components[:1]]
                marginal.append(scores.marginal[:, kept])
                marginal_labels += [labels[j] for j in kept]
        if not white_labels + marginal_labels:
            return None
        independent = len(white_labels) if self._claim.states_dependence else 0
        return ScoreTests(self._series(np.hstack(white + marginal)), white_labels + marginal_labels, independent)

    def raw_bounds(self, reach: float) -> list[Bound]:
        """Normal scores understate errors in a skewed or heavy-tailed claim, so bound those on its own scale too."""
        bounds = []
        for name, law in self._claim.known_laws.items():
            finite = np.flatnonzero(np.isfinite(law.sd) & (law.sd > 0))
            if isinstance(getattr(law, "distribution", None), Gaussian) or not len(finite):
                continue
            series, labels = (
                self._series(self._flat[name][:, finite]),
                np.take(self._claim.labels(name), finite).tolist(),
            )
            mean, sd, deviation = (part[finite, None, None] for part in (law.mean, law.sd, law.mean_deviation))
            offsets = series - series.mean(axis=(1, 2), keepdims=True)
            # The second term carries the uncertainty of the centre into that of the deviation about it.
            spread = np.abs(offsets) - np.sign(offsets).mean(axis=(1, 2), keepdims=True) * offsets
            statistics = estimate("mean", labels, (series - mean) / sd, 1.0)
            statistics += estimate("sd", labels, spread / deviation - 1, 0.0)
            bounds += [symmetric_bound(statistic, reach) for statistic in statistics]
        return bounds

    def mixing_trouble(self) -> str | None:
        labels = [label for name in self._flat for label in self._claim.labels(name)]
        return chains.mixing_trouble(self._series(np.hstack(list(self._flat.values()))), labels)
