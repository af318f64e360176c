"""Kernels as people type them."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from analytic import InputError
from analytic.kernels import Kernel
from compare.studies.expressions import parse


def test_a_kernel_expression_follows_precedence():
    node = parse("RBF + periodic(period=2) * (rq + matern12)", Kernel)
    assert [part.name for part in node.parts] == ["rbf", "product"]
    assert [part.name for part in node.parts[1].parts[1].parts] == ["rational_quadratic", "matern12"]
    assert list(node.given_paths("kernel")) == ["kernel.terms.1.factors.0.period"]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"()[]+*=,.-'1 \0", "rbf", "periodic(", "period=", "1e999", "**", "lambda", "é", "true"]))
)
def test_the_kernel_parser_answers_or_refuses(pieces):
    with contextlib.suppress(InputError):
        assert parse("".join(pieces), Kernel).name in ("rbf", "periodic", "sum", "product")
