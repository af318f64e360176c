"""What the speed benchmarks share."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass


def seconds(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def side_by_side(*works, budget=6.0):
    """Each work's median time and its result. They take turns, so that drift in the machine hits all alike."""
    results = [work() for work in works]  # Warms caches and loads compiled code.
    times = [[] for _ in works]
    while len(times[0]) < 3 or (sum(map(sum, times)) < budget and len(times[0]) < 200):
        for work, taken in zip(works, times, strict=True):
            time.sleep(0.15 * (not taken or taken[-1] > 0.02))  # Lets the other's BLAS threads go to sleep.
            taken.append(seconds(work)[0])
    return [statistics.median(taken) for taken in times], results


def python(*arguments, env=None):
    """The wall time and output of a fresh process."""
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout)


@dataclass
class Row:
    work: str
    peer: str
    ours: float
    theirs: float
    target: float | None
    """The least ratio of theirs to ours that is wanted."""
    unit: str = "s"

    def __str__(self):
        ratio = self.theirs / self.ours
        verdict = "" if self.target is None else f"{self.target:g}×" + ("" if ratio >= self.target else " **missed**")
        ours, theirs = (f"{value:.3g} {self.unit}" for value in (self.ours, self.theirs))
        return f"| {self.work} | {self.peer} | {ours} | {theirs} | {ratio:.3g}× | {verdict} |"


HEADER = "| Work | Peer | Ours | Peer's | Ratio | Target |\n|---|---|--:|--:|--:|---|"
