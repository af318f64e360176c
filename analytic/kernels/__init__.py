"""Covariance functions. Combine them with ``+`` and ``*``."""

from analytic.kernels.base import Constant, Kernel, NextLength, Product, Scaled, Sum, Values, row_blocks
from analytic.kernels.inner_product import FromBasis, Linear
from analytic.kernels.periodic import Periodic
from analytic.kernels.radial import RBF, Matern12, Matern32, Matern52, Radial, RationalQuadratic

__all__ = [
    "RBF",
    "Constant",
    "FromBasis",
    "Kernel",
    "Linear",
    "Matern12",
    "Matern32",
    "Matern52",
    "NextLength",
    "Periodic",
    "Product",
    "Radial",
    "RationalQuadratic",
    "Scaled",
    "Sum",
    "Values",
    "row_blocks",
]
