import pytest

from compare.checks.tolerance import Sampling
from compare.mistakes import MISTAKES


@pytest.mark.parametrize("name", MISTAKES)
def test_each_planted_mistake_is_caught_and_its_mended_twin_passes(name):
    mistake = MISTAKES[name]
    report = mistake.report(quick=True)
    assert report.verdict == ("inconclusive" if name == "stuck-chain" else "disagree")
    assert report.cause == mistake.cause
    assert report.scope.claim
    assert report.scope.model
    assert mistake.report(wrong=False, quick=True)


def test_a_mistake_takes_the_seed_and_the_budget():
    mistake = MISTAKES["gibbs-on-stale-values"]
    reports = [mistake.report(Sampling(seed=seed, max_draws=1200, sampler="pymc")) for seed in (5, 5, 6)]
    first, again, other = (report.draws.posterior["w"].values for report in reports)
    assert first.shape == (4, 300, 2)
    assert (first == again).all()
    assert (first != other).all()
    assert "do not come from NUTS" in reports[0].notes[0]
