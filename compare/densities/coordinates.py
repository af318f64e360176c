"""Several variables as one vector of coordinates, in which points can be moved and mixed."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.claims.laws import Space
from compare.densities.charts import Chart, Positive, UnitInterval
from compare.densities.log_density import LogDensity
from compare.densities.values import joined
from compare.densities.variables import Variable


class Coordinates:
    """The entries of free variables, and a chart for each variable on a surface.

    Parameters
    ----------
    variables
        By name.
    example
        Any point, from which the number of coordinates is read.
    charts
        Charts to use in place of some variables' own.
    """

    def __init__(
        self, variables: Mapping[str, Variable], example: Values, charts: Mapping[str, Chart] | None = None
    ) -> None:
        self._charts = {name: variable.chart for name, variable in variables.items()} | dict(charts or {})
        with np.errstate(all="ignore"):
            sizes = [chart.to_free(example[name][:1]).shape[1] for name, chart in self._charts.items()]
        ends = np.cumsum([0, *sizes])
        self.columns = dict(zip(variables, map(slice, ends, ends[1:]), strict=False))
        """Which coordinates belong to each variable."""
        self.size = int(ends[-1])
        self.is_discrete = np.repeat([variable.is_discrete for variable in variables.values()], sizes)

    @classmethod
    def unbounded(cls, density: LogDensity, point: Values) -> Self:
        """With logs or log odds for variables that the model keeps positive or within 0 and 1 around ``point``."""
        charts: dict[str, Chart] = {}
        for name, variable in density.variables.items():
            value = point[name]
            if variable.space is Space.BOX and not variable.is_discrete and (value > 0).all():
                trials = joined(point | {name: -value}, point | {name: value + 1})
                has_lower_bound, has_upper_bound = ~np.isfinite(density.log_joint(trials))
                if has_lower_bound:
                    charts[name] = UnitInterval() if has_upper_bound and (value < 1).all() else Positive()
        return cls(density.variables, point, charts)

    def of(self, values: Values) -> Array:
        """The coordinates of each point."""
        with np.errstate(all="ignore"):
            return np.hstack([chart.to_free(values[name]) for name, chart in self._charts.items()])

    def values(self, coordinates: Array) -> Values:
        """The points at these coordinates, rounded where a variable is discrete."""
        coordinates = np.where(self.is_discrete, coordinates.round(), coordinates)
        with np.errstate(all="ignore"):
            return {name: chart.from_free(coordinates[:, self.columns[name]]) for name, chart in self._charts.items()}

    def log_jacobian(self, coordinates: Array) -> Array:
        """What turns a log density of the values into one of the coordinates."""
        with np.errstate(all="ignore"):
            parts = [chart.log_jacobian(coordinates[:, self.columns[name]]) for name, chart in self._charts.items()]
        return np.asarray(np.sum(parts, axis=0))
