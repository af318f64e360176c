"""From options to a model and its results."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats


@pytest.fixture
def table(rng):
    x, z, group = rng.uniform(1, 5, 40), rng.normal(size=40), rng.choice(list("abc"), 40)
    return pd.DataFrame(
        {"x": x, "z": z, "group": group, "y": 9 + np.sin(2 * x) + z + (group == "b") + rng.normal(0, 0.2, 40)}
    )


@pytest.fixture
def save(tmp_path):
    def saved(frame, name="t.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


@pytest.fixture
def predict(command):
    def predictions(*arguments):
        result = command("fit", *arguments)
        assert result.status == 0, result.err
        return pd.read_csv(io.StringIO(result.out))

    return predictions


def test_the_default_linear_model_gives_least_squares_and_its_intervals(table, save, fit, predict):
    design = np.column_stack([np.ones(40), table.x, table.z, table.group == "b", table.group == "c"])
    best, (squares,), *_ = np.linalg.lstsq(design, table.y)
    cov, t = squares / 35 * np.linalg.inv(design.T @ design), stats.t(35).ppf(0.975)
    record = fit(save(table), "--y", "y")
    *weights, noise = record["estimates"]
    np.testing.assert_allclose([w["upper"] for w in weights], best + t * np.sqrt(cov.diagonal()))
    assert noise["lower"] == pytest.approx(np.sqrt(squares / stats.chi2(35).ppf(0.975)))
    assert noise["mean"] == pytest.approx(stats.chi2(35).expect(lambda q: np.sqrt(squares / q)))
    assert record["log_evidence"] is None
    new = predict(save(table), "--y", "y", "--predict", save(table.drop(columns="y"), "new.csv"))
    spread = np.sqrt((design @ cov * design).sum(axis=1) + squares / 35)
    np.testing.assert_allclose(new["new_lower"], design @ best - t * spread)


def test_a_formula_transforms_both_sides(table, save, fit):
    record = fit(save(table), "--formula", "log(Y) ~ I(x**2) + np.sin(x):z + C(group) - 1")
    design = np.column_stack([table.x**2, pd.get_dummies(table.group), np.sin(table.x) * table.z]).astype(float)
    np.testing.assert_allclose(
        [w["mean"] for w in record["estimates"][:-1]], np.linalg.lstsq(design, np.log(table.y))[0]
    )


@pytest.mark.parametrize(
    "options",
    [
        ("--x", "x"),
        ("--x", "x", "z", "--model", "gp", "--kernel", "rbf + linear"),
        ("--x", "x", "--basis", "polynomial(degree=4)"),
        ("--x", "x", "--basis", "gaussian(count=7)"),
        ("--prior-sd", "auto"),
        ("--formula", "y ~ bs(x, df=5) + scale(z) + C(group)"),
    ],
)
@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e6)])
def test_units_change_no_prediction(options, scale, shift, table, save, predict):
    moved = table.assign(x=table.x * scale + shift, y=table.y * scale + shift)
    before, after = (
        predict(save(t), "--y", "y", *options, "--predict", save(t[:5], "new.csv")) for t in (table, moved)
    )
    np.testing.assert_allclose((after["new_upper"] - shift) / scale, before["new_upper"], atol=2e-3)


def test_nothing_is_learned_from_held_out_rows(table, save, fit):
    spoiled = table.assign(y=table.y + 50 * (table.index >= 30), x=table.x * (1 + (table.index >= 30)))
    alone, held = (
        fit(save(table[:30]), "--y", "y", "--x", "x"),
        fit(save(spoiled), "--y", "y", "--x", "x", "--holdout", "25%"),
    )
    assert alone["model"] == held["model"]
    assert held["holdout"]["coverage"] == 0
    assert "too narrow" in " ".join(held["notes"])


def test_the_latest_dates_are_held_out_whatever_the_order(save, fit):
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=20, freq="MS"), "y": np.arange(20) ** 2})
    forwards, backwards = (fit(save(f), "--y", "y", "--model", "linear", "--holdout", 5) for f in (frame, frame[::-1]))
    assert forwards["holdout"] == backwards["holdout"]


def test_a_poor_fit_is_said_in_words_and_a_good_one_is_not(table, save, fit):
    wavy = save(table.assign(y=table.y - table.z - (table.group == "b")))
    assert "follow a pattern" in " ".join(fit(wavy, "--y", "y", "--x", "x", "--model", "linear")["notes"])
    assert "poor" not in " ".join(fit(wavy, "--y", "y", "--x", "x")["notes"])


def test_a_column_of_noise_weights_the_rows(table, save, fit):
    record = fit(save(table), "--y", "y", "--x", "z", "--model", "linear", "--noise-sd", "x")
    np.testing.assert_allclose(
        [w["mean"] for w in record["estimates"]], np.polyfit(table.z, table.y, 1, w=1 / table.x)[::-1]
    )


def test_predictions_keep_every_row_and_keep_text_as_text(table, save, predict):
    new = pd.DataFrame({"=id": ["=1+1", "@x"], "x": [2.0, None]})
    found = predict(save(table), "--y", "y", "--x", "x", "--predict", save(new, "new.csv"))
    assert found["'=id"].tolist() == ["'=1+1", "'@x"]
    assert found["mean"].isna().tolist() == [False, True]


@pytest.mark.parametrize("options", [("--y", "y"), ("--formula", "y ~ C(group)")])
def test_an_unseen_category_does_not_become_the_baseline(options, table, save, command):
    result = command("fit", save(table), *options, "--predict", save(table.assign(group="d"), "new.csv"))
    assert 'category "d"' in result.err


@pytest.mark.parametrize(
    "term",
    [
        "__import__('pathlib').Path('ran').touch()",
        "{open('ran', 'w')}",
        "np.save('ran', x)",
        "I(x.tofile('ran'))",
        "I([open('ran', 'w') for _ in x])",
        "C(x, contrasts=open('ran', 'w'))",
        "I(9**9**9)",
        "I('a' * 99999999999)",
        "bs(x, df=10**9)",
        "(x + z + group)**99",
    ],
)
def test_a_formula_cannot_run_code(term, table, save, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command("fit", save(table), "--formula", f"y ~ {term}")
    assert result.status == 2
    assert not list(tmp_path.glob("ran*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--kernel", "rfb"), 'Did you mean "rbf"'),
        (("--kernel", "rbf(length=1)"), 'Did you mean "lengthscale"'),
        (("--kernel", "rbf(lengthscale=-1)"), "must be positive"),
        (("--kernel", "rbf", "--model", "linear"), "does not apply"),
        (("--noise-sd", "-1"), "must be positive"),
        (("--noise-sd", "sigma"), 'no column "sigma"'),
        (("--holdout", "40"), "leaves no rows"),
        (("--hyperprior", "width=half_normal(scale=1)"), '"width" names nothing'),
    ],
)
def test_a_bad_option_is_named(options, message, table, save, command):
    result = command("fit", save(table), "--y", "y", "--x", "x", *options)
    assert result.status == 2
    assert message in result.err


def test_a_dense_gp_that_cannot_fit_is_refused_with_the_way_out(save, command, rng):
    path = save(pd.DataFrame(rng.normal(size=(40_000, 2)), columns=["x", "y"]))
    assert "--approximation" in command("fit", path, "--y", "y", "--kernel", "rbf").err


def test_fit_imports_neither_pymc_nor_matplotlib(table, save):
    code = (
        f"import sys; from compare.cli import main; assert main(['fit', {str(save(table))!r}, '--y', 'y']) == 0;"
        "assert not {'pymc', 'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
