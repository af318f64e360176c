"""Stands in for parts of ``Fit`` until it has them."""
# mypy: ignore-errors

from types import SimpleNamespace

import numpy as np

from compare.studies.fit import Fit
from compare.studies.goodness import Scores

if not hasattr(Fit, "folds"):
    Fit.folds = property(lambda fit: [SimpleNamespace(model=fit.model, rows=np.arange(len(fit.data.train.y)))])
    Fit.rows_to_predict = None
    Scores.kept = property(lambda scores: np.ones(len(scores.y), bool))
