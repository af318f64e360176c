"""Reading a diagnosis as a user would, to see whether it corrects a generated slip."""

import json
import re

import numpy as np

_SPELLINGS = {"loc": ("loc", "mean"), "scale": ("scale", "sd"), "a": ("a", "shape"), "b": ("b", "shape")}
_VALUE = r"(\[[^a-df-z]*\]|[-+.\de]+|-?inf)"


def corrections(diagnosis):
    """Each variable and parameter that is called wrong, with the values that it is said to need."""
    for sentence in diagnosis:
        variable = re.match(r"\w+", sentence)[0]
        if "is wrong. It is" in sentence:
            yield variable, "family", np.array(np.nan)
        for parameter, _, value in re.findall(rf"(\w+) {_VALUE}, should be {_VALUE}", sentence):
            yield variable, parameter, np.array(json.loads(value.rstrip(".").replace("inf", "Infinity")), dtype=float)


def judge(slip, diagnosis):
    """ "right", "wrong", or "none" if no parameter is corrected. Values are printed to six digits or more."""
    found = list(corrections(diagnosis))
    right = np.ravel(slip.right)
    for variable, parameter, values in found:
        if variable != slip.variable or parameter not in _SPELLINGS.get(slip.parameter, (slip.parameter,)):
            return "wrong"
        expected = right if values.size == right.size else right[np.abs(right - values.item()).argmin()]
        if not np.allclose(values.ravel(), expected, rtol=1e-4, atol=0):
            return "wrong"
    return "right" if found else "none"
