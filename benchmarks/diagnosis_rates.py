"""How often a diagnosis gives the wrong parameter with its right value.

Usage: python benchmarks/diagnosis_rates.py [COUNT [SEED]], for COUNT generated slips on conjugate models.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
import warnings
from collections import Counter, defaultdict
from itertools import count, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from generated_models import case
from slip_corrections import judge

RESULTS = "right", "none", "wrong"


def main(slips=300, seed=1):
    warnings.simplefilter("error", RuntimeWarning)
    cases = ((index, case(index, seed)) for index in count(1, 2))
    counts = defaultdict(Counter)
    for index, found in islice(((index, found) for index, found in cases if found.slip), slips):
        report = found.check()
        result = judge(found.slip, report.diagnosis)
        counts[found.description.split(",")[0]][result] += 1
        if result != "right":
            print(f"{index} ({found.description}): {result}.", *report.diagnosis, file=sys.stderr, flush=True)
    print(f"| Model | slips | {' | '.join(RESULTS)} |\n|---|--:|--:|--:|--:|")
    for name, tally in (counts | {"all": sum(counts.values(), Counter())}).items():
        print(f"| {name} | {tally.total()} | {' | '.join(str(tally[result]) for result in RESULTS)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
