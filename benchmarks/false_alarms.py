"""How often `compare.run` disagrees with a right model, on random problems.

Usage: python benchmarks/false_alarms.py [COUNT [FIRST]]

Each problem has its own data and its own seed. Those of one shape share compiled code, so a GP's kernel and inputs
change only every few problems, and a pair's data never do.
"""

import sys
import time
from collections import Counter, defaultdict

import numpy as np

import compare
from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    UnknownNoiseModel,
    bases,
    kernels,
    priors,
)
from compare.studies import bundled
from compare.studies.files import read_study

VERDICTS = "agree", "inconclusive", "disagree"
PAIRS = "beta-binomial", "gamma-poisson", "normal-normal", "normal-inverse-gamma", "dirichlet-multinomial"
SHARING_A_DESIGN = 200
"""Problems in a row among which each sort of GP keeps its kernel and inputs."""


def curve(rng, x, noise_sd):
    return np.sin(rng.uniform(2, 9) * x + rng.uniform(0, 6)) + rng.normal(0, noise_sd, len(x))


def any_basis(rng, sizes):
    size = int(rng.choice(sizes))
    bumps = bases.Gaussian(centers=np.linspace(0, 1, size - 1), width=rng.uniform(0.05, 0.3))
    return bumps if rng.random() < 0.5 else bases.Polynomial(degree=size - 1)


def regression(rng, model_for):
    x, noise_sd = rng.uniform(0, 1, rng.integers(8, 60)), 10 ** rng.uniform(-2, 0)
    return model_for(noise_sd), x, curve(rng, x, noise_sd)


def known_noise(rng, _):
    basis, prior_sd = any_basis(rng, [2, 3, 6, 10]), 10 ** rng.uniform(-0.5, 2)
    return regression(rng, lambda noise_sd: LinearModel(basis=basis, prior_sd=prior_sd, noise_sd=noise_sd))


def unknown_noise(rng, _):
    flat = UnknownNoiseModel.flat(basis=bases.Polynomial(degree=int(rng.integers(1, 3))))
    proper = UnknownNoiseModel(basis=any_basis(rng, [3, 6]), prior_sd=10.0, shape=rng.uniform(1, 4), scale=0.1)
    return regression(rng, lambda _: flat if rng.random() < 0.5 else proper)


def hyperprior(rng, _):
    hyperpriors = {"noise_sd": priors.HalfNormal(scale=1.0)}
    inner = LinearModel(basis=any_basis(rng, [3]), prior_sd=3.0, noise_sd=1.0)
    return regression(rng, lambda _: HyperpriorModel(model=inner, priors=hyperpriors))


def gp_problem(rng, design, kind, families, **settings):
    """The noise varies within the decade of variance that keeps Latent's jitter the same."""
    x = design.uniform(0, 1, design.integers(8, 40))
    kernel = families[design.integers(len(families))](lengthscale=design.uniform(0.1, 1))
    noise_sd = 10 ** ((design.integers(-4, 0) + rng.uniform(0.01, 0.99)) / 2)
    mean_sd = 3.0 if design.random() < 0.5 else None
    return kind(kernel=kernel, noise_sd=noise_sd, mean_sd=mean_sd, **settings), x, curve(rng, x, noise_sd)


def gp(rng, design):
    return gp_problem(rng, design, GaussianProcess, [kernels.RBF, kernels.Matern12, kernels.Matern52, kernels.Periodic])


def inducing(rng, design):
    settings = {"inducing": np.linspace(0, 1, 7), "method": str(design.choice(["vfe", "fitc"]))}
    return gp_problem(rng, design, InducingPointGP, [kernels.RBF, kernels.Matern32], **settings)


def hilbert(rng, design):
    return gp_problem(rng, design, HilbertGP, [kernels.RBF, kernels.Matern32], size=12, center=0.5, half_width=1.5)


def pair(rng, _):
    study = read_study(bundled.path(rng.choice(PAIRS)))
    return study.model, None, study.data.train.y


CYCLE = [known_noise] * 8 + [unknown_noise] * 4 + [gp] * 4 + [inducing, hilbert, hyperprior, pair]


def report_on(index):
    rng = np.random.default_rng([3, index])
    design = np.random.default_rng([4, index % len(CYCLE), index // SHARING_A_DESIGN])
    model, x, y = CYCLE[index % len(CYCLE)](rng, design)
    at = None if x is None else rng.uniform(-0.1, 1.1, rng.integers(3, 12))
    return "The pairs" if x is None else f"`{type(model).__name__}`", compare.run(model, x, y, at=at, seed=index)


def table(counts):
    rows = dict(sorted(counts.items())) | {"all": sum(counts.values(), Counter())}
    lines = [f"| Right models | runs | {' | '.join(VERDICTS)} |", "|---|--:|--:|--:|--:|"]
    for group, count in rows.items():
        lines.append(f"| {group} | {count.total():,} | {' | '.join(f'{count[v]:,}' for v in VERDICTS)} |")
    return "\n".join(lines)


def main(count=3000, first=0):
    counts = defaultdict(Counter)
    for index in range(first, first + count):
        group, report = report_on(index)
        counts[group][report.verdict] += 1
        if not report:
            print(f"Problem {index}, {group}: {report!r}", flush=True)
        if (index + 1) % 100 == 0 or index + 1 == first + count:
            print(f"\nAfter {time.process_time():.0f} s of CPU:\n{table(counts)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
