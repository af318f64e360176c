"""The compiled loops of the linear-time solver. Importing this module imports Numba.

A Matérn process on a line is the first component of a small Markov state. In Jordan form a step of
t = rate × gap multiplies the state by e⁻ᵗ tᵏ/k! on the k-th superdiagonal. The loops track the covariance
that the data explain, not the one that remains, so they need no process noise and invert nothing: tied
inputs are an ordinary step of length zero.

Every loop takes the sorted inputs ``x``, and ``decays``, which holds e⁻ᵗ for each term and row because NumPy's
exponential is the faster. Two tuples have an entry for each state: its ``rates``, and the ``readout`` h, which reads
the function from the state and is 1.0 where a term's states begin. Being tuples, they give each size of state its
own unrolled code. A row's *gain* is the state's covariance with its target, given the rows before it.
"""

from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from analytic.inputs import EPSILON, Array
from analytic.solvers.solution import SINGULAR_BELOW

PerState: TypeAlias = tuple[float, ...]
Loop = TypeVar("Loop", bound=Callable[..., object])

_PRODUCT_RANGE = 1e100  # Variances are multiplied up to this size, so that one logarithm serves many rows.


def _compiled(loop: Loop) -> Loop:
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return cast(Loop, njit(cache=True, **options)(loop))
    except RuntimeError:  # Numba found no folder to write to, as in a read-only installation.
        return cast(Loop, njit(**options)(loop))


def _inlined(loop: Loop) -> Loop:
    return cast(Loop, njit(inline="always")(loop))


@_inlined
def _scratch(size: int) -> tuple[Array, Array, Array, Array, Array]:
    """Three matrices and two vectors. In one allocation, the compiler can see that they do not overlap."""
    rows = np.zeros((3 * size + 2, size))
    return rows[:size], rows[size : 2 * size], rows[2 * size : 3 * size], rows[3 * size], rows[3 * size + 1]


@_inlined
def _fill_step(step: Array, row: int, x: Array, decays: Array, rates: PerState, readout: PerState) -> None:
    """The state's transition A into ``row`` from the row before. It is upper triangular."""
    size, term, gap = len(readout), -1, x[row] - x[max(row - 1, 0)]
    for i in range(size):
        term += int(readout[i])
        t = rates[i] * gap
        step[i, i] = decays[term, row]
        for j in range(i + 1, size):
            step[i, j] = step[i, j - 1] * (t * ((1 - readout[j]) / (j - i)))


@_inlined
def _step_vector(step: Array, vector: Array, size: int) -> None:
    """v ← Av."""
    for i in range(size):
        vector[i] *= step[i, i]
        for k in range(i + 1, size):
            vector[i] += step[i, k] * vector[k]


@_inlined
def _step_covariance(step: Array, matrix: Array, work: Array, size: int) -> None:
    """M ← AMAᵀ, for a symmetric M."""
    for i in range(size):
        for j in range(i, size):
            total = step[i, i] * matrix[i, j]
            for k in range(i + 1, size):
                total += step[i, k] * matrix[k, j]
            work[i, j] = total
    for i in range(size):
        for j in range(i, size):
            total = work[i, j] * step[j, j]
            for k in range(j + 1, size):
                total += work[i, k] * step[j, k]
            matrix[i, j] = matrix[j, i] = total


@_inlined
def _step_backward(step: Array, vector: Array, matrix: Array, work: Array, size: int) -> None:
    """v ← Aᵀv and M ← AᵀMA, for a symmetric M."""
    for i in range(size - 1, -1, -1):
        vector[i] *= step[i, i]
        for k in range(i):
            vector[i] += step[k, i] * vector[k]
        for j in range(i + 1):
            total = 0.0
            for k in range(i + 1):
                total += step[k, i] * matrix[k, j]
            work[i, j] = total
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(j + 1):
                total += work[i, k] * step[k, j]
            matrix[i, j] = matrix[j, i] = total


