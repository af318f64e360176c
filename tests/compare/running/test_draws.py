import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import analytic
import compare
from analytic import Gaussian, InputError, StudentT, UnknownNoiseModel, bases
from compare.running.run import run_study
from compare.studies.study import Study
from compare.tables.dataset import Dataset

STANDARD = Gaussian(mean=0.0, sd=1.0)
COV = np.array([[1.0, 0.9], [0.9, 1.0]])
PAIR = Gaussian(mean=[0, 0], cov=COV)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (stats.norm(1, 2), stats.norm(1.5, 2)),
        (stats.t(4), stats.norm(0, 2**0.5)),
        (stats.gamma(0.5), stats.gamma(0.65)),
        (stats.cauchy(), stats.cauchy(0, 1.3)),
        (stats.poisson(2), stats.nbinom(4, 2 / 3)),
        (stats.bernoulli(0.3), stats.bernoulli(0.4)),
        (stats.dirichlet([1, 2, 3]), stats.dirichlet([1.5, 3, 4.5])),
        (stats.multinomial(6, [0.2, 0.3, 0.5]), stats.multinomial(6, [0.25, 0.25, 0.5])),
        (stats.multivariate_normal(cov=COV), stats.multivariate_normal(cov=np.eye(2))),
        (stats.multivariate_t(shape=COV, df=5), stats.multivariate_normal(cov=COV * 5 / 3)),
    ],
)
def test_scipys_own_draws_tell_a_right_claim_from_a_near_one(right, wrong):
    draws = right.rvs(size=(4, 2000), random_state=1)
    assert compare.check_draws(right, draws)
    assert compare.check_draws(wrong, draws).verdict == "disagree"


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.5, 0.9, 0.99]), st.integers(30, 1500), st.booleans())
def test_an_error_past_the_tolerance_never_agrees(seed, rho, length, in_mean):
    shocks = np.random.default_rng(seed).normal(size=(4, length + 500))
    z = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks)[:, 500:]
    assert not compare.check_draws(STANDARD, z + 0.3 if in_mean else z * 1.15)


def test_a_singular_claim_is_tested_within_its_range(rng):
    t = np.array([1.0, 2.0, 3.0])
    claim, draws = Gaussian(mean=t, cov=np.outer(t, t)), t + t * rng.normal(size=(4, 1000, 1))
    assert compare.check_draws(claim, draws)
    assert compare.check_draws(claim, draws + 1e-3 * rng.normal(size=draws.shape)).verdict == "disagree"


def test_marginals_claim_no_independence(rng):
    a, b = np.moveaxis(PAIR.sample(4000, rng).reshape(4, -1, 2), -1, 0)
    claim, draws = {"a": stats.norm(), "b": stats.norm()}, {"a": a, "b": b}
    assert compare.check_draws(claim, draws).cause == "correlations dropped"
    assert compare.check_draws(compare.Marginals(claim), draws)
    assert compare.check_draws(compare.Marginals(w=stats.norm([0, 0])), np.stack([a, b], axis=-1))
    assert compare.check_draws({"a": stats.norm(), "b": lambda a: stats.norm(0.9 * a, 0.19**0.5)}, draws)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda z: 0 * z,
        lambda z: z[:, :5],
        lambda z: z + np.arange(4)[:, None],
        lambda z: np.repeat(z[:, :10], 100, axis=1),
        lambda z: z.round(),
    ],
)
def test_draws_that_cannot_tell_are_inconclusive(spoil, rng):
    assert compare.check_draws(STANDARD, spoil(rng.normal(size=(4, 1000)))).verdict == "inconclusive"


@pytest.mark.parametrize("shape", [(4000, 2), (1000, 4, 2), (2, 4, 1000), (4, 1000), (4000,)])
def test_axes_are_never_guessed(shape, rng):
    with pytest.raises(InputError, match=r"\(chain, draw, \.\.\.\)"):
        compare.check_draws({"w": PAIR}, {"w": rng.normal(size=shape)})


