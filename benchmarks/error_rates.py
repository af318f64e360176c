"""How often the verdict is wrong. Usage: python benchmarks/error_rates.py [identity catalogue handed_in at_tolerance]

Every run is seeded by its index. Each part prints a Markdown table.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from scipy import signal, special, stats

import compare
from analytic import Gaussian, LinearModel, StudentT, UnknownNoiseModel, bases

DIMENSIONS = 1, 2, 3, 5, 10, 10, 30, 100
VERDICTS = "agree", "inconclusive", "disagree"


def tabulate(title, outcomes):
    counts = defaultdict(Counter)
    for group, report in outcomes:
        counts[group][report.verdict] += 1
    counts = dict(sorted(counts.items())) | {"all": sum(counts.values(), Counter())}
    print(f"\n| {title} | runs | {' | '.join(VERDICTS)} |\n|---|--:|--:|--:|--:|")
    for group, count in counts.items():
        print(f"| {group} | {count.total():,} | {' | '.join(f'{count[v]:,}' for v in VERDICTS)} |", flush=True)


def regression(rng, size, spare):
    x = rng.normal(size=(size + spare, size)) @ (np.eye(size) + rng.normal(size=(size, size)) / np.sqrt(4 * size))
    return x * np.exp(rng.normal(0, 2, size)), rng.normal(size=size + spare)


@cache
def skewed_sampler():
    import pymc as pm

    from mcmc.sampling import Sampler

    with pm.Model() as model:
        pm.Beta("p", 2, 9), pm.Gamma("rate", 1.5, 2), pm.LogNormal("size", 0, 0.7), pm.Dirichlet("shares", [2, 3, 6])
    claim = {"p": stats.beta(2, 9), "rate": stats.gamma(1.5, scale=0.5), "size": stats.lognorm(0.7)}
    return claim | {"shares": stats.dirichlet([2, 3, 6])}, Sampler(model, "nutpie")


def by_nuts(index):
    """A right claim and a real 4 × 1,000 run, and the name of its group."""
    from mcmc.sampling import Run

    rng, size, plain = np.random.default_rng(index), DIMENSIONS[index // 5 % 8], bases.Identity(intercept=False)
    dimensions = "up to 10" if size <= 10 else str(size)
    if index % 5 == 4:
        claim, sampler = skewed_sampler()
        return (
            "NUTS, skewed, 6 dimensions",
            claim,
            sampler(Run(chains=4, draws=1000, tune=500, target_accept=0.8, seed=index)).values,
        )
    if index % 5 < 2:
        name, model, spare = "Gaussian", LinearModel(basis=plain, prior_sd=1.0, noise_sd=1.0), 10
    else:
        name, model, spare = "Student-t (df 5 to 30)", UnknownNoiseModel.flat(basis=plain), int(rng.integers(5, 31))
    x, y = regression(rng, size, spare)
    claim = {"w": model.condition(x, y).weights}
    return f"NUTS, {name}, {dimensions} dimensions", claim, compare.sample(model, x, y, at=x[:1], seed=index)


def autocorrelated(index):
    """Exact draws whose normal scores follow an AR(1) process."""
    rng, size = np.random.default_rng([1, index]), DIMENSIONS[index // 5 % 8]
    rho = rng.choice([-0.4, 0.0, 0.3, 0.6, 0.9])
    shocks = rng.normal(size=(4, 1200, size + 1))
    z = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks, axis=1)[:, 200:]
    factor = np.eye(size) + rng.normal(size=(size, size)) / np.sqrt(size)
    white, mixing = z[..., 1:], special.ndtr(z[..., :1])
    if index % 5 < 2:
        return "AR(1), Gaussian", {"w": Gaussian(mean=np.zeros(size), cov=factor @ factor.T)}, {"w": white @ factor.T}
    if index % 5 == 2:
        draws = white @ factor.T / np.sqrt(stats.chi2(3).ppf(mixing) / 3)
        return (
            "AR(1), Student-t (df 3)",
            {"w": StudentT(df=3, mean=np.zeros(size), scale=factor @ factor.T)},
            {"w": draws},
        )
    ones = np.ones(size)
    laws = {"Cauchy": stats.cauchy(ones), "uniform": stats.uniform(ones), "exponential": stats.expon(ones)}
    laws["Poisson"] = stats.poisson(3 * ones[:10])
    name = list(laws)[rng.integers(4)]
    draws = laws[name].ppf(special.ndtr(white[..., : 10 if name == "Poisson" else None]))
    return "AR(1), Cauchy, uniform, exponential or Poisson", {"w": laws[name]}, {"w": draws}


def handed_in():
    cases = (make(index) for make in (autocorrelated, by_nuts) for index in range(800))
    tabulate(
        "Right claims, 4 × 1,000 draws", ((group, compare.check_draws(claim, draws)) for group, claim, draws in cases)
    )


def at_tolerance():
    def outcome(index):
        rng, size = np.random.default_rng([2, index]), DIMENSIONS[index // 4 % 5]
        x, y = regression(rng, size, 10)
        model = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
        right, first = model.condition(x, y).weights, np.eye(size)[0]
        # Short chains leave the most room for a lucky pass.
        draws = compare.sample(model, x, y, at=x[:1], seed=index, draws=int(rng.choice([400, 1000])))
        if index % 4 < 2:
            return "one mean off by 0.2 sd", compare.check_draws(
                {"w": Gaussian(mean=right.mean + 0.2 * right.sd * first, cov=right.cov)}, draws
            )
        stretch = 1 / (1 + first * (0.1 if index % 4 == 2 else -0.1))
        return "one sd off by 10%", compare.check_draws(
            {"w": Gaussian(mean=right.mean, cov=right.cov * np.outer(stretch, stretch))}, draws
        )

    tabulate("Errors at the tolerance", map(outcome, range(600)))


def identity():
    def outcomes(index):
        rng = np.random.default_rng([4, index])
        x, y = regression(rng, size := DIMENSIONS[index % 8], 10)
        model = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
        right, twin, first = model.condition(x, y).weights, compare.pymc_model(model, x, y), np.eye(size)[0]
        stretch = np.outer(*[1 + 1e-5 * first] * 2)
        claims = {
            "right": right,
            "one mean off by 1e-5 sd": Gaussian(mean=right.mean + 1e-5 * right.sd * first, cov=right.cov),
            "one sd off by 1e-5": Gaussian(mean=right.mean, cov=right.cov * stretch),
        }
        return [
            (name, compare.check_posterior(claim, twin, sample=False, seed=index)) for name, claim in claims.items()
        ]

    tabulate("The identity alone", (outcome for index in range(200) for outcome in outcomes(index)))


def catalogue():
    from arviz_stats.base import array_stats

    from compare.checks.tolerance import Sampling
    from compare.claims.claim import Claim
    from compare.mistakes import MISTAKES

    def usual_alarms(case):
        """Whether allclose, Kolmogorov-Smirnov and the 2-MCSE rule object; ``None`` where they cannot be applied."""
        if not isinstance(case.claim, dict):
            return None
        ((name, claim),) = case.claim.items()
        draws = (
            case.draws(Sampling())[name]
            if case.draws
            else compare.check_posterior(case.claim, case.model).draws.posterior[name].values
        )
        law = Claim(case.claim, {name: draws.shape[2:]}).known_laws[name]
        series = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
        flat, mean = series.reshape(len(series), -1), series.mean(axis=(1, 2))
        with np.errstate(all="ignore"):
            uniform = claim.marginal_cdf(flat.T).T if hasattr(claim, "marginal_cdf") else claim.cdf(flat)
        return (
            not np.allclose([mean, flat.std(axis=1)], [law.mean, law.sd], rtol=0.05, atol=0.05),
            bool((stats.kstest(uniform, "uniform", axis=1).pvalue < 0.05).any()),
            bool((np.abs(mean - law.mean) > 2 * array_stats.mcse(series)).any()),
        )

    print("\n| Check | Mistakes caught | Mended twins flagged |\n|---|--:|--:|")
    wrong, right = ([m.report(wrong=wrong) for m in MISTAKES.values()] for wrong in (True, False))
    total = len(MISTAKES)
    print("Mended twins:", dict(Counter(str(report.verdict) for report in right)), file=sys.stderr)
    print(f"| conjugacy | {sum(not r for r in wrong)} of {total} | {sum(not r for r in right)} of {total} |")
    usual = [
        np.sum([usual_alarms(m.case(flag)) or (False,) * 3 for m in MISTAKES.values()], axis=0)
        for flag in (True, False)
    ]
    for name, caught, flagged in zip(
        ("`allclose` at 5%", "Kolmogorov-Smirnov at 5%", "Means within 2 MCSE"), *usual, strict=True
    ):
        print(f"| {name} | {caught} of {total} | {flagged} of {total} |")
    causes = [(report.cause, mistake.cause) for report, mistake in zip(wrong, MISTAKES.values(), strict=True)]
    named, misnamed = (sum(found is not None and (found == due) == ok for found, due in causes) for ok in (True, False))
    print(f"\nNamed: {named}. Misnamed: {misnamed}. Verdicts: {dict(Counter(str(r.verdict) for r in wrong))}.")


if __name__ == "__main__":
    for part in (identity, catalogue, handed_in, at_tolerance):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
