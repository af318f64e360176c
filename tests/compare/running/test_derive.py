import numpy as np
import pymc as pm
import pytest
from gibbs_samplers import SAMPLERS, pumps
from scipy import special

import compare
from analytic import InputError
from compare.claims.adapters import as_law, parameters


def assert_conditionals_match(found, sampler, rng):
    state = sampler.simulate(rng)[0]
    for name, conditional in sampler.conditionals.items():
        state = state | {"z": sampler.start["z"]} if "z" in state else state  # A probit's latents must fit its data.
        expected = as_law(conditional(**{parent: state[parent] for parent in parameters(conditional)}), name)
        derived = as_law(found.conditionals[name](**{k: v for k, v in state.items() if k != name}), name)
        points = expected.sample(5, rng)
        np.testing.assert_allclose(derived.logpdf(points), expected.logpdf(points), atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", SAMPLERS)
def test_the_conditionals_of_a_gibbs_sampler_are_those_worked_by_hand(name, rng):
    assert_conditionals_match(compare.derive(SAMPLERS[name].model()), SAMPLERS[name], rng)


def test_a_thousand_components(rng):
    sampler = pumps(1000)
    assert_conditionals_match(compare.derive(sampler.model()), sampler, rng)


def test_one_odd_component_among_many_is_seen():
    def log_joint(x):
        return 2 * np.log(x).sum() - x.sum() - np.log1p(x[137] ** 2)

    assert compare.derive(log_joint, start={"x": np.ones(200)}).conditionals == {}


def test_two_hundred_thousand_real_rows(rng):
    y = rng.normal(170, 8, 200_000)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 150, 50), pm.HalfCauchy("sd", 25), observed=y)
    found, precision = compare.derive(model), 1 / 2500 + len(y) / 64
    assert found.families == {"mu": "Normal", "sd": None}
    assert found.conditionals["mu"](sd=8).mean() == pytest.approx((150 / 2500 + y.sum() / 64) / precision, abs=1e-8)
    assert "sd        no known family" in str(found)


def test_labels_that_depend_on_each_other_are_derived_one_at_a_time():
    def log_joint(z):
        return 0.8 * (z[1:] == z[:-1]).sum() + z[0] if np.isin(z, (0, 1)).all() else -np.inf

    start = {"z": np.zeros(5, dtype=int)}
    found = compare.derive(log_joint, start=start)
    assert (found.families, list(found.conditionals)) == ({"z": None}, ["z[i]"])
    assert found.conditionals["z[i]"](i=2, z=[0, 1, 0, 1, 0]).mean() == pytest.approx(special.expit(1.6))
    assert compare.check_conditionals(found.conditionals, log_joint, start=start)


def test_a_family_must_hold_at_every_setting_of_the_others():
    with pm.Model() as model:
        b = pm.Flat("b")
        pm.Potential("prior", pm.math.switch(pm.Bernoulli("is_normal", 0.99), -(b**2) / 2, -abs(b)))
    for seed in range(4):
        assert compare.derive(model, seed=seed).families == {"b": None, "is_normal": "Bernoulli"}


def test_a_conditional_refuses_values_that_do_not_fit():
    conditional = compare.derive(SAMPLERS["pumps"].log_joint, start=SAMPLERS["pumps"].start).conditionals["b"]
    for arguments, message in [
        ({}, "takes rate"),
        ({"rate": 1.0}, "has shape"),
        ({"rate": -np.ones(10)}, "no density"),
    ]:
        with pytest.raises(InputError, match=message):
            conditional(**arguments)
    with pytest.raises(InputError, match="start="):
        compare.derive(lambda x: -np.inf)


def test_it_shows_itself_with_names_as_text():
    with pm.Model() as model:
        pm.Binomial("k", 16, pm.Beta("<p>", 2, 2), observed=5)
    found = compare.derive(model)
    assert "Beta(a=7, b=13)" in str(found)
    assert "&lt;p&gt;" in found._repr_html_()
    assert f"{found.log_evidence:.6f}" in found._repr_html_()


def test_a_function_that_forgets_its_bound_is_told_so():
    assert "-inf off its support" in " ".join(str(compare.derive(lambda rate: -3 * rate)).split())


def test_an_integer_start_for_a_real_variable_is_pointed_out():
    def log_joint(mu):
        return -((mu - 1.3) ** 2) / 2

    assert "write 1.0" in " ".join(str(compare.derive(log_joint, start={"mu": 0})).split())
    assert compare.derive(log_joint, start={"mu": 0.0}).families == {"mu": "Normal"}
