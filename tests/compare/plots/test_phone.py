import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compare.plots.phone import fitted_to_phone
from compare.plots.style import legend, new_figure, style, wrapped


@pytest.fixture(autouse=True)
def styled():
    with style():
        yield


def grid():
    figure = new_figure(8, 5)
    axes = figure.subplots(2, 3, sharex=True, sharey=True)
    for i, ax in enumerate(axes.flat):
        ax.plot([0, 1], [i, 0], label=f"the line numbered {i}")
    axes[0, 0].set_ylabel("height")
    return legend(figure, *axes.flat), list(axes.flat)


def state(figure, axes):
    figure.draw_without_rendering()
    panels = [
        (ax.get_subplotspec().get_geometry(), ax.get_ylabel(), bool(ax.get_xticklabels()), bool(ax.get_yticklabels()))
        for ax in axes
    ]
    return list(figure.get_size_inches()), list(figure.legends), panels


@pytest.mark.parametrize("columns", [1, 2])
def test_panels_stack_in_reading_order_with_their_own_labels_and_go_back(columns):
    figure, axes = grid()
    before = state(figure, axes)
    with fitted_to_phone(figure, columns):
        _, (shown,), panels = state(figure, axes)
        corners = [(-round(ax.get_position().y0, 2), ax.get_position().x0) for ax in axes]
        assert corners == sorted(corners)
        assert len({round(x, 2) for _, x in corners}) == columns
        assert all(panel[1:] == ("height", True, True) for panel in panels[:3:columns])
        assert len(shown.get_texts()) == 6
        assert shown.get_window_extent().width < figure.bbox.width
    assert state(figure, axes) == before


@settings(max_examples=100)
@given(st.text("ab_ -\n", max_size=90), st.integers(8, 30))
def test_a_wrapped_label_fits_and_is_cut_only_with_a_mark(label, width):
    lines = wrapped(label, width).split("\n")
    assert len(lines) <= 2
    assert max(map(len, lines)) <= width
    assert "…" in "".join(lines) or "".join("".join(lines).split()) == "".join(label.split())