@_compiled
def forward(
    x: Array,
    decays: Array,
    y: Array,
    noise: Array,
    rates: PerState,
    readout: PerState,
    stationary_gain: Array,
    means: Array,
    gains: Array,
    moments: Array,
) -> tuple[float, float]:
    """The Kalman filter. ``noise`` has one sd for all rows, or one for each: infinite at an input to predict at.

    Returns yᵀK⁻¹y and log det K, or NaN if K is singular. Unless they are empty, it fills ``means`` and ``gains``
    with each row's prediction from the rows before it, and ``moments`` with the explained covariance of that
    row's state, followed by the state's mean as one more column.
    """
    size = len(readout)
    step, explained, work, state, gain = _scratch(size)
    misfit, log_det, product = 0.0, 0.0, 1.0
    precision, innovation = 0.0, 0.0
    rounding = 0.0
    for i in range(size):
        rounding += SINGULAR_BELOW * readout[i] * stationary_gain[i]
    for row in range(len(x)):
        _fill_step(step, row, x, decays, rates, readout)
        _step_covariance(step, explained, work, size)
        _step_vector(step, state, size)
        _step_vector(step, gain, size)
        # The row before is taken in after the step, so that the step need not wait for that row's division.
        for i in range(size):
            state[i] += gain[i] * innovation * precision
            for j in range(size):
                explained[i, j] += gain[i] * gain[j] * precision
        mean, variance = 0.0, noise[min(row, len(noise) - 1)] ** 2
        for i in range(size):
            unexplained = stationary_gain[i]
            for j in range(size):
                unexplained -= explained[i, j] * readout[j]
            gain[i] = unexplained
            mean += readout[i] * state[i]
            variance += readout[i] * unexplained
        if len(means):
            means[row] = mean
            for i in range(size):
                gains[row, i] = gain[i]
        if len(moments):
            for i in range(size):
                moments[row, i, size] = state[i]
                for j in range(size):
                    moments[row, i, j] = explained[i, j]
        if not variance > rounding:
            return np.nan, np.nan
        precision, innovation = 1 / variance, y[row] - mean
        if variance < np.inf:
            misfit += innovation * innovation * precision
            product *= variance
            if not 1 / _PRODUCT_RANGE < product < _PRODUCT_RANGE:
                log_det, product = log_det + np.log(product), 1.0
    return misfit, log_det + np.log(product)


@_inlined
def _take_in_row(
    score: Array, information: Array, work: Array, gain: Array, innovation: float, precision: float, readout: PerState
) -> tuple[float, float]:
    """Add a row to the ``score`` r and ``information`` N that the later rows hold about its state.

    Returns the row's entries of α = K⁻¹y and of K⁻¹'s diagonal, and leaves Nk in ``work[0]``, with k the gain
    times the precision. N ← (I − hkᵀ)N(I − khᵀ) is applied one side at a time: expanded, it would lose its
    digits where the noise is small.
    """
    size = len(readout)
    alpha, diagonal = innovation * precision, precision
    for i in range(size):
        total = 0.0
        for j in range(size):
            total += information[i, j] * gain[j]
        work[0, i] = total * precision
        alpha -= gain[i] * precision * score[i]
        diagonal += gain[i] * precision * work[0, i]
    for j in range(size):
        score[j] += readout[j] * alpha
        total = 0.0
        for i in range(size):
            information[i, j] -= work[0, i] * readout[j]
            total += gain[i] * information[i, j]
        for i in range(size):
            information[i, j] += readout[i] * (readout[j] - total) * precision
    return alpha, diagonal


@_compiled
def backward(
    x: Array, decays: Array, innovations: Array, precisions: Array, gains: Array, rates: PerState, readout: PerState
) -> tuple[Array, Array, Array]:
    """The Bryson-Frazier smoother.

    Returns, for each row: K⁻¹y, K⁻¹'s diagonal, and what it and the later rows add to its predicted mean.
    """
    size, count = len(readout), len(x)
    step, information, work, score, _ = _scratch(size)
    alpha, diagonal, shift = np.empty(count), np.empty(count), np.zeros(count)
    for row in range(count - 1, -1, -1):
        gain = gains[row]
        _fill_step(step, min(row + 1, count - 1), x, decays, rates, readout)
        _step_backward(step, score, information, work, size)
        alpha[row], diagonal[row] = _take_in_row(
            score, information, work, gain, innovations[row], precisions[row], readout
        )
        for i in range(size):
            shift[row] += gain[i] * score[i]
    return alpha, diagonal, shift


@_compiled
def gradient(
    x: Array,
    decays: Array,
    innovations: Array,
    precisions: Array,
    gains: Array,
    moments: Array,
    rates: PerState,
    readout: PerState,
) -> tuple[Array, Array, Array]:
    """The log evidence's derivatives: the smoother is the filter's adjoint, so one backward pass gives them all.

    Returns those in each state's entry of the stationary gain, in the log of its rate, and in each row's noise
    variance. With m and E a row's ``moments``, and F the drift, for which dA/dt = FA, a row adds
    t(rᵀFm − tr((rrᵀ − N)FE)) to the second.
    """
    size, count = len(readout), len(x)
    step, information, work, score, _ = _scratch(size)
    of_gain, of_rates, of_noise = np.zeros(size), np.zeros(size), np.empty(count)
    for row in range(count - 1, -1, -1):
        _fill_step(step, min(row + 1, count - 1), x, decays, rates, readout)
        _step_backward(step, score, information, work, size)
        alpha, diagonal = _take_in_row(score, information, work, gains[row], innovations[row], precisions[row], readout)
        of_noise[row] = (alpha * alpha - diagonal) / 2
        gap = x[row] - x[max(row - 1, 0)]
        for i in range(size):
            later_score = score[i] - readout[i] * alpha
            of_gain[i] += readout[i] * of_noise[row] + later_score * alpha + work[0, i]
            # F has −1 on its diagonal, and 1 above it within each term.
            below = min(i + 1, size - 1)
            coupling = 1 - readout[below] if below > i else 0.0
            total = score[i] * (coupling * moments[row, below, size] - moments[row, i, size])
            for j in range(size):
                drifted = coupling * moments[row, below, j] - moments[row, i, j]
                total -= (score[i] * score[j] - information[i, j]) * drifted
            of_rates[i] += rates[i] * gap * total
    return of_gain, of_rates, of_noise


