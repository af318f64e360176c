import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compare.document.blocks import Table
from compare.document.numbers import cell_text, rounded_alike
from compare.document.text import as_text


def read_back(text):
    return Decimal(text.replace(",", ""))


@settings(max_examples=200)
@given(st.floats(1, 9.99), st.integers(-200, 200), st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4))
def test_a_row_keeps_three_digits_of_its_sd_and_ends_at_one_place(mantissa, exponent, multiples):
    sd = mantissa * 10.0**exponent
    values = [sd, *(sd * multiple for multiple in multiples)]
    written = [read_back(text) for text in rounded_alike(values, sd)]
    assert all(abs(float(text) - value) <= 0.00501 * sd for text, value in zip(written, values, strict=True))
    assert len({text.as_tuple().exponent for text in written}) == 1


def test_moments_that_do_not_exist_are_named():
    assert rounded_alike([math.nan, math.inf, 2.5], math.inf) == ["undefined", "infinite", "2.5000"]


@pytest.mark.parametrize(
    ("value", "text"), [(33477, "33,477"), (33477.2, "33,477"), (99999.7, "100,000"), (1234567.8, "1,234,568")]
)
def test_large_numbers_are_written_alike(value, text):
    assert cell_text(value) == text


def test_the_terminal_aligns_numbers_and_drops_control_characters():
    table = Table(["name", "mean"], [["a\x1b", 1.5], ["bcd", 1000.25]])
    assert as_text([table]).splitlines()[1:] == ["  name     mean", "  a         1.5", "  bcd   1,000.2"]
