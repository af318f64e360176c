"""Whether the command's default fits are honest, and whether tuning reaches the best evidence, on generated tables.

Usage: python benchmarks/fit_quality.py [bands] [evidence] [--tables 40] [--first-seed 100] [--peer-results FILE]
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
from generated_tables import KINDS, NEW_ROWS, generate, long_series
from scipy import optimize

from analytic import kernels, maximize_evidence
from compare.studies.default_model import choose
from compare.studies.fit import Fit
from compare.studies.study import Study
from compare.tables.dataset import Dataset

PEER_ROWS = 500
JUDGED_ROWS = 2 * NEW_ROWS
"""Bands are judged at the new rows, and at up to as many of the training rows."""


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def judge_bands(table):
    """The default fit's coverage and width, and its leave-one-out error against that on new rows."""
    x, y = table.rows
    data = Dataset.from_python(x, y)
    choice = choose(data, table.options)
    fit = Fit(Study(title="", model=choice.model, data=data, tuned=choice.tuned))
    at, truth = table.x[-JUDGED_ROWS:], table.truth[-JUDGED_ROWS:]
    function = fit.posterior.function(at)
    lower, upper = function.interval(0.95)
    return {
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
        "width": rms(function.sd) / rms(function.mean - truth),
        "left_out": fit.left_out.summary["rmse"] / rms((function.mean - table.y[-JUDGED_ROWS:])[-NEW_ROWS:]),
    }


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def scikit_learn(table, seed):
    """The evidence that ten restarts reach, on standardised columns and within the default bounds."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, ExpSineSquared, Matern, WhiteKernel

    x, y = table.rows
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel()
    if isinstance(table.generating[0], kernels.Sum):
        kernel += ConstantKernel() * ExpSineSquared()
    peer = GaussianProcessRegressor(kernel, n_restarts_optimizer=10, normalize_y=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        _, seconds = timed(lambda: peer.fit((x - x.mean(axis=0)) / x.std(axis=0), y))
    return peer.log_marginal_likelihood_value_ - len(y) * np.log(y.std()), seconds


def simplex_search(model, x, y):
    """In the peer's place on long series: the evidence that Nelder-Mead reaches from generating values."""
    paths = "kernel.amplitude", "kernel.lengthscale", "noise_sd"

    def loss(logs):
        return -model.with_values(dict(zip(paths, np.exp(logs).tolist(), strict=True))).log_evidence(x, y)

    start = np.log([model.value_at(path) for path in paths])
    options = {"fatol": 0.01, "xatol": 0.01, "initial_simplex": start + np.eye(4, 3) / 2}
    return -optimize.minimize(loss, start, method="Nelder-Mead", options=options).fun


def reference(table, seed):
    """The best evidence known without our search, and the peer's seconds if it can run."""
    x, y = table.rows
    if len(y) > PEER_ROWS:
        order = np.argsort(x[:, 0])
        return max(simplex_search(model, x[order], y[order]) for model in table.models()), None
    evidence, seconds = scikit_learn(table, seed)
    return max(evidence, *(model.log_evidence(x, y) for model in table.models())), seconds


def tuned_evidence(table):
    """What maximize_evidence reaches without the generating values, and its seconds."""
    x, y = table.rows
    tuned, seconds = timed(lambda: maximize_evidence(table.models()[0], x, y, warm_start=False))
    return tuned.log_evidence(x, y), seconds


def name(kind):
    return kind.__name__.replace("_", " ").capitalize()


def bands(seeds, kinds):
    print("| Kind of table | Truth inside the 95% band | Band's sd ÷ error | Leave-one-out ÷ new rows' RMSE |")
    print("|---|--:|--:|--:|")
    for kind in kinds:
        found = [judge_bands(generate(kind, seed)) for seed in seeds]
        coverage = np.mean([entry["coverage"] for entry in found])
        width, left_out = (np.median([entry[key] for entry in found]) for key in ("width", "left_out"))
        print(f"| {name(kind)} | {coverage:.1%} | {width:.2f} | {left_out:.2f} |", flush=True)


def evidence(seeds, kinds, stored):
    """``stored`` is a file that keeps the references between runs, since they take most of the time."""
    known = json.loads(stored.read_text()) if stored and stored.exists() else {}
    print("| Kind of table | Within 1 nat | Worst shortfall | Ahead by over 1 nat | Time ÷ scikit-learn's |")
    print("|---|--:|--:|--:|--:|")
    everything = []
    tuned_evidence(generate(long_series, 0))  # Loads the optimiser and the compiled solver.
    for kind in kinds:
        found = []
        for seed in seeds:
            table, key = generate(kind, seed), f"{kind.__name__} {seed}"
            if table.generating:
                known[key] = known.get(key) or reference(table, seed)
                found.append([*tuned_evidence(table), *known[key]])
        if stored:
            stored.write_text(json.dumps(known))
        if found:
            print(evidence_row(name(kind), found), flush=True)
        everything += found
    print(evidence_row("All", everything))


def evidence_row(label, found):
    ours, our_seconds, best, peer_seconds = np.array(found, dtype=float).T
    ran, shortfall = ~np.isnan(peer_seconds), best - ours
    share = f"{our_seconds[ran].sum() / peer_seconds[ran].sum():.2f}" if ran.any() else "It cannot run"
    within, worst = f"{(shortfall <= 1).sum()} of {len(ours)}", max(0.0, shortfall.max())
    return f"| {label} | {within} | {worst:.2f} | {(shortfall < -1).sum()} | {share} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["bands", "evidence"])
    parser.add_argument("--tables", type=int, default=40, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--kinds", nargs="+", default=[kind.__name__ for kind in KINDS])
    parser.add_argument("--peer-results", type=Path)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.tables)
    kinds = [kind for kind in KINDS if kind.__name__ in options.kinds]
    if "bands" in options.parts:
        bands(seeds, kinds)
    if "evidence" in options.parts:
        evidence(seeds, kinds, options.peer_results)


if __name__ == "__main__":
    main()