@_inlined
def _multiply(left: Array, right: Array, product: Array, size: int) -> None:
    for i in range(size):
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += left[i, k] * right[k, j]
            product[i, j] = total


@_inlined
def _regress(predicted: Array, cross: Array, filtered: Array, stationary: Array, size: int) -> None:
    """Regress a state on the next one by Gaussian elimination, in place.

    ``predicted`` is the next state's covariance, and ``cross`` its covariance with this state, which becomes the
    transposed coefficients. ``filtered`` is this state's covariance, and becomes that of the residual.
    """
    for k in range(size):
        # A direction with no variance left beyond rounding tells nothing.
        inverse = 1 / predicted[k, k] if predicted[k, k] > EPSILON * stationary[k, k] else 0.0
        for i in range(size):
            for j in range(size):
                filtered[i, j] -= cross[k, i] * cross[k, j] * inverse
        for i in range(k + 1, size):
            ratio = predicted[k, i] * inverse
            for j in range(size):
                predicted[i, j] -= ratio * predicted[k, j]
                cross[i, j] -= ratio * cross[k, j]
        predicted[k, k] = inverse
    for k in range(size - 1, -1, -1):
        for j in range(size):
            for i in range(k + 1, size):
                cross[k, j] -= predicted[k, i] * cross[i, j]
            cross[k, j] *= predicted[k, k]


@_compiled
def covariances(
    x: Array,
    decays: Array,
    precisions: Array,
    gains: Array,
    moments: Array,
    stationary: Array,
    wanted: NDArray[np.intp],
    rates: PerState,
    readout: PerState,
    links: Array,
) -> Array:
    """The Rauch-Tung-Striebel smoother. The Bryson-Frazier form of a variance loses twice as many digits.

    Returns, for each ``wanted`` row in increasing order, its state's posterior covariance with its function value.
    Unless ``links`` is empty, it fills it with the transposed regression of each wanted state on the next.
    """
    size = len(readout)
    scratch = np.zeros((6, size, size))
    step, predicted, cross, filtered = scratch[0], scratch[1], scratch[2], scratch[3]
    smoothed, work = scratch[4], scratch[5]
    result, index = np.zeros((len(wanted), size)), len(wanted) - 1
    for row in range(len(x) - 1, -1, -1):
        if index < 0:
            break
        following = min(row + 1, len(x) - 1)
        for i in range(size):
            for j in range(size):
                learned = gains[row, i] * gains[row, j] * precisions[row]
                filtered[i, j] = stationary[i, j] - (moments[row, i, j] + learned)
                predicted[i, j] = stationary[i, j] - moments[following, i, j]
        if following > row:
            _fill_step(step, following, x, decays, rates, readout)
            _multiply(step, filtered, cross, size)
            _regress(predicted, cross, filtered, stationary, size)
        _multiply(smoothed, cross, work, size)
        for i in range(size):
            for j in range(size):
                smoothed[i, j] = filtered[i, j]
                for k in range(size):
                    smoothed[i, j] += cross[k, i] * work[k, j]
        if len(links):
            _multiply(links[index], cross, work, size)
            for i in range(size):
                for j in range(size):
                    links[index, i, j] = work[i, j]
        if row == wanted[index]:
            for i in range(size):
                for j in range(size):
                    result[index, i] += smoothed[i, j] * readout[j]
            index -= 1
    return result


@_compiled
def steps(x: Array, decays: Array, rates: PerState, readout: PerState) -> Array:
    """The state's transition into each row; the first row starts afresh."""
    result = np.zeros((len(x), len(readout), len(readout)))
    for row in range(1, len(x)):
        _fill_step(result[row], row, x, decays, rates, readout)
    return result


@_compiled
def propagate(transitions: Array, shocks: Array) -> Array:
    """Turn each row's shock into its state, in place."""
    for row in range(1, len(shocks)):
        for i in range(shocks.shape[1]):
            for k in range(shocks.shape[1]):
                shocks[row, i] += transitions[row, i, k] * shocks[row - 1, k]
    return shocks