def test_arviz_data_are_read_by_their_labels_and_divergences_count(rng):
    posterior = xr.Dataset({"beta": (("k", "draw", "chain"), PAIR.sample(4000, rng).reshape(4, -1, 2).T)})
    assert compare.check_draws({"w": PAIR}, xr.DataTree.from_dict({"posterior": posterior}), names={"w": "beta"})
    diverging = xr.Dataset({"diverging": (("chain", "draw"), rng.random((4, 1000)) < 0.05)})
    tree = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": diverging})
    assert "diverged" in compare.check_draws({"beta": PAIR}, tree).headline


def test_checking_draws_does_not_import_pymc():
    code = (
        "import sys, compare, scipy.stats as s;"
        "assert compare.check_draws(s.norm(), s.norm.rvs(size=(4, 999), random_state=0));"
        "assert not {'pymc', 'pytensor'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.fixture
def regression(tmp_path, rng):
    """A table, and exact draws under the 1/σ prior made from least squares."""
    x = np.column_stack([np.ones(20), rng.normal(size=20)])
    y = x @ [1, 2] + rng.normal(size=20)
    pd.DataFrame({"x": x[:, 1], "y": y}).to_csv(tmp_path / "data.csv", index=False)
    best, (squares,), *_ = np.linalg.lstsq(x, y)
    sigma = np.sqrt(squares / rng.chisquare(18, (4, 1000)))
    beta = best + sigma[..., None] * rng.multivariate_normal([0, 0], np.linalg.inv(x.T @ x), (4, 1000))
    return tmp_path / "data.csv", beta, sigma


def write_cmdstan(folder, beta, sigma):
    for chain in range(4):
        rows = [f"0,0,{a:.6g},{b:.6g},{s:.6g}" for (a, b), s in zip(beta[chain], sigma[chain], strict=True)]
        head = [
            "# num_samples = 1000 (Default)",
            "# num_warmup = 2",
            "# save_warmup = 1",
            "lp__,divergent__,beta.1,beta.2,sigma",
        ]
        (folder / f"{chain}.csv").write_text(
            "\n".join([*head, "0,1,9,9,9", "0,1,9,9,9", "# Adapted", *rows, "# Elapsed"])
        )
    return [folder / f"{chain}.csv" for chain in range(4)]


def write_table(folder, beta, sigma):
    chain, draw = np.indices(sigma.shape).reshape(2, -1)
    columns = {
        "Chain": chain,
        "Draw": draw,
        "beta[2]": beta[..., 1].ravel(),
        "beta[1]": beta[..., 0].ravel(),
        "sigma": sigma.ravel(),
    }
    pd.DataFrame(columns).sample(frac=1, random_state=0).to_csv(folder / "draws.csv", index=False)
    return [folder / "draws.csv"]


def write_netcdf(folder, beta, sigma):
    posterior = xr.Dataset({"beta": (("chain", "draw", "k"), beta), "sigma": (("chain", "draw"), sigma)})
    xr.DataTree.from_dict({"posterior": posterior}).to_netcdf(folder / "own.nc", engine="h5netcdf")
    return [folder / "own.nc"]


@pytest.mark.parametrize("write", [write_cmdstan, write_table, write_netcdf])
def test_files_of_draws_are_read_whole_or_refused(write, regression, tmp_path):
    _, beta, sigma = regression
    paths = write(tmp_path, beta, sigma)
    claim = {"w": StudentT(df=18, mean=beta.mean(axis=(0, 1)), cov=np.cov(beta.reshape(-1, 2).T))}
    report = compare.check_draws(claim, paths, names={"w": "beta"})
    np.testing.assert_allclose(report.draws.posterior["w"], beta, rtol=1e-5)
    paths[0].write_bytes(paths[0].read_bytes()[:20_000])
    with pytest.raises(InputError, match=paths[0].name):
        compare.check_draws(claim, paths, names={"w": "beta"})


def test_the_command_judges_a_users_draws_and_the_saved_study_reruns(regression, tmp_path, command):
    data, beta, sigma = regression
    arguments = (
        "run",
        data,
        "--y",
        "y",
        "--model",
        "linear",
        "--draws",
        *write_cmdstan(tmp_path, beta, sigma),
        "--out",
        tmp_path / "out",
    )
    assert "--map w=NAME" in command(*arguments).err
    assert command(*arguments, "--map", "w=beta", "--map", "noise_sd=sigma").status == 0
    assert command("report", tmp_path / "out/study.toml", "--out", tmp_path / "again").status == 0


@pytest.mark.parametrize(
    ("name", "flat_on", "verdict"),
    [
        ("earnings-earn_height", "sd", "agree"),
        ("mesquite-logmesquite", "sd", "agree"),
        ("mesquite-logmesquite_logvolume", "sd", "agree"),
        ("mesquite-logmesquite", "log_sd", "disagree"),
        ("mesquite-logmesquite_logvolume", "log_sd", "disagree"),
    ],
)
def test_stans_draws_tell_the_two_flat_priors_apart(name, flat_on, verdict, outside_cases, command, tmp_path):
    base = outside_cases / "posteriordb" / name
    target = pd.read_csv(f"{base}.csv").columns[0]
    options = "--y", target, "--model", "linear", "--flat-on", flat_on, "--map", "w=beta", "--map", "noise_sd=sigma"
    command("run", f"{base}.csv", *options, "--draws", f"{base}.draws.csv", "--out", tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == verdict


def test_integers_reach_a_users_function_as_integers(rng):
    y = np.array([3, 1, 4, 1, 5])
    k = rng.integers(1, 5, (4, 500))
    claim = {"k": stats.randint(1, 5), "rate": lambda k: stats.gamma(1 + y[:k].sum(), scale=1 / (1 + k))}
    assert compare.check_draws(claim, {"k": k, "rate": rng.gamma(1 + np.cumsum(y)[k - 1]) / (1 + k)})


@pytest.mark.parametrize("family", [stats.wishart, stats.invwishart])
def test_draws_of_matrices_are_judged(family):
    draws = family(12, COV).rvs((4, 1500), random_state=0)
    assert compare.check_draws({"L": family(12, COV)}, {"L": draws})
    assert compare.check_draws({"L": family(13, COV)}, {"L": draws}).verdict == "disagree"
    assert compare.check_draws({"L": family(12, np.linalg.inv(COV))}, {"L": draws}).cause == "precision for covariance"


def test_transposed_draws_are_a_shape_error(rng):
    with pytest.raises(InputError, match=r"\(2, 3\).*\(3, 2\)"):
        compare.check_draws({"m": stats.norm(np.zeros((2, 3)))}, {"m": rng.normal(size=(4, 100, 3, 2))})


def test_components_take_their_names_from_coordinates(rng):
    values = rng.normal([0, 0.5], 1, (4, 500, 2))
    draws = xr.Dataset({"b": (("chain", "draw", "term"), values)}, {"term": ["age", "dose"]})
    report = compare.check_draws({"b": stats.norm([0, 0])}, draws)
    assert report.checks[0].culprit.labels == ("b[dose]",)
    assert re.match(r"The draws' mean of b\[dose\] is 0.[45]\d* sd too high", report.diagnosis[0])


@pytest.mark.parametrize(
    ("spoil", "labels", "chain"),
    [
        (lambda z: z * [1, 1, 1.5], ("w[2]",), None),
        (lambda z: z @ [[1, 0, 0.6], [0, 1, 0], [0, 0, 0.8]], ("w[0]", "w[2]"), None),
        (lambda z: z + 2 * np.outer(np.eye(4)[2], np.eye(3)[1])[:, None], ("w[1]",), 2),
        (lambda z: z * (1 - np.outer(np.eye(4)[3], np.eye(3)[0])[:, None]), ("w[0]",), 3),
    ],
)
def test_the_culprit_is_the_quantity_or_the_chain_at_fault(spoil, labels, chain, rng):
    (check,) = compare.check_draws({"w": stats.norm(np.zeros(3))}, {"w": spoil(rng.normal(size=(4, 500, 3)))}).checks
    assert (check.culprit.labels, check.culprit.chain) == (labels, chain)


def test_a_fault_in_a_conditional_alone_comes_with_a_picture(rng):
    a, noise = rng.normal(size=(2, 4, 500))
    claim = {"a": stats.norm(), "b": lambda a: stats.norm(a, 0.01)}
    report = compare.check_draws(claim, {"a": a, "b": a + 0.02 * noise})
    profile = report.checks[0].culprit.profile
    assert np.polyfit(profile.x, profile.series["the draws"], 1)[0] == pytest.approx(2, abs=0.15)
    assert report.diagnosis[0] == "The draws of b given others vary more than claimed."


def test_a_transposed_factor_is_laid_to_the_sampler(rng):
    cov = np.array([[1.0, 0.8], [0.8, 2.0]])
    draws = rng.normal(size=(4, 1000, 2)) @ np.linalg.cholesky(cov)
    report = compare.check_draws({"w": stats.multivariate_normal([0, 0], cov)}, {"w": draws})
    assert report.cause == "factor transposed"
    assert report.diagnosis[0].startswith("The draws' sd of w[0]")


@pytest.mark.parametrize(("straying", "chain"), [([2], 2), ([0, 1, 2, 3], None)])
def test_a_chain_is_named_only_if_it_alone_leaves_the_support(straying, chain, rng):
    draws = rng.random((4, 100))
    draws[straying] += 5
    assert compare.check_draws(stats.uniform(), draws).checks[0].culprit.chain == chain


@pytest.mark.parametrize(("is_shuffled", "verdict"), [(False, "agree"), (True, "disagree")])
def test_the_noise_is_judged_jointly_with_the_weights(is_shuffled, verdict, tmp_path, rng):
    """With few rows the weights spread widely when the noise is large. Shuffling it keeps every marginal."""
    x = np.column_stack([np.ones(12), rng.normal(size=12)])
    y = x @ [1, 2] + rng.normal(size=12)
    best, (squares,), *_ = np.linalg.lstsq(x, y)
    sigma = np.sqrt(squares / rng.chisquare(10, (4, 2000)))
    w = best + sigma[..., None] * rng.multivariate_normal([0, 0], np.linalg.inv(x.T @ x), (4, 2000))
    draws = {"w": w, "noise_sd": rng.permuted(sigma, axis=1) if is_shuffled else sigma, "f": w @ x.T}
    model, data = UnknownNoiseModel.flat(basis=bases.Identity()), Dataset.from_python(x[:, 1], y, None)
    report = run_study(Study(title="Own draws", model=model, data=data, draws=draws))
    assert report.verdict == verdict
    assert [check.name for check in report.checks] == ["Draws", "Dependence"]
    assert any("of w and f was not tested" in limit for limit in report.scope.limits)


def test_a_tolerance_of_the_wrong_kind_is_refused(rng):
    with pytest.raises(InputError, match=r"compare\.Tolerance"):
        compare.check_draws(stats.norm(), {"x": rng.normal(size=(4, 100))}, tolerance=(0.1, 0.1))


@pytest.mark.parametrize(("origin", "verdict"), [(1e11, "disagree"), (1e14, "inconclusive"), (-3e14, "inconclusive")])
def test_a_shift_counts_unless_it_is_in_the_draws_last_digits(origin, verdict, rng):
    draws = origin + rng.normal(0.3, 1, size=(4, 4000, 2))
    assert compare.check_draws(stats.norm([origin, origin]), draws).verdict == verdict


def test_a_hyperparameters_marginal_rejects_draws_off_its_support(curve, rng):
    inner = analytic.LinearModel(basis=analytic.bases.Identity(), prior_sd=1.0, noise_sd=1.0)
    model = analytic.HyperpriorModel(model=inner, priors={"noise_sd": analytic.priors.HalfNormal(scale=1.0)})
    claim = model.condition(*curve).hyperparameters
    assert "no mass" in str(compare.check_draws(claim, {"noise_sd": rng.normal(size=(4, 500))}))


def test_a_class_of_ones_own_is_told_which_method_it_lacks(rng):
    class Exponential:
        ppf = stats.expon.ppf

    with pytest.raises(InputError, match="Exponential, needs a std method"):
        compare.check_draws({"x": Exponential()}, {"x": rng.exponential(size=(4, 500))})
