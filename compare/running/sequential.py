"""Drawing until the question is settled, where the product runs the sampler itself."""

import logging
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from compare.checks.draws import DrawsResult, Rules, compare_draws
from compare.checks.outcome import Outcome, Status
from compare.checks.tolerance import Sampling
from compare.claims.claim import Claim
from compare.running.comparison import Comparison
from compare.running.draws import add_draws

if TYPE_CHECKING:
    from mcmc.sampling import Run, Sample

NUTS_METHOD = (
    "NUTS, the usual sampler of PyMC models, draws from the model's posterior without knowing the claimed answer."
)
_CHAINS = 4
_CHAIN_LENGTH = 4000
_MANY_COMPONENTS = 100
"""More are seldom all bounded by chains of the usual length, and a second warm-up would cost more than the draws."""
_FALSE_ALARM_A_LOOK = 0.005
"""A false "disagree" needs two of these in a row."""
_FALSE_PASS = 0.008
"""Shared among the looks."""
_USUAL, _CAREFUL = (600, 0.8), (2500, 0.95)
"""The warm-up and the target acceptance: at first, and after unhealthy chains."""


@dataclass(frozen=True)
class Settled:
    """The last judgement of each claim, the draws that it rests on, and every run that was made."""

    results: list[DrawsResult]
    sample: "Sample"
    runs: list["Run"]


def settle(
    claims: Mapping[str, Claim],
    sample: Callable[["Run"], "Sample"],
    sampling: Sampling,
    *,
    one_look: bool = False,
    proven: Collection[str] = (),
) -> Settled:
    """Double the chains until every claim passes, a rejection repeats on fresh chains, or the budget is spent.

    Parameters
    ----------
    claims
        By the name of their check.
    sample, sampling
        The sampler, and the settings and budget for it.
    one_look
        Whether to stop after the first run, because the verdict is already known.
    proven
        The claims that algebra has covered.
    """
    from mcmc.sampling import Run, Sample

    components = max(sum(map(math.prod, claim.shapes.values())) for claim in claims.values())
    length = min(_CHAIN_LENGTH * (2 if components > _MANY_COMPONENTS else 1), sampling.max_draws // _CHAINS)
    runs = list[Run]()
    looks = int(np.log2(sampling.max_draws / (_CHAINS * length))) + 1
    rules = Rules(
        tolerance=sampling.tolerance, false_alarm=_FALSE_ALARM_A_LOOK / len(claims), false_pass=_FALSE_PASS / looks
    )
    careful = False

    def draw(chains: int) -> Sample:
        seed = int(np.random.SeedSequence([sampling.seed, len(runs)]).generate_state(1)[0])
        tune, target_accept = _CAREFUL if careful else _USUAL
        runs.append(Run(chains=chains, draws=length, tune=tune, target_accept=target_accept, seed=seed))
        logging.getLogger(__name__).info("Sampling %d × %s draws", chains, f"{length:,}")
        return sample(runs[-1])

    pool, suspects, retrials = draw(_CHAINS), set[str](), 0
    while True:
        results = [
            compare_draws(
                name,
                claim,
                {v: pool.values[v] for v in claim.shapes},
                replace(rules, is_proven=name in proven),
                diverging=pool.diverging,
                seed=runs[-1].seed,
            )
            for name, claim in claims.items()
        ]
        failed = {result.check.name for result in results if result.check.status is Status.FAILED}
        is_open = any(result.check.status is Status.INCONCLUSIVE for result in results)
        chains = len(pool.diverging)
        if one_look or failed & suspects or not (failed or is_open):
            break
        if failed and retrials < looks:
            pool, retrials = draw(chains), retrials + 1
        elif failed:
            results = [_unconfirmed(result) for result in results]
            break
        elif any(result.bad_chains for result in results):
            if careful:
                break
            careful = True
            pool = draw(chains)
        elif 2 * chains * length <= sampling.max_draws:
            more = draw(chains)
            values = {name: np.concatenate([value, more.values[name]]) for name, value in pool.values.items()}
            pool = Sample(values, np.concatenate([pool.diverging, more.diverging]))
        else:
            break
        suspects = failed
    return Settled(results, pool, runs)


def _unconfirmed(result: DrawsResult) -> DrawsResult:
    if result.check.status is not Status.FAILED:
        return result
    summary = f"{result.check.summary} Fresh chains did not repeat that. Raise max_draws."
    return replace(result, check=replace(result.check, status=Status.INCONCLUSIVE, summary=summary), rejected=())


def add_sampled(
    comparison: Comparison,
    claims: Mapping[str, Claim],
    sample: Callable[["Run"], "Sample"],
    *,
    proven: Sequence[str] = (),
    method: str = NUTS_METHOD,
    qualify: Callable[[Outcome], Outcome] = lambda outcome: outcome,
) -> "Sample | None":
    """Run NUTS until the claims are settled, and add their outcomes.

    Parameters
    ----------
    comparison, claims, sample
        Where the outcomes go, the claims by the name of their check, and the sampler.
    proven
        The claims that the algebra so far has covered.
    method
        Where the draws come from, for a newcomer.
    qualify
        Amends each outcome, as to say that it rests on some of the rows.

    Returns
    -------
    Sample or None
        The draws that were judged, or nothing if the sampler failed.
    """
    sampling = comparison.sampling
    try:
        with comparison.timed("Compiling, sampling and judging draws"):
            settled = settle(
                claims, sample, sampling, one_look=comparison.has_failed, proven=proven if comparison.has_passed else ()
            )
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[0]
        comparison.leave_open(
            "Draws", f"The sampler failed ({reason}). Centre and scale the data, or check the model's initval."
        )
        return None
    comparison.sampling_record |= {"sampler": sampling.sampler, "runs": [asdict(run) for run in settled.runs]}
    results = []
    for result in settled.results:
        check = replace(result.check, method=f"{method} {result.check.method}")
        results.append(replace(result, check=qualify(check)))
    add_draws(comparison, results, settled.sample.diverging, proven=proven)
    return settled.sample
