"""The identity: the model's log joint less the claimed log posterior is one constant, the log evidence."""

from dataclasses import replace

import numpy as np

from analytic.inputs import EPSILON
from compare.checks.culprits import culprit_of
from compare.checks.gaps import FLOOR, Probe
from compare.checks.outcome import Outcome, Status
from compare.checks.probing import probe
from compare.densities.values import described, selected

__all__ = ["BLIND", "FLOOR", "METHOD", "Probe", "check_evidence", "check_identity", "probe", "within_rounding"]

BLIND = 0.02
"""Where rounding alone could leave a gap this large, algebra settles nothing."""
METHOD = (
    "The identity is Bayes' rule: a posterior is the prior times the likelihood, over a constant. So the model's log "
    "density less the claimed one must be the same at every point. It needs no sampling."
)
_EVIDENCE_METHOD = (
    "The evidence is the probability of the data under the model, the constant in Bayes' rule. "
    "The claimed value is held against the one that the model's own log density implies."
)


def check_identity(probed: Probe, log_evidence: float | None = None) -> list[Outcome]:
    """Judge the posterior's shape and, if it is claimed, the constant.

    Parameters
    ----------
    probed
        Both sides at the points that ``probe`` chose.
    log_evidence
        The claimed constant.

    Returns
    -------
    list of Outcome
        That of the identity, and then that of any evidence.
    """
    shape = _failure(probed) or _doubt(probed) or _pass(probed)
    if log_evidence is None:
        return [shape]
    if shape.status is not Status.PASSED:
        reason = "It is the identity's constant, and there is none."
        return [shape, Outcome(name="Evidence", status=Status.SKIPPED, summary=reason)]
    return [shape, check_evidence(log_evidence, shape.measures["log_evidence"], shape.measures["resolution"])]


def _measures(probed: Probe) -> tuple[dict[str, float], float]:
    """The numbers for the record, and the smallest gap that could be seen."""
    constant, gaps, allowed = probed.gaps(probed.claimed, probed.terms.joint)
    usable = np.isfinite(gaps) & probed.is_own
    if not usable.any():
        return {}, FLOOR
    measures = {"points": int(np.isfinite(gaps).sum()), "gap_sd": float(gaps[usable].std()), "log_evidence": constant}
    return measures, float(np.quantile(allowed[usable], 0.3))


def _failure(probed: Probe) -> Outcome | None:
    if not probed.refutes.any():
        return None
    measures, resolution = _measures(probed)
    by_gap = probed.mismatches(probed.claimed, probed.terms.joint)[1]
    if by_gap[: probed.own].any():
        index = int(by_gap.argmax())
        spread = measures["gap_sd"]
        summary = f"The gap between the log densities varies with sd {spread:.2g}; rounding allows {resolution:.0e}."
    elif probed.one_sided[1].any():
        index = int(probed.one_sided[1].argmax())
        summary = f"At {described(selected(probed.points, [index]))} {_who_has_none(probed, index)}."
    else:
        gaps = np.where(by_gap, np.abs(probed.gaps(probed.claimed, probed.terms.joint)[1]), 0)
        index = int(gaps.argmax())
        place = described(selected(probed.points, [index]))
        summary = f"The log densities match in the bulk, but part by {gaps[index]:.2g} at {place}."
    culprit = culprit_of(probed, index)
    return Outcome(
        name="Identity", status=Status.FAILED, summary=summary, measures=measures, method=METHOD, culprit=culprit
    )


def _who_has_none(probed: Probe, index: int) -> str:
    if np.isnan(probed.claimed[index]):
        return "the claim's log density is NaN, and the model has mass there"
    if np.isneginf(probed.claimed[index]):
        return "the claim's density is zero and the model's is not"
    return "the model's density is zero and the claim's is not"


def _doubt(probed: Probe) -> Outcome | None:
    """Why finding no gap does not show that there is none."""
    unknown = np.flatnonzero(probed.is_own & ~(np.isfinite(probed.terms.joint) & np.isfinite(probed.claimed)))
    if not probed.own:
        summary = "No point was found at which the model has a density. Pass one as start=, or as an initval."
    elif len(unknown):
        point, joint, claimed = selected(probed.points, unknown[:1]), probed.terms.joint, probed.claimed
        summary = (
            f"At {len(unknown)} of {probed.own} points in the posterior the sides cannot be compared: at "
            f"{described(point)} the model's log density is {joint[unknown[0]]:.4g} and the claim's is "
            f"{claimed[unknown[0]]:.4g}. Make both finite wherever the claim has mass."
        ).replace(" nan", " NaN")
    elif not probed.is_settled:
        summary = (
            "No gap was found, but the search did not reach the posterior, which may be improper. "
            "Claim a distribution that can be sampled, or pass a point in the posterior as start=."
        )
    elif len(unanswered := probed.unanswered):
        summary = (
            f"At {described(selected(probed.points, unanswered[:1]))} the claim has mass, and the model gives NaN or "
            "raises. If that is outside its support, the claim is wrong. Make the model return -inf there."
        )
    elif len(beyond := probed.past_untested_bound):
        summary = (
            f"The shapes match, but at {described(selected(probed.points, beyond[:1]))} the claim has no mass and the "
            "log joint states no bound. Make it return -inf outside its support, so that the claim's can be tested."
        )
    else:
        return None
    return Outcome(name="Identity", status=Status.INCONCLUSIVE, summary=summary, method=METHOD)


def _pass(probed: Probe) -> Outcome:
    measures, resolution = _measures(probed)
    spread = max(measures["gap_sd"], EPSILON)
    summary = f"The log densities differ by a constant, to {spread:.0e}, at {measures['points']:,} points."
    return within_rounding("Identity", summary, resolution, measures, METHOD)


def within_rounding(
    name: str, summary: str, resolution: float, measures: dict[str, float], method: str = ""
) -> Outcome:
    """A pass, unless rounding is so coarse that passing says nothing."""
    if not resolution <= BLIND:
        summary = f"Rounding could hide {min(1, resolution):.1g} sd or more. Centre and scale, or raise a tiny noise."
        return Outcome(name=name, status=Status.INCONCLUSIVE, summary=summary, measures=measures, method=method)
    measures = measures | {"resolution": resolution}
    return Outcome(name=name, status=Status.PASSED, summary=summary, measures=measures, method=method)


def check_evidence(claimed: float, implied: float, tolerance: float) -> Outcome:
    """Whether a ``claimed`` log evidence is the one that the model ``implied``, within ``tolerance``."""
    gap = abs(claimed - implied)
    measures = {"claimed": claimed, "pymc": implied, "tolerance": tolerance, "allowed": tolerance}
    if gap <= tolerance:
        status, summary = Status.PASSED, f"Both sides give a log evidence of {implied:.6f}, to {max(gap, EPSILON):.0e}."
    else:
        status, summary = (
            Status.FAILED,
            f"The claimed log evidence is {claimed:.6f}, but the model implies {implied:.6f}.",
        )
    outcome = Outcome(name="Evidence", status=status, summary=summary, measures=measures, method=_EVIDENCE_METHOD)
    return replace(outcome, covers=("log_evidence",))
