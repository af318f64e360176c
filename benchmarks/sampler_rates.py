"""How often check_step and check_calibration are wrong. Usage: python benchmarks/sampler_rates.py [PART ...]

The parts are right_steps, wrong_steps and calibration. Every run is seeded, and each prints a Markdown table.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import signal

import compare

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from gibbs_samplers import METROPOLIS_SLIPS, SAMPLERS, SLIPS, metropolis, simulate_normal

VERDICTS = "agree", "inconclusive", "disagree"


def tabulate(title, groups):
    """``groups`` yields a name and its pairs of a report and the block that should be blamed."""
    print(f"\n| {title} | runs | {' | '.join(VERDICTS)} | block named | CPU s a run |\n|---{'|--:' * 6}|")
    for name, runs in groups:
        start, counts = time.process_time(), Counter()
        for report, block in runs:
            culprit = report.checks[0].culprit
            counts[report.verdict] += 1
            counts["named"] += report.verdict == "disagree" and bool(culprit) and culprit.labels == (block,)
        total = sum(counts[verdict] for verdict in VERDICTS)
        cells = [name, total, *(counts[key] for key in (*VERDICTS, "named"))]
        print(f"| {' | '.join(map(str, cells))} | {(time.process_time() - start) / total:.2f} |", flush=True)


def steps(simulate, step, seeds, block=None):
    return ((compare.check_step(simulate, step, seed=seed), block) for seed in seeds)


def simulate_mean_and_variance(rng):
    s2 = 2 / rng.gamma(3)
    mu = rng.normal(0, s2**0.5)
    return {"mu": mu, "s2": s2}, rng.normal(mu, s2**0.5, 5)


def gibbs(parameters, y, rng):
    rows, mu = y.tolist(), parameters["mu"]
    s2 = (2 + (sum((row - mu) ** 2 for row in rows) + mu**2) / 2) / rng.gamma(6)
    return {"s2": s2, "mu": rng.normal(sum(rows) / 6, (s2 / 6) ** 0.5)}


def right_steps():
    def groups():
        yield "Gibbs, a normal mean and variance", steps(simulate_mean_and_variance, gibbs, range(900))
        yield "Metropolis within Gibbs", steps(simulate_normal, metropolis(), range(900, 955))
        for index, (name, sampler) in enumerate(SAMPLERS.items()):
            yield name, steps(sampler.simulate, sampler.step, range(955 + 5 * index, 960 + 5 * index))

    tabulate("Right steps", groups())


def autoregression(memory, noise, bias, stretch):
    """A step whose stationary law is the posterior, moved by ``bias`` sds and with its sd times ``stretch``."""
    sd = (1 + noise**-2) ** -0.5

    def simulate(rng):
        x = rng.normal()
        return {"x": x}, rng.normal(x, noise)

    def step(parameters, y, rng):
        centre, shock = y / (1 + noise**2) + bias * sd, stretch * sd * (1 - memory**2) ** 0.5
        return {"x": centre + memory * (parameters["x"] - centre) + shock * rng.normal()}

    return simulate, step


def wrong_steps():
    def gibbs_slips():
        for name, slip in SLIPS:
            block, _, step = SAMPLERS[name].slips[slip]
            yield from steps(SAMPLERS[name].simulate, step, range(1, 4), block)

    def at_tolerance(bias, stretches):
        for seed in range(60):
            memory, noise = (0.0, 0.5, 0.9)[seed % 3], (0.01, 1.0)[seed // 3 % 2]
            yield from steps(*autoregression(memory, noise, bias, stretches[seed // 6 % 2]), [seed], "x")

    def groups():
        yield f"{len(SLIPS)} slips in the nine Gibbs samplers", gibbs_slips()
        for slip, block in METROPOLIS_SLIPS.items():
            yield f"Metropolis: {slip}", steps(simulate_normal, metropolis(slip), range(1, 11), block)
        yield "Metropolis: stale log density", steps(simulate_normal, metropolis("stale log density"), range(5), "sd")
        yield "A mean off by 0.2 sd", at_tolerance(0.2, (1.0, 1.0))
        yield "An sd off by 15%", at_tolerance(0.0, (0.85, 1.15))

    tabulate("Wrong steps", groups())


def calibration():
    size = 5
    prior = 1 + 0.25 * np.minimum.outer(np.arange(size), np.arange(size))
    root, cov = np.linalg.cholesky(prior), np.linalg.inv(np.linalg.inv(prior) + np.eye(size))

    def simulate(rng):
        x = root @ rng.standard_normal(size)
        return {"x": x}, rng.normal(x, 1)

    def runs(count, gain=cov, spread=cov, memory=0.0):
        factor = np.linalg.cholesky(spread)

        def infer(y, rng):
            z = signal.lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.standard_normal((83, size)), axis=0)
            return {"x": gain @ y + z[20:] @ factor.T}

        return ((compare.check_calibration(simulate, infer, seed=seed), None) for seed in range(count))

    seen = np.diag([0.0, 1, 1, 1, 1])
    short, margins = np.linalg.inv(np.linalg.inv(prior) + seen), np.diag(cov.diagonal())
    groups = [
        ("Right, independent draws", runs(100)),
        ("Right, autocorrelation 0.35", runs(40, memory=0.35)),
        ("Right margins, no correlations", runs(10, spread=margins)),
        ("Right margins, correlations 20% too low", runs(10, spread=0.8 * cov + 0.2 * margins)),
        ("Ignores one row in five", runs(10, gain=short @ seen, spread=short)),
        ("Returns the prior", runs(10, gain=0 * cov, spread=prior)),
    ]
    tabulate("Calibration of a random walk's five states", groups)


def main():
    for part in (wrong_steps, calibration, right_steps):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()


if __name__ == "__main__":
    main()
