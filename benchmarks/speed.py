"""Every speed target, as a Markdown table. Usage: python benchmarks/speed.py [gp tuning linear matern ...]"""

import sys

import speed_checks
import speed_exact
from timing import HEADER

PARTS = (
    *(speed_exact.gp, speed_exact.tuning, speed_exact.linear, speed_exact.matern),
    *(speed_checks.report, speed_checks.calibration, speed_checks.tables),
)

if __name__ == "__main__":
    print(HEADER)
    for part in PARTS:
        for row in part() if part.__name__ in sys.argv[1:] or len(sys.argv) == 1 else ():
            print(row, flush=True)
