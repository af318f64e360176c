"""Priors on positive hyperparameters."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analytic.inputs import positive
from analytic.setups import Setup


class Prior(Setup, ABC):
    """A density on (0, ∞) whose parameters are all positive."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            self._settle(field.name, positive)

    @cached_property
    def distribution(self) -> Any:
        """The frozen SciPy distribution."""
        from scipy import stats

        return self._frozen(stats)

    @abstractmethod
    def _frozen(self, stats: Any) -> Any: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Gamma(Prior):
    """Proportional to θ^(shape − 1) exp(−rate θ)."""

    formula = r"p(\theta) \propto \theta^{a - 1} e^{-b\theta}"
    shape: float
    rate: float

    def _frozen(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)


@dataclass(frozen=True, kw_only=True, eq=False)
class InverseGamma(Prior):
    """Proportional to θ^(−shape − 1) exp(−scale/θ)."""

    formula = r"p(\theta) \propto \theta^{-a - 1} e^{-b/\theta}"
    shape: float
    scale: float

    def _frozen(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)


@dataclass(frozen=True, kw_only=True, eq=False)
class HalfNormal(Prior):
    """Proportional to exp(−θ²/2 scale²)."""

    formula = r"p(\theta) \propto e^{-\theta^2/2s^2}"
    scale: float

    def _frozen(self, stats: Any) -> Any:
        return stats.halfnorm(scale=self.scale)


@dataclass(frozen=True, kw_only=True, eq=False)
class HalfCauchy(Prior):
    """Proportional to 1/(1 + θ²/scale²)."""

    formula = r"p(\theta) \propto (1 + \theta^2/s^2)^{-1}"
    scale: float

    def _frozen(self, stats: Any) -> Any:
        return stats.halfcauchy(scale=self.scale)


@dataclass(frozen=True, kw_only=True, eq=False)
class LogNormal(Prior):
    """log θ ~ N(log median, log_sd²)."""

    formula = r"\log\theta \sim \mathcal{N}(\log m,\ s^2)"
    median: float
    log_sd: float

    def _frozen(self, stats: Any) -> Any:
        return stats.lognorm(self.log_sd, scale=self.median)
