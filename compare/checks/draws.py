"""The check of draws against a claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks import chains
from compare.checks.chains import Trouble
from compare.checks.numbers import ROUNDING_MARGIN
from compare.checks.outcome import Culprit, Outcome, Profile, Status
from compare.checks.scores import Bound, ScoreTests, Statistic, estimate, growth_needed, symmetric_bound, worst_errors
from compare.checks.tolerance import Tolerance
from compare.claims.claim import Claim, Values
from compare.claims.independent import IndependentLaw
from compare.claims.laws import Law

_COARSEST_STEP = 0.15  # In sds. Rounding to this inflates an sd by a tenth of a per cent.
_GROSS_MEAN, _GROSS_SD = 0.3, 0.5  # Past these errors the statistics of shape fire too, but only as a side effect.
GIVEN_OTHERS = " given others"
"""Ends the label of a component that is tested given those before it."""
_METHOD = (
    "Each draw is mapped through the claimed distribution to a score that is standard normal if the claim is right. "
    "The scores' means, spreads, correlations and shapes are tested, allowing for the error that comes of having only "
    "so many draws."
)


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How strictly one look at the draws is judged."""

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
    """An outcome, with what a page or a diagnosis needs to show it."""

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
    draws = _Draws(claim, values)
    measures: dict[str, object] = {"chains": draws.layout[0], "draws": draws.count}
    result = partial(DrawsResult, claim=claim, values=values)

    def outcome(status: Status, summary: str, culprit: Culprit | None = None) -> Outcome:
        return Outcome(name=name, status=status, summary=summary, measures=measures, method=_METHOD, culprit=culprit)

    if stuck := draws.stuck_chain():
        return result(outcome(Status.INCONCLUSIVE, *stuck), bad_chains=True, stuck=True)
    if strays := draws.strays():
        return result(outcome(Status.FAILED, *strays))
    if unfit := draws.too_short() or draws.coarse_rounding():
        return result(outcome(Status.INCONCLUSIVE, *unfit))
    tests = draws.score_tests(np.random.default_rng(seed))
    if tests is None:
        return result(outcome(Status.SKIPPED, "The claim leaves nothing to vary."))

    standard_errors = -float(special.ndtri(rules.false_pass))
    bounds = tests.bounds(standard_errors) + ([] if rules.is_proven else draws.raw_bounds(standard_errors))
    rejected = [s for s in tests.statistics if s.p_value < rules.false_alarm / tests.count]
    mean, sd = worst_errors(bounds)
    if mean > _GROSS_MEAN or sd > _GROSS_SD:
        rejected.sort(key=lambda statistic: statistic.kind in ("skew", "tails"))
    measures |= {
        "min_ess": min(s.ess for s in tests.means + tests.squares),
        "adjusted_p_value": min(1.0, tests.statistics[0].p_value * tests.count),
        "mean_error_bound": mean,
        "sd_error_bound": sd,
        "tolerance": {"mean": rules.tolerance.mean, "sd": rules.tolerance.sd},
    }
    is_within = mean < rules.tolerance.mean and sd < rules.tolerance.sd and not rejected
    if trouble := chains.divergence_trouble(diverging) or draws.mixing_trouble(tests, is_within):
        return result(outcome(Status.INCONCLUSIVE, *trouble), bounds=bounds, bad_chains=True)
    if rejected:
        first = rejected[0]
        summary = f"The draws miss the claimed {first.kind} of {first.label} by {abs(first.z):,.0f} standard errors."
        return result(outcome(Status.FAILED, summary, _culprit(tests, first)), bounds=bounds, rejected=rejected)
    limits = f"means within {mean:.2g} sd and sds within {sd:.1%}"
    if is_within:
        return result(outcome(Status.PASSED, f"{draws.count:,} draws put {limits}."), bounds=bounds)
    wanted = float(f"{growth_needed(bounds, rules.tolerance) * draws.count:.1g}")
    summary = (
        f"Nothing is rejected, but the draws only put {limits}, against a tolerance of {rules.tolerance}. "
        f"About {wanted:,.0f} draws would settle it."
    )
    loosest = max(bounds, key=lambda bound: bound.worst / bound.allowed(rules.tolerance))
    culprit = Culprit(labels=(loosest.label.removesuffix(GIVEN_OTHERS),))
    return result(outcome(Status.INCONCLUSIVE, summary, culprit), bounds=bounds)


