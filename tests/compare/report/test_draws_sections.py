import numpy as np
import pytest
from scipy import stats

import compare
from compare.document.blocks import Table
from compare.plots.style import style
from compare.report.draws_sections import rank_sections
from compare.report.page import pictures, sections_of
from tests.compare.report.examples import one_of_twenty_shifted


def first_figure(report):
    with style():
        return pictures(sections_of(report))[0].draw()


def numbers(report):
    blocks = [block for section in sections_of(report) for block in section.blocks]
    return next(block for block in blocks if isinstance(block, Table) and "R-hat" in block.columns)


def test_one_shifted_component_of_twenty_leads_every_figure_and_the_table():
    report = one_of_twenty_shifted()
    for picture in pictures(sections_of(report)):
        with style():
            ax = picture.draw().axes[0]
        assert "✗ beta[2]" in (ax.get_xlabel(), ax.get_ylabel(), ax.get_title(), *(
            label.get_text() for label in ax.get_yticklabels()[:1]
        ))  # fmt: skip
    table = numbers(report)
    assert (table.rows[0][0], list(table.marked)) == ("beta[2]", [0])
    assert "4 of the 20 quantities are shown" in " ".join(p.how_to_read for p in pictures(sections_of(report)))


@pytest.mark.parametrize(("chains", "stuck"), [(8, 6), (40, 33)])
def test_a_stuck_chain_is_drawn_and_marked(rng, chains, stuck):
    draws = rng.normal(size=(chains, 200, 3))
    draws[stuck, :, 1] = 0.25
    ax = first_figure(compare.check_draws({"b": stats.norm(np.zeros(3))}, {"b": draws})).axes[0]
    (line,) = (line for line in ax.lines if line.get_label() == f"✗ chain {stuck}")
    assert set(line.get_ydata()) == {0.25}


def test_a_dropped_correlation_is_drawn_as_the_pair(rng):
    draws = rng.normal(size=(4, 500, 6))
    draws[..., 4] = 0.8 * draws[..., 1] + 0.6 * draws[..., 4]
    claimed, drawn = first_figure(compare.check_draws({"b": stats.norm(np.zeros(6))}, {"b": draws})).axes
    assert {claimed.get_xlabel(), claimed.get_ylabel()} == {"✗ b[1]", "✗ b[4]"}
    correlations = [np.corrcoef(*ax.lines[0].get_data())[0, 1] for ax in (claimed, drawn)]
    assert correlations == pytest.approx([0, 0.8], abs=0.08)


def test_a_simulated_value_is_marked_and_has_no_more_digits_than_it_earns(rng):
    a = rng.normal(0, 0.3, (4, 500))
    claim = {"a": stats.norm(0, 0.3), "b": lambda a: stats.norm(a, 0.4)}
    exact, simulated = numbers(compare.check_draws(claim, {"a": a, "b": rng.normal(a, 0.4)})).records()
    assert exact["claimed sd"] == "0.3000"
    assert simulated["claimed sd"] in ("≈0.49", "≈0.50", "≈0.51")


@pytest.mark.parametrize(
    ("claim", "draw"),
    [
        (stats.poisson(3), lambda rng, size: rng.poisson(4, size)),
        (stats.bernoulli(0.02), lambda rng, size: rng.binomial(1, 0.3, size)),
        (stats.cauchy(), lambda rng, size: 3 * rng.standard_cauchy(size)),
        (stats.expon(), lambda rng, size: rng.normal(1, 1, size)),
        (stats.norm(1e9, 1e-3), lambda rng, size: rng.normal(1e9, 2e-3, size)),
    ],
    ids=["counts", "rare", "no moments", "off the support", "far from zero"],
)
def test_any_failing_quantity_is_drawn(rng, claim, draw):
    report = compare.check_draws({"k": claim}, {"k": draw(rng, (1, 2000))})
    sections = sections_of(report)
    with style():
        ax = pictures(sections[:1])[-1].draw().axes[0]
    assert (sections[0].title, ax.get_xlabel()) == ("Where it fails", "✗ k")


def test_the_least_uniform_ranks_are_shown(rng):
    ranks = rng.random((9, 300))
    ranks[7] **= 2
    (picture,) = pictures(rank_sections(list("abcdefghi"), ranks, "c"))
    with style():
        assert [ax.get_title() for ax in picture.draw().axes[:2]] == ["✗ c", "h"]
    assert "6 least uniform of 9" in picture.how_to_read


@pytest.mark.parametrize("claim", [stats.cauchy(), stats.norm(1e9, 1e-3), stats.gamma(4, scale=1e-9)])
def test_right_draws_look_right_at_any_offset_scale_and_tail(rng, claim):
    report = compare.check_draws({"k": claim}, {"k": claim.rvs((4, 4000), random_state=rng)})
    with style():
        x, density = pictures(sections_of(report))[0].draw().axes[0].lines[0].get_data()
    quartiles = claim.ppf([0.25, 0.5, 0.75])
    assert np.interp(quartiles, x, density) == pytest.approx(claim.pdf(quartiles), rel=0.1)
