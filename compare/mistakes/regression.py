"""Slips in deriving a regression."""

import numpy as np

from analytic import Gaussian, UnknownNoiseModel, bases
from compare.diagnosis.causes import Cause
from compare.mistakes.case import Case, mistake
from compare.mistakes.textbook import LINE, NOISE_SD, PRIOR_SD, X, Y, by_nuts

_AT = np.array([-1.0, 1.0, 3.0])


@mistake(Cause.PRIOR_LEFT_OUT)
def prior_left_out(wrong: bool) -> Case:
    """least squares given as the posterior."""
    return LINE.of_weights(LINE.textbook(alpha=0 if wrong else PRIOR_SD**-2))


@mistake(Cause.PRIOR_COUNTED_TWICE)
def prior_counted_twice(wrong: bool) -> Case:
    """the prior's precision added twice."""
    return LINE.of_weights(LINE.textbook(alpha=(1 + wrong) * PRIOR_SD**-2))


@mistake(Cause.DATA_COUNTED_TWICE)
def data_counted_twice(wrong: bool) -> Case:
    """a sequential update that sees the same batch again."""
    posterior = LINE.exact.condition(X, Y)
    return LINE.of_weights((posterior.condition(X, Y) if wrong else posterior).weights)


@mistake(Cause.SD_FOR_VARIANCE)
def noise_sd_for_variance(wrong: bool) -> Case:
    """β = 1/σ where 1/σ² belongs."""
    return LINE.of_weights(LINE.textbook(beta=NOISE_SD ** (-1 if wrong else -2)))


@mistake(Cause.SD_FOR_VARIANCE)
def prior_sd_for_variance(wrong: bool) -> Case:
    """α = 1/s where 1/s² belongs."""
    return LINE.of_weights(LINE.textbook(alpha=PRIOR_SD ** (-1 if wrong else -2)))


@mistake(Cause.PRECISION_FOR_COVARIANCE)
def precision_for_covariance(wrong: bool) -> Case:
    """the posterior's precision never inverted."""
    right = LINE.textbook()
    return LINE.of_weights(Gaussian(mean=right.mean, cov=np.linalg.inv(right.cov)) if wrong else right)


@mistake(Cause.PRECISION_FOR_COVARIANCE)
def variance_for_precision(wrong: bool) -> Case:
    """the prior's variance added to the data's precision."""
    return LINE.of_weights(LINE.textbook(alpha=PRIOR_SD ** (2 if wrong else -2)))


@mistake(Cause.FACTOR_OF_TWO)
def half_lost(wrong: bool) -> Case:
    """the ½ lost in completing the square."""
    right = LINE.textbook()
    return LINE.of_weights(Gaussian(mean=right.mean, cov=right.cov / (1 + wrong)))


@mistake(Cause.CORRELATIONS_DROPPED)
def correlations_dropped(wrong: bool) -> Case:
    """only the diagonal of the covariance kept."""
    right = LINE.textbook()
    return LINE.of_weights(Gaussian(mean=right.mean, sd=right.sd) if wrong else right)


@mistake(Cause.CORRELATIONS_DROPPED)
def inverted_by_entry(wrong: bool) -> Case:
    """variances taken as one over the precision's diagonal."""
    right = LINE.textbook()
    return LINE.of_weights(
        Gaussian(mean=right.mean, sd=np.linalg.inv(right.cov).diagonal() ** -0.5) if wrong else right
    )


@mistake(Cause.NOISE_COUNTED_TWICE)
def noise_counted_twice(wrong: bool) -> Case:
    """noise added to a predictive that already has it."""
    right = LINE.exact.condition(X, Y).predictive(_AT)
    return LINE.of_new(right.plus_noise(NOISE_SD) if wrong else right, _AT)


@mistake(Cause.GAUSSIAN_FOR_STUDENT_T)
def gaussian_for_student_t(wrong: bool) -> Case:
    """an estimated noise treated as known."""
    model = UnknownNoiseModel.flat(basis=bases.Identity())
    right = model.condition(X[:9], Y[:9]).weights
    claim = Gaussian(mean=right.mean, cov=right.scale) if wrong else right
    return Case(claim={"w": claim}, draws=by_nuts(model, X[:9], Y[:9], length=4000))
