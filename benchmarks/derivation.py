"""compare.derive: its time on 1,000 components against that of importing PyMC, and how often it is right."""

import statistics
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from speed_conditionals import TIME_AN_IMPORT
from timing import HEADER, Row, python, seconds

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import derivation_cases as cases
import gibbs_samplers

import compare
from compare.studies import bundled
from compare.studies.files import read_study

SEEDS = 50
RIGHT_TO = 1e-6  # In the log density, at draws from the right posterior.


def deriving(build, repeats=3):
    """The median time to derive every conditional of a freshly built model."""
    times = []
    for model in (build() for _ in range(repeats)):
        taken, found = seconds(lambda model=model: compare.derive(model))
        assert all(found.families.values()), found
        times.append(taken)
    return statistics.median(times)


def speed():
    importing = statistics.median(float(python("-c", TIME_AN_IMPORT)[1]) for _ in range(3))
    for name in "eight_schools", "pumps", "mixture", "probit", "local_level", "lasso":
        taken = deriving(getattr(gibbs_samplers, name)(1000).model, 1 if name == "lasso" else 3)
        yield Row(f"`derive`, {name.replace('_', ' ')}, 1,000 components", "importing PyMC", taken, importing, 0.5)


def outcomes(seed):
    """Each model at 20 and 200,000 rows, in units from 1e-8 to 1e8, up to 1e6 sds from zero."""
    for index, build in enumerate([*cases.CONJUGATE, cases.semi_conjugate, *cases.NEARLY_CONJUGATE.values()]):
        for count in 20, 200_000:
            rng = np.random.default_rng([seed, index, count])
            origin = rng.choice([-1, 0, 1]) * 10 ** rng.uniform(0, 6)
            case = build(cases.Rows(rng, count, 10 ** rng.uniform(-8, 8), origin))
            found = compare.derive(case.log_joint, start=case.start, seed=seed)
            if case.posterior is None:
                yield "Not conjugate, " + ("given a posterior" if found.posterior else "given none")
            elif found.posterior is None:
                yield "Conjugate, missed"
            else:
                yield "Conjugate, " + ("right" if cases.gap(found, case, rng) < RIGHT_TO else "wrong")


def co2():
    """The largest bundled study, which the tests leave out."""
    study = read_study(bundled.path("co2"))
    x, y, _ = study.data.train
    taken, found = seconds(lambda: compare.derive(compare.pymc_model(study.model, x, y)))
    error = abs(found.log_evidence - study.model.log_evidence(x, y))
    return f"The twin of co2, {len(y)} entries: the log evidence is off by {error:.0e}, after {taken:.0f} s."


if __name__ == "__main__":
    parts = sys.argv[1:] or ["speed", "rates", "co2"]
    if "speed" in parts:
        print(HEADER, *speed(), sep="\n", flush=True)
    if "rates" in parts:
        tally = Counter(outcome for seed in range(SEEDS) for outcome in outcomes(seed))
        print("\n| Outcome | Models |\n|---|--:|", *(f"| {k} | {n:,} |" for k, n in sorted(tally.items())), sep="\n")
    if "co2" in parts:
        print(f"\n{co2()}")
