from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gibbs_samplers import METROPOLIS_SLIPS, SAMPLERS, SLIPS, metropolis, simulate_normal
from hypothesis import given, settings
from hypothesis import strategies as st

import compare
from analytic import InputError

QUICK = {"max_sweeps": 24_000, "tolerance": compare.Tolerance(0.3, 0.3)}


def simulate(rng):
    """Two means with three rows each. Their posteriors are independent, N(Σy / 4, 1/4)."""
    a, b = rng.normal(size=2)
    return {"a": a, "b": b}, rng.standard_normal((3, 2)) + np.array([a, b])


def exact(parameters, y, rng):
    a, b = y.sum(axis=0) / 4
    return {"a": rng.normal(a, 0.5), "b": rng.normal(b, 0.5)}


def blamed(report):
    assert report.verdict == "disagree"
    return report.checks[0].culprit.labels


# The benchmark runs all nine, and at the default settings.
@pytest.mark.parametrize("name", ["pumps", "mixture", "normal_wishart"])
def test_right_gibbs_steps_pass(name):
    report = compare.check_step(SAMPLERS[name].simulate, SAMPLERS[name].step, **QUICK)
    assert report, report.headline


@pytest.mark.parametrize(("name", "slip"), SLIPS)
def test_the_faulty_gibbs_update_is_named(name, slip):
    block, _, step = SAMPLERS[name].slips[slip]
    report = compare.check_step(SAMPLERS[name].simulate, step)
    assert blamed(report) == (block,)
    assert report.diagnosis[0].startswith(f"The fault is in the update of {block}")


def test_a_right_metropolis_step_agrees():
    assert compare.check_step(simulate_normal, metropolis(), max_sweeps=80_000)


@pytest.mark.parametrize(("slip", "block"), METROPOLIS_SLIPS.items())
def test_the_faulty_metropolis_update_is_named(slip, block):
    assert blamed(compare.check_step(simulate_normal, metropolis(slip))) == (block,)


@settings(max_examples=6)
@given(
    st.sampled_from([0.0, 0.6, 0.9, 0.999]),
    st.sampled_from([1e-4, 1.0, 30.0]),
    st.sampled_from([1e-8, 1.0, 1e8]),
    st.sampled_from([(0.25, 1.0), (0.0, 1.2), (0.0, 0.8)]),
)
def test_an_error_past_the_tolerance_never_agrees(memory, noise, unit, error):
    """An autoregression whose stationary law is known, however slow it is and however much the data say."""
    (bias, stretch), sd = error, (1 + noise**-2) ** -0.5

    def simulate(rng):
        z = rng.normal()
        return {"x": unit * (1000 + z)}, rng.normal(z, noise)

    def step(parameters, y, rng):
        centre = unit * (1000 + y / (1 + noise**2) + bias * sd)
        shock = unit * stretch * sd * (1 - memory**2) ** 0.5 * rng.normal()
        return {"x": centre + memory * (parameters["x"] - centre) + shock}

    assert compare.check_step(simulate, step, max_sweeps=80_000).checks[0].status != "passed"


def test_a_step_need_not_be_reversible():
    def rotate(parameters, y, rng):
        centre = y.sum(axis=0) / 4
        a, b = parameters["a"] - centre[0], parameters["b"] - centre[1]
        return {"a": centre[0] + 0.8 * b + rng.normal(0, 0.3), "b": centre[1] - 0.8 * a + rng.normal(0, 0.3)}

    assert compare.check_step(simulate, rotate, **QUICK)


def test_a_step_that_draws_from_the_prior_disagrees():
    assert blamed(compare.check_step(simulate, lambda p, y, rng: exact(p, y, rng) | {"b": rng.normal()})) == ("b",)


