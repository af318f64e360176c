"""HyperpriorModel against brute-force grids, on generated problems with several modes.

Usage: python benchmarks/quadrature.py [problems of each kind] [first seed]

The grids share no code with `analytic`: they diagonalise the correlation matrix at each period or lengthscale.
"""

import sys
import time

import numpy as np
from scipy import interpolate, special

from analytic import GaussianProcess, HyperpriorModel, InputError, kernels, priors

WRONG = 0.01  # In the log evidence, or in a probability.


def log_masses(prior, logs):
    """The prior's mass around each of an increasing grid of logs, by the trapezoid rule."""
    return prior.distribution.logpdf(np.exp(logs)) + logs + np.log(np.gradient(logs))


def log_likelihoods(correlations, y, amplitudes, noises):
    """On the grid (correlation matrix, amplitude, noise)."""
    found = []
    for correlation in correlations:
        values, vectors = np.linalg.eigh(correlation)
        variances = amplitudes[:, None, None] ** 2 * values.clip(0) + noises[:, None] ** 2
        found.append(-0.5 * ((y @ vectors) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=2))
    return np.array(found)


def periodic(rng, with_noise):
    """A cycle of any strength and shape, on even, scattered or gapped inputs, often far from the prior's centre."""
    count, unit = int(rng.integers(12, 32)), 10 ** rng.uniform(-4, 6)
    x = [np.linspace(0, 12, count), rng.uniform(0, 12, count), rng.uniform(0, 3, count) + 9 * (np.arange(count) % 2)]
    x = x[rng.integers(3)]
    phase, noise = 2 * np.pi * x / np.exp(rng.normal(0.3, 0.6)), rng.choice([0.15, 0.3, 0.7])
    y = rng.choice([0, 0.4, 1, 1]) * (np.sin(phase) + rng.choice([0, 1.5]) * np.cos(2 * phase))
    y += rng.normal(0, noise, count)
    lengthscale = rng.choice([0.7, 1.0, 2.0])
    choices = [
        priors.LogNormal(median=unit, log_sd=rng.choice([0.15, 0.4])),
        priors.InverseGamma(shape=2, scale=2 * unit),
        priors.Gamma(shape=9, rate=4 / unit),
    ]
    chosen = {"kernel.period": choices[rng.integers(3)]}
    frequencies = np.r_[np.geomspace(1e-4, 0.05, 300)[:-1], np.arange(0.05, 9, 8e-4)]
    logs, log_noises = np.log(unit / frequencies[::-1]), np.log([noise])
    if with_noise:
        chosen["noise_sd"], log_noises = priors.Gamma(shape=4, rate=8), np.linspace(-5, 1.5, 70)
    gaps = unit * (x[:, None] - x)
    correlations = (np.exp(-2 * np.sin(np.pi * gaps / period) ** 2 / lengthscale**2) for period in np.exp(logs))
    joint = log_likelihoods(correlations, y, np.ones(1), np.exp(log_noises))
    joint += log_masses(chosen["kernel.period"], logs)[:, None, None]
    if with_noise:
        joint += log_masses(chosen["noise_sd"], log_noises)
    gp = GaussianProcess(kernel=kernels.Periodic(lengthscale=lengthscale), noise_sd=noise)
    return HyperpriorModel(model=gp, priors=chosen), unit * x, y, logs, joint


def two_scales(rng, with_amplitude):
    """A slow wave and a fast one, which is either signal or noise, under wide priors that ignore the units."""
    count, unit = int(rng.integers(8, 40)), 10 ** rng.uniform(-3, 3)
    x = rng.uniform(0, 10, count) + rng.choice([0, 300]) * (np.arange(count) % 2)
    y = rng.uniform(0, 2) * np.sin(x / 2) + rng.uniform(0, 1) * np.sin(rng.uniform(3, 9) * x)
    y += rng.normal(0, rng.choice([0.03, 0.2]), count)
    chosen = {
        "kernel.lengthscale": [priors.LogNormal(median=1, log_sd=4), priors.HalfCauchy(scale=1)][rng.integers(2)],
        "noise_sd": [priors.LogNormal(median=0.3, log_sd=1), priors.InverseGamma(shape=0.01, scale=0.01)][
            rng.integers(2)
        ],
    }
    logs, log_noises, log_amplitudes = np.arange(-22, 24, 0.05), np.arange(-8, 4, 0.08), np.zeros(1)
    if with_amplitude:
        chosen["kernel.amplitude"], log_amplitudes = priors.HalfNormal(scale=2), np.arange(-11, 2.6, 0.15)
    gaps = unit * (x[:, None] - x)
    correlations = (np.exp(-0.5 * (gaps / lengthscale) ** 2) for lengthscale in np.exp(logs))
    joint = log_likelihoods(correlations, y, np.exp(log_amplitudes), np.exp(log_noises))
    joint += log_masses(chosen["kernel.lengthscale"], logs)[:, None, None] + log_masses(chosen["noise_sd"], log_noises)
    if with_amplitude:
        joint += log_masses(chosen["kernel.amplitude"], log_amplitudes)[:, None]
    gp = GaussianProcess(kernel=kernels.RBF(), noise_sd=1.0)
    return HyperpriorModel(model=gp, priors=chosen), unit * x, y, logs, joint


KINDS = {
    "Period": lambda rng: periodic(rng, False),
    "Period and noise": lambda rng: periodic(rng, True),
    "Lengthscale and noise": lambda rng: two_scales(rng, False),
    "Lengthscale, noise and amplitude": lambda rng: two_scales(rng, True),
}


def gap(model, x, y, logs, joint):
    """The larger of the errors in the log evidence and in the first hyperparameter's distribution function."""
    posterior = model.condition(x, y)
    # A peak may be only a step or two wide, which is enough for its mass and not for its shape.
    steps, fine = np.arange(len(logs)), np.arange(0, len(logs) - 1, 1 / 8)
    heights = special.logsumexp(joint, axis=(1, 2))
    masses = special.softmax(interpolate.CubicSpline(steps, np.maximum(heights, heights.max() - 200))(fine))
    cdf = next(iter(posterior.hyperparameters.values())).cdf(np.exp(np.interp(fine + 1 / 16, steps, logs)))
    of_cdf = np.abs(cdf - np.cumsum(masses)).max()
    return abs(posterior.quadrature.log_integral - special.logsumexp(joint)), of_cdf


if __name__ == "__main__":
    count, first = (int(sys.argv[i]) if len(sys.argv) > i else default for i, default in ((1, 25), (2, 0)))
    print("| Priors on | Problems | Refused | Wrong | Worst log evidence | Worst probability | Median CPU time |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, generate in KINDS.items():
        gaps, times, refused = [], [], 0
        for seed in range(first, first + count):
            problem = generate(np.random.default_rng([seed, len(name)]))
            start = time.process_time()
            try:
                gaps.append(gap(*problem))
            except InputError as error:
                refused += 1
                print(f"{name}, seed {seed}: {error}", file=sys.stderr)
                continue
            times.append(time.process_time() - start)
            if max(gaps[-1]) > WRONG:
                print(f"{name}, seed {seed}: off by {gaps[-1]}", file=sys.stderr)
        wrong, worst = (np.max(gaps, axis=1) > WRONG).sum(), np.max(gaps, axis=0)
        print(
            f"| {name} | {count} | {refused} | {wrong} | {worst[0]:.0e} | {worst[1]:.0e} | {np.median(times):.2g} s |",
            flush=True,
        )