class _Draws:
    """Flat draws, with the law of each variable at every one of them."""

    def __init__(self, claim: Claim, values: Mapping[str, Array]) -> None:
        self._claim, self.layout = claim, next(iter(values.values())).shape[:2]
        self.count = self.layout[0] * self.layout[1]
        self._flat: Values = {name: values[name].reshape(self.count, -1) for name in claim.parts}
        self._steps = {
            name: np.maximum(chains.storage_step(flat), claim.rounding.get(name, 0))
            for name, flat in self._flat.items()
        }
        self._laws: dict[str, Law] = {}

    def _series(self, columns: Array) -> Array:
        return np.ascontiguousarray(columns.T).reshape(-1, *self.layout)

    def too_short(self) -> Trouble | None:
        if self.layout[1] >= chains.MIN_LENGTH:
            return None
        return Trouble(f"Chains of {self.layout[1]} draws are too short to judge. Run them longer.")

    def stuck_chain(self) -> Trouble | None:
        for name, law in self._claim.known_laws.items():
            if not law.is_discrete and not self.too_short():
                varies, labels = np.flatnonzero(law.sd != 0), self._claim.labels(name)
                if stuck := chains.stuck_chain(self._series(self._flat[name][:, varies]), [labels[j] for j in varies]):
                    return stuck
        return None

    def strays(self) -> Trouble | None:
        # One variable at a time, because a conditional is undefined where its parents stray.
        for name, law in self._claim.laws(self._flat):
            self._laws[name], flat = law, self._flat[name]
            is_outside = law.outside(flat, self._steps[name])
            if is_outside.any():
                # Only independent components stray one by one.
                strays = np.isneginf(law.log_densities(flat)) if isinstance(law, IndependentLaw) else np.ones((1, 1))
                component = strays.sum(axis=0).argmax()
                straying = np.flatnonzero(is_outside.reshape(self.layout).any(axis=1))
                chain = int(straying[0]) if len(straying) == 1 < self.layout[0] else None
                summary = f"{is_outside.sum():,} of {self.count:,} draws of {name} lie where the claim has no mass."
                return Trouble(summary, Culprit(labels=(self._claim.labels(name)[component],), chain=chain))
        return None

    def coarse_rounding(self) -> Trouble | None:
        known = self._claim.known_laws
        for name, law in self._laws.items():
            if law.is_discrete:
                continue
            flat, step = self._flat[name], self._steps[name]
            spread = (flat - flat[0]).std(axis=0)  # Far from zero, the rounding of their mean would pass for spread.
            varies = (spread > 0) & (name not in known or known[name].sd != 0)
            # The sampler's arithmetic rounds too, and by more than storing its result does.
            in_arithmetic = ROUNDING_MARGIN * np.spacing(np.abs(flat[0]))
            for rounding, fault in (
                (in_arithmetic, "differ only in their last digits. Centre the data"),
                (step, "are rounded to {step:.0g}. Save more digits"),
            ):
                is_coarse = varies & (rounding > _COARSEST_STEP * spread)
                if is_coarse.any():
                    label = self._claim.labels(name)[is_coarse.argmax()]
                    summary = f"The draws of {label} {fault.format(step=step[is_coarse.argmax()])}."
                    return Trouble(summary, Culprit(labels=(label,)))
        return None

    def score_tests(self, rng: np.random.Generator) -> ScoreTests | None:
        white, marginal, white_names, marginal_names = [], [], [], []
        for name, law in self._laws.items():
            scores, labels = law.scores(self._flat[name], self._steps[name], rng), self._claim.labels(name)
            has_parents = bool(self._claim.parts[name].parents)
            white.append(scores.white)
            for position, j in enumerate(scores.components):
                is_whitened = position > 0 and scores.marginal is not None
                white_names.append(labels[j] + GIVEN_OTHERS * (is_whitened or has_parents))
            if scores.marginal is not None:
                # The first white score is its component's marginal score already.
                kept = [j for j in np.flatnonzero(~np.isnan(scores.marginal[0])) if [j] != scores.components[:1]]
                marginal.append(scores.marginal[:, kept])
                marginal_names += [labels[j] + GIVEN_OTHERS * has_parents for j in kept]
        if not white_names + marginal_names:
            return None
        independent = len(white_names) if self._claim.states_dependence else 0
        return ScoreTests(self._series(np.hstack(white + marginal)), white_names + marginal_names, independent)

    def raw_bounds(self, standard_errors: float) -> list[Bound]:
        """Normal scores understate errors in a skewed or heavy-tailed claim, so bound those on its own scale too."""
        bounds = []
        for name, law in self._claim.known_laws.items():
            finite = np.flatnonzero(np.isfinite(law.sd) & (law.sd > 0))
            if law.is_gaussian or not len(finite):
                continue
            series = self._series(self._flat[name][:, finite])
            labels = np.take(self._claim.labels(name), finite).tolist()
            mean, sd, deviation = (part[finite, None, None] for part in (law.mean, law.sd, law.mean_deviation))
            offsets = series - series.mean(axis=(1, 2), keepdims=True)
            # The second term carries the uncertainty of the centre into that of the deviation about it.
            spread = np.abs(offsets) - np.sign(offsets).mean(axis=(1, 2), keepdims=True) * offsets
            statistics = estimate("mean", labels, (series - mean) / sd, 1.0)
            statistics += estimate("sd", labels, spread / deviation - 1, 0.0)
            bounds += [symmetric_bound(statistic, standard_errors) for statistic in statistics]
        return bounds

    def mixing_trouble(self, tests: ScoreTests, is_within: bool) -> Trouble | None:
        """Scores that pass, and mix, need no more. Otherwise the draws are judged apart from the claim."""
        rhats = tests.rhats() if is_within else np.ones(1)
        if is_within and rhats.max() <= chains.MAX_RHAT:
            return None
        labels = [label for name in self._flat for label in self._claim.labels(name)]
        trouble = chains.mixing_trouble(self._series(np.hstack(list(self._flat.values()))), labels)
        if trouble or not is_within:
            return trouble
        label, chain = tests.labels[int(rhats.argmax())], chains.straying_chain(tests.scores[rhats.argmax()])
        culprit = Culprit(labels=(label.removesuffix(GIVEN_OTHERS),), chain=chain)
        return Trouble("The chains have not mixed in a narrow direction. Run them longer.", culprit)


def _culprit(tests: ScoreTests, statistic: Statistic) -> Culprit:
    """The component or pair, with a picture of the scores where its margin alone would look right."""
    widest = max(tests.squares, key=lambda square: abs(square.z))
    labels = [tests.labels[i] for i in statistic.series or widest.series]
    components = tuple(label.removesuffix(GIVEN_OTHERS) for label in labels)
    is_plain = statistic.kind in ("mean", "spread") and statistic.label in components
    if is_plain or statistic.kind == "correlation":
        return Culprit(labels=components)
    expected = np.linspace(-3, 3, 61)
    scores = tests.scores[statistic.series[0]] if statistic.series else tests.scores
    profile = Profile(
        x=expected,
        x_label="quantile of a standard normal",
        series={"as claimed": expected, "the draws": np.quantile(scores, special.ndtr(expected))},
        y_label=f"normal score of {statistic.label}",
        how_to_read="The lines should coincide. A shift means a wrong mean, a slope a wrong spread, a bow a wrong "
        "skew, and an S wrong tails.",
    )
    return Culprit(labels=components, profile=profile)