def test_data_that_cannot_be_summarised_need_a_likelihood():
    def opaque(rng):
        parameters, y = simulate(rng)
        return parameters, lambda: y

    def from_the_prior(parameters, data, rng):
        return simulate(rng)[0]

    def log_likelihood(parameters, data):
        return -((data() - [parameters["a"], parameters["b"]]) ** 2)

    assert "Give log_likelihood" in compare.check_step(opaque, from_the_prior, **QUICK).headline
    assert compare.check_step(opaque, from_the_prior, log_likelihood=log_likelihood).verdict == "disagree"


@pytest.mark.parametrize(
    "step",
    [
        lambda p, y, rng: {"a": exact(p, y, rng)["a"]},
        lambda p, y, rng: exact(p, y, rng) | {"b": np.float32(p["b"])},
        lambda p, y, rng: {"a": exact(p, y, rng)["a"], "B": 0.0},
        lambda p, y, rng: p,
    ],
)
def test_a_variable_that_never_moves_is_inconclusive(step):
    report = compare.check_step(simulate, step, **QUICK)
    assert report.verdict == "inconclusive"
    assert "b in" in report.headline


def test_a_step_that_moves_nothing_is_given_up_early():
    report = compare.check_step(simulate, lambda p, y, rng: p, tolerance=None)
    assert report.verdict == "inconclusive"
    assert report.record["step"]["sweeps"] < 50_000


@pytest.mark.parametrize(("sd", "verdict"), [(0.5, "agree"), (0.25, "disagree")])
def test_a_step_may_work_in_place(sd, verdict):
    def vector(rng):
        w = np.r_[rng.normal(size=2), 0.0]  # The last is a structural zero.
        return {"w": w}, w[:2] + rng.standard_normal((3, 2))

    def step(parameters, y, rng):
        parameters["w"][:2] = rng.normal(y.sum(axis=0) / 4, sd)

    assert compare.check_step(vector, step, **QUICK).verdict == verdict


def test_a_step_that_overwrites_its_data_is_held_to_the_original():
    def step(parameters, y, rng):
        y[:] = rng.standard_normal((3, 2)) + np.array([parameters["a"], parameters["b"]])
        return exact(parameters, y, rng)

    assert compare.check_step(simulate, step).verdict == "disagree"


def test_nan_disagrees_and_an_exception_is_reported():
    assert blamed(compare.check_step(simulate, lambda p, y, rng: exact(p, y, rng) | {"b": np.sqrt(p["b"])})) == ("b",)
    report = compare.check_step(simulate, lambda p, y, rng: p["c"])
    assert report.verdict == "inconclusive"
    assert "KeyError: 'c' (test_step.py, line" in report.headline


def test_a_fault_that_makes_a_later_sweep_raise_still_disagrees():
    def step(parameters, y, rng):
        if parameters["b"] > 50:
            raise OverflowError
        return exact(parameters, y, rng) | {"b": parameters["b"] + 30}

    assert blamed(compare.check_step(simulate, step)) == ("b",)


def test_the_result_does_not_depend_on_the_executor():
    sampler = SAMPLERS["pumps"]
    step = sampler.slips["shape gains n"].step
    with ThreadPoolExecutor(2) as pool:
        reports = [compare.check_step(sampler.simulate, step, executor=executor) for executor in (None, pool)]
    assert reports[0].record == reports[1].record
    assert "after one sweep" in reports[0].checks[0].culprit.profile.series


@pytest.mark.parametrize(
    ("simulator", "step", "complaint"),
    [
        (simulate, lambda p, y: p, r"step\(parameters, data, rng\)"),
        (simulate, lambda p, y, rng: (0.0, 1.0), "must return a dict"),
        (simulate, lambda p, y, rng: {"a": np.zeros(2)}, r'"a" the shape \(2,\)'),
        (lambda rng: ({"w": np.zeros(1001)}, None), exact, "the limit is 1,000"),
        (lambda rng: ({"w": np.zeros(rng.integers(1, 9))}, None), lambda p, y, rng: p, "same shapes"),
    ],
)
def test_functions_of_the_wrong_form_are_explained(simulator, step, complaint):
    with pytest.raises(InputError, match=complaint):
        compare.check_step(simulator, step)
