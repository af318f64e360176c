import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

from analytic import InputError
from compare.teaching import beside, panels, show, slider


def summary_of(mean, sd, mcse):
    columns = {"r_hat": 1.0, "ess_bulk": 33477.2, "mcse_mean": mcse, "sd": sd, "mean": mean}
    return pd.DataFrame(columns, index=["a", "b"])


def test_beside_puts_each_exact_value_in_its_own_row_and_column():
    table = beside(summary_of([1.0, 2.0], [3.0, 4.0], 0.5), mean=[5, 6], sd=7).table
    assert table.records()[1] == {
        "quantity": "b",
        "exact mean": "6.00",
        "sampled mean": "2.00",
        "MCSE": "0.50",
        "exact sd": "7.00",
        "sampled sd": "4.00",
        "ESS": "33,477",
        "R-hat": "1.000",
    }


@given(st.floats(-1e4, 1e4), st.integers(-9, 6), st.floats(1, 9))
def test_rounding_never_hides_a_gap_of_one_mcse(distance, exponent, leading):
    mcse = leading * 10.0**exponent
    mean = distance * mcse
    row = beside(summary_of(mean, 50 * mcse, mcse), mean=mean + mcse).table.records()[0]
    exact, sampled = (float(row[heading].replace(",", "")) for heading in ("exact mean", "sampled mean"))
    assert exact - sampled == pytest.approx(mcse, rel=0.11)


def test_beside_refuses_values_that_do_not_match_the_summary():
    summary = summary_of(0.0, 1.0, 0.1)
    with pytest.raises(InputError, match="2 rows"):
        beside(summary, mean=[1.0])
    with pytest.raises(InputError, match="mcse_mean"):
        beside(summary.drop(columns="mcse_mean"))


def test_a_slider_has_a_name_and_speaks_the_value_of_its_one_visible_frame():
    html = slider("<{}>", [1, 2], lambda value: panels()[0], "Empty.", start=1, name='A "size"')._repr_html_()
    assert 'aria-label="A &#34;size&#34;" aria-valuetext="&lt;2&gt;"' in html
    assert re.findall(r'data-label="([^"]*)"( hidden)?', html) == [("&lt;1&gt;", " hidden"), ("&lt;2&gt;", "")]


@pytest.mark.parametrize(("values", "start", "message"), [([1.1, 1.2], 0, "same text"), ([1, 2], 2, "2 frames")])
def test_a_slider_refuses_to_lose_a_frame(values, start, message):
    with pytest.raises(InputError, match=message):
        slider("{:.0f}", values, lambda value: panels()[0], "Empty.", start=start)


def test_a_pyplot_figure_is_shown_only_once():
    pyplot.switch_backend("agg")
    figure = pyplot.figure()
    shown = show(figure, "Empty.")
    assert not pyplot.fignum_exists(figure.number)
    assert "<img" in shown._repr_html_()
