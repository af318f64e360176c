"""Covariance functions. Combine them with ``+`` and ``*``."""

# Star imports, so that a new kernel needs no entry here.
from analytic.kernels.base import *  # noqa: F403
from analytic.kernels.others import *  # noqa: F403
from analytic.kernels.radial import *  # noqa: F403
