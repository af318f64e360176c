"""Every speed target, as a Markdown table. Usage: python benchmarks/speed.py [gp matern gp_tuning report ...]"""

import sys

import derivation
import speed_checks
import speed_conditionals
import speed_exact
import speed_tuning
from timing import HEADER

PARTS = (
    *(speed_checks.report, speed_checks.wide, speed_checks.calibration, speed_checks.tables),
    *(speed_exact.gp, speed_exact.matern, *speed_tuning.PARTS),
    *(speed_conditionals.conditionals, derivation.speed),
)

if __name__ == "__main__":
    print(HEADER)
    for part in PARTS:
        for row in part() if part.__name__ in sys.argv[1:] or len(sys.argv) == 1 else ():
            print(row, flush=True)
