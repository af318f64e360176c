"""The command and the checks against their peers."""

import json
import logging
import os
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, python, seconds

import compare
from analytic import LinearModel, bases

STUDIES = "line", "gaussian-basis", "gp-rbf"
BY_HAND = Path(__file__).with_name("by_hand.py")


def report():
    from compare.running.run import run_study
    from compare.studies import bundled
    from compare.studies.files import read_study

    with tempfile.TemporaryDirectory() as scratch:

        def both(caches):
            """Each side gets its own folder of compiled code."""
            for side, arguments in enumerate((("-m", "compare", "report", *STUDIES, "--out"), (BY_HAND,))):
                folder = f"{scratch}/{caches}{side}"
                env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={folder}", "NUMBA_CACHE_DIR": folder}
                yield python(*arguments, f"{scratch}/out{side}", env=env)

        for caches, target, folders in (("cold", 2, "abc"), ("warm", 2, "aaa")):
            runs = [list(both(folder)) for folder in folders]
            times = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
            yield Row(f"`conjugacy report` on three studies, {caches}", "by_hand.py", *times, target)
        for ours, theirs in zip(STUDIES, ("line", "basis", "gp"), strict=True):
            checks = json.loads(Path(scratch, "out0", ours, "report.json").read_text())["checks"]
            table = pd.read_csv(Path(scratch, "out1", f"{theirs}_summary.csv"))
            least = min(check["measures"].get("min_ess", np.inf) for check in checks)
            assert least >= min(table["ess_bulk"].min(), table["ess_tail"].min())
        for ours, theirs in (("gaussian-basis", "basis"), ("gp-rbf", "gp")):
            stages = rf"\[time\] {theirs} (?:build|summary|plots).*?([\d.]+)s"
            peer = statistics.median(sum(map(float, re.findall(stages, run[1][1]))) for run in runs)
            study = read_study(bundled.path(ours))
            run_study(study).save(f"{scratch}/further")
            for label, work in (
                ("verdict", lambda s: run_study(s)),
                ("saved page", lambda s: run_study(s).save(f"{scratch}/further")),
            ):
                time = statistics.median(seconds(lambda: work(study))[0] for _ in range(3))  # noqa: B023
                yield Row(
                    f"A further study, `{ours}`, to its {label}",
                    "by_hand.py",
                    time,
                    peer,
                    5 if "page" in label else None,
                )


def wide():
    """Correlated columns, which a diagonal mass matrix samples slowly. The peer's short run is scaled to our ESS."""
    import pymc as pm
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 199)) + 3 * rng.normal(size=(400, 1))
    y = x @ rng.normal(size=199) + rng.normal(size=400)
    model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)

    def least_ess(draws):
        return array_stats.ess(np.moveaxis(np.asarray(draws), 2, 0), method="bulk").min()

    ours, report = seconds(lambda: compare.run(model, x, y))
    assert report
    logging.getLogger("pymc").setLevel(logging.ERROR)
    twin = compare.pymc_model(model, x, y)

    def peer(draws):
        time, trace = seconds(lambda: pm.sample(draws, chains=4, model=twin, random_seed=0, progressbar=False))
        return time, trace.posterior["w"]

    peer(10)  # Fills the cache of compiled code.
    (setup, _), (whole, draws) = peer(10), peer(2000)
    theirs = setup + (whole - setup) * least_ess(report.draws["posterior"]["w"]) / least_ess(draws)
    yield Row("`compare.run` with 200 weights", "`pm.sample`, to the same ESS", ours, theirs, 2)


def calibration():
    import pymc as pm
    import simuk

    x = np.linspace(-1, 1, 20)
    model, settings = (
        LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5),
        {"draws": 200, "tune": 200, "chains": 1},
    )
    design = model.basis(x)

    def simulate(rng):
        w = rng.normal(size=2)
        return {"w": w}, rng.normal(design @ w, 0.5)

    def ours(infer, count):
        time, result = seconds(
            lambda: compare.check_calibration(
                simulate, infer, log_likelihood=lambda p, y: -2 * (y - design @ p["w"]) ** 2, replications=count
            )
        )
        assert result.verdict != "disagree"
        return time / count

    logging.getLogger("pymc").setLevel(logging.ERROR)
    with pm.Model() as twin:
        pm.Normal("y", design @ pm.Normal("w", 0, 1, shape=2), 0.5, observed=np.zeros(20))
    peers = [
        simuk.SBC(twin, num_simulations=n, sample_kwargs=settings | {"progressbar": False}, seed=0, progress_bar=False)
        for n in (1, 10)
    ]
    peer = [seconds(sbc.run_simulations)[0] for sbc in peers][-1] / 10
    yield Row(
        "A calibration replication, exact `infer`",
        "simuk",
        ours(lambda y: model.condition(x, y).weights, 1000),
        peer,
        100,
    )

    def nuts(y, rng):
        return compare.sample(model, x, y, seed=int(rng.integers(2**31)), **settings)

    yield Row("A calibration replication, NUTS", "simuk", ours(nuts, 300), peer, 5)


def tables():
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(4)
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1000, 1_000_000):
            x = rng.normal(size=(20, count)).round(5)
            y = rng.normal(size=20) @ x + rng.normal(size=count)
            csv.write_csv(
                pa.table({f"x{j}": column for j, column in enumerate(x)} | {"y": y}), f"{scratch}/{count}.csv"
            )

        def command(name, count, *more):
            return python("-m", "compare", name, f"{scratch}/{count}.csv", "--y", "y", "--model", "linear", *more)[0]

        small, large = (
            min(command("run", count, "--out", f"{scratch}/out") for _ in range(2)) for count in (1000, 1_000_000)
        )
        yield Row("`run --model linear`, 1,000,000 × 20", "itself on 1,000 rows", large, small, 1 / 4)
        pairs = [
            (command("fit", 1000), python("-c", "import pandas, scipy.linalg, scipy.special")[0]) for _ in range(7)
        ]
        yield Row(
            "`fit` on 1,000 × 20",
            "importing pandas and SciPy",
            *map(statistics.median, zip(*pairs, strict=True)),
            1 / 2,
        )
