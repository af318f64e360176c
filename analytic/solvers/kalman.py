"""The compiled loops of the linear-time solver. Importing this module imports Numba.

A Matérn process on a line is the first component of a small Markov state. In Jordan form a step of
t = rate × gap multiplies the state by e⁻ᵗ tᵏ/k! on the k-th superdiagonal. The loops track the covariance
that the data explain, not the one that remains, so they need no process noise and invert nothing: tied
inputs are an ordinary step of length zero.

``rates`` has an entry for each state. ``heads`` is 1.0 where a term's states begin; that is also the vector
that reads the function from the state. They are tuples, so that each state size gets its own unrolled code.
"""

from typing import Any

import numpy as np
from numba import njit

_compiled: Any = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
_inlined: Any = njit(inline="always")


@_inlined  # type: ignore[untyped-decorator]
def _fill_step(step: Any, gap: Any, rates: Any, heads: Any) -> None:
    size = len(heads)
    for i in range(size):
        t = rates[i] * gap
        step[i, i] = np.exp(-t) if heads[i] else step[i - 1, i - 1]
        for j in range(i + 1, size):
            step[i, j] = step[i, j - 1] * t * ((1 - heads[j]) / (j - i))


@_compiled  # type: ignore[untyped-decorator]
def forward(x: Any, y: Any, noise: Any, rates: Any, heads: Any, stationary: Any, keep: bool) -> Any:
    """Filter sorted rows; a row with infinite noise is a place to predict at.

    Returns −2 log evidence less the constant, and if ``keep``, each row's one-step mean and its covariance
    with the state. Complex ``rates`` and ``stationary`` carry a derivative through.
    """
    size, kind = len(heads), stationary.dtype
    step, explained, work = (
        np.zeros((size, size), kind),
        np.zeros((size, size), kind),
        np.zeros((size, size), kind),
    )
    state, gain = np.zeros(size, kind), np.zeros(size, kind)
    means, gains = np.empty(len(x) * keep, kind), np.empty((len(x) * keep, size), kind)
    zero = stationary[0] * 0
    deviance, product = zero, zero + 1
    for row in range(len(x)):
        _fill_step(step, x[row] - x[max(row - 1, 0)], rates, heads)
        mean, variance = zero, zero
        for i in range(size):
            moved = zero
            for k in range(i, size):
                moved += step[i, k] * state[k]
            state[i] = moved
            mean += heads[i] * moved
            for j in range(size):
                total = zero
                for k in range(i, size):
                    total += step[i, k] * explained[k, j]
                work[i, j] = total
        for i in range(size):
            left = stationary[i]
            for j in range(size):
                total = zero
                for k in range(j, size):
                    total += work[i, k] * step[j, k]
                explained[i, j] = total
                left -= total * heads[j]
            gain[i] = left
            variance += heads[i] * left
        if keep:
            means[row] = mean
            for i in range(size):
                gains[row, i] = gain[i]
        if noise[row] < np.inf:
            variance += noise[row] ** 2
            if not variance.real > 0:
                return zero + np.nan, means, gains
            precision, surprise = 1 / variance, y[row] - mean
            deviance += surprise * surprise * precision
            # One logarithm serves many rows.
            product *= variance
            if not 1e-100 < product.real < 1e100:
                deviance, product = deviance + np.log(product), zero + 1
            for i in range(size):
                state[i] += gain[i] * precision * surprise
                for j in range(size):
                    explained[i, j] += gain[i] * gain[j] * precision
    return deviance + np.log(product), means, gains


@_inlined  # type: ignore[untyped-decorator]
def _multiply(left: Any, right: Any, out: Any, size: int) -> None:
    for i in range(size):
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += left[i, k] * right[k, j]
            out[i, j] = total


@_inlined  # type: ignore[untyped-decorator]
def _fill_carry(carry: Any, step: Any, gain: Any, precision: float, heads: Any) -> None:
    """How an error in the state passes this row's update and the step to the next row."""
    size = len(heads)
    for i in range(size):
        moved = 0.0
        for k in range(size):
            moved += step[i, k] * gain[k]
        for j in range(size):
            carry[i, j] = step[i, j] - moved * precision * heads[j]


@_compiled  # type: ignore[untyped-decorator]
def backward(x: Any, surprise: Any, precision: Any, gains: Any, rates: Any, heads: Any) -> Any:
    """The Bryson-Frazier smoother. For each row: K⁻¹y, K⁻¹'s diagonal, the shift from the one-step mean,
    and the vector whose product with the row's gain is the posterior variance."""
    size, count = len(heads), len(x)
    step, carry, work = np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, size))
    information, pull, moved = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    alpha, diagonal, shift, remainder = (
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty((count, size)),
    )
    for row in range(count - 1, -1, -1):
        gain, weight = gains[row], precision[row]
        _fill_step(step, x[min(row + 1, count - 1)] - x[row], rates, heads)
        _fill_carry(carry, step, gain, weight, heads)
        for i in range(size):
            moved[i] = 0.0
            for k in range(size):
                moved[i] += step[i, k] * gain[k] * weight
        alpha[row], diagonal[row] = surprise[row] * weight, weight
        for i in range(size):
            alpha[row] -= moved[i] * pull[i]
            for j in range(size):
                diagonal[row] += moved[i] * information[i, j] * moved[j]
        _multiply(information, carry, work, size)
        _multiply(carry.T, work, information, size)
        for i in range(size):
            moved[i] = heads[i] * alpha[row]
            for k in range(size):
                moved[i] += step[k, i] * pull[k]
                information[i, k] += heads[i] * heads[k] * weight
        shift[row] = 0.0
        for i in range(size):
            pull[i] = moved[i]
            shift[row] += gain[i] * moved[i]
            remainder[row, i] = heads[i]
            for k in range(size):
                remainder[row, i] -= information[i, k] * gain[k]
    return alpha, diagonal, shift, remainder


@_compiled  # type: ignore[untyped-decorator]
def links(x: Any, precision: Any, gains: Any, wanted: Any, rates: Any, heads: Any) -> Any:
    """For each ``wanted`` row, in order, how an error in the state reaches it from the one before."""
    size = len(heads)
    step, carry, work = np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, size))
    result = np.zeros((len(wanted), size, size))
    for index in range(1, len(wanted)):
        link = np.eye(size)
        for row in range(wanted[index - 1], wanted[index]):
            _fill_step(step, x[row + 1] - x[row], rates, heads)
            _fill_carry(carry, step, gains[row], precision[row], heads)
            _multiply(carry, link, work, size)
            link, work = work, link
        for i in range(size):
            for j in range(size):
                result[index, i, j] = link[i, j]
    return result


@_compiled  # type: ignore[untyped-decorator]
def steps(x: Any, rates: Any, heads: Any) -> Any:
    """The state's transition into each row; the first row starts afresh."""
    result = np.zeros((len(x), len(heads), len(heads)))
    for row in range(1, len(x)):
        _fill_step(result[row], x[row] - x[row - 1], rates, heads)
    return result


@_compiled  # type: ignore[untyped-decorator]
def propagate(transitions: Any, shocks: Any) -> Any:
    """Turn each row's shock into the state, in place."""
    for row in range(1, len(shocks)):
        for i in range(shocks.shape[1]):
            for k in range(shocks.shape[1]):
                shocks[row, i] += transitions[row, i, k] * shocks[row - 1, k]
    return shocks
