"""Verdicts of the identity on generated models and slips. Arguments: the number of cases, the seed, the first case."""

import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from generated_models import case

VERDICTS = "agree", "inconclusive", "disagree", "crash"


def main(count=2000, seed=7, first=0):
    tally = Counter()
    for index in range(first, first + count):
        generated = case(index, seed)
        try:
            report = generated.check(seed=index)
            verdict, reason = str(report.verdict), report.headline
        except Exception:
            verdict, reason = "crash", traceback.format_exc(limit=-3)
        tally[generated.is_right, verdict] += 1
        if verdict != ("agree" if generated.is_right else "disagree"):
            print(f"{index} {verdict}: {generated.description}. {reason}", file=sys.stderr, flush=True)
    print("\n| Generated claims | cases | " + " | ".join(VERDICTS) + " |\n|---|--:|--:|--:|--:|--:|")
    for is_right in (True, False):
        counts = [tally[is_right, verdict] for verdict in VERDICTS]
        print(f"| {'right' if is_right else 'wrong'} | " + " | ".join(f"{n:,}" for n in (sum(counts), *counts)) + " |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
