"""A formula encodes a row the same way, whichever rows come with it."""

import time

import numpy as np
import pytest

from analytic import InputError
from compare.tables.columns import take
from compare.tables.formulas import FormulaDesign


@pytest.fixture
def train(rng):
    numbers = {name: rng.uniform(1, 9, 40) for name in ("x", "z", "a b", "scale", "y")}
    return numbers | {"k": np.arange(40.0) % 3, "g": np.array(list("abcd") * 10, dtype=object)}


def number(rng, depth):
    if not depth:
        return rng.choice(["x", "`x`", "z", "`a b`", "`scale`"])
    forms = ["center({0})", "scale({0})", "sin({0})", "({0} * {0})", "({0} + {1})", "maximum({0}, {1})", "({0} * {1})"]
    return rng.choice(forms).format(number(rng, depth - 1), number(rng, depth - 1))


def factor(rng):
    forms = ["I({})", "I({})", "poly({}, 2)", "bs({}, df=4)", "cr({}, df=3)", "cc({}, df=3)", "C({} > 0.5)"]
    forms += ["g", "C(k)", "C(g, contr.sum)", "C(g, contr.treatment('c'))", "I(g == 'a')"]
    return rng.choice(forms).format(number(rng, rng.integers(4)))


def test_rows_asked_for_apart_get_their_fitted_values(train):
    """Every model predicts from the encoded row alone, so equal rows mean equal predictions."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        formula = "I(center(y) * center(y))"
        formula += f" ~ {factor(rng)} {rng.choice(list('+:*'))} {factor(rng)}"
        design = FormulaDesign(train, formula)
        fitted, targets = design.x(train), design.y(train)
        for size in (1, 7):
            rows = rng.choice(40, size)
            np.testing.assert_allclose(design.x(take(train, rows)), fitted[rows], atol=1e-9, err_msg=formula)
            np.testing.assert_allclose(design.y(take(train, rows)), targets[rows], atol=1e-9, err_msg=formula)


@pytest.mark.parametrize(
    ("term", "name", "by_hand"),
    [
        ("I(center(x) * center(x))", "I(center(x) * center(x))", lambda c, new: (new["x"] - c["x"].mean()) ** 2),
        ("exp(`x` / 9)", "exp(x / 9)", lambda _, new: np.exp(new["x"] / 9)),
        ("I(`a b` * center(`a b`))", "I(`a b` * center(`a b`))", lambda c, n: n["a b"] * (n["a b"] - c["a b"].mean())),
        ("`a b`:x", "a b:x", lambda _, new: new["a b"] * new["x"]),
        ("scale(`scale`)", "scale(`scale`)", lambda c, n: (n["scale"] - c["scale"].mean()) / c["scale"].std(ddof=1)),
    ],
)
def test_a_term_is_its_arithmetic_under_its_own_name(term, name, by_hand, train):
    design, new = FormulaDesign(train, f"y ~ {term}"), {key: column[:3] * 2 for key, column in train.items()}
    assert design.names == [name]
    np.testing.assert_allclose(design.x(new)[:, 0], by_hand(train, new))


@pytest.mark.parametrize("term", ["C(x, 'text')", "C()", "C(g, contr.treatment('q'))", "bs(g, df=4)", "I(g == '`')"])
def test_a_wrong_argument_is_bad_input(term, train):
    with pytest.raises(InputError, match="cannot be used"):
        FormulaDesign(train, f"y ~ {term}")


@pytest.mark.parametrize(
    ("terms", "levels"),
    [("g + C(k)", {"g": "a", "C(k)": "0.0"}), ("g - 1", {}), ("C(g, contr.treatment('c'))", ["c"])],
)
def test_reference_levels(terms, levels, train):
    found = FormulaDesign(train, f"y ~ {terms}").reference_levels
    assert (found if isinstance(levels, dict) else list(found.values())) == levels


@pytest.mark.parametrize(
    "term",
    ["bs(a, df=200):bs(b, df=200)", "C(a // 0.01):C(b // 0.01)", "poly(a, 50):I(cr(b, 50))", "C(a):C(b > 0.5)"],
)
def test_too_many_columns_are_refused_before_they_are_made(term, rng):
    columns = dict(zip("aby", rng.uniform(size=(3, 31_000)), strict=True))
    start = time.process_time()
    with pytest.raises(InputError, match="limit"):
        FormulaDesign(columns, f"y ~ {term}")
    assert time.process_time() - start < 1
