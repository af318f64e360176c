import re
import warnings

import jupytext
import pytest

from compare.course.cells import is_prose, run_cells


def run(*cells):
    imports = "import pandas as pd\nfrom compare.teaching import *"
    script = "\n\n".join(cell if cell.startswith("# %%") else f"# %%\n{cell}" for cell in (imports, *cells))
    return run_cells(jupytext.reads(script, "py:percent"), "test")[1:]


def test_cells_share_names_and_show_their_last_value_once():
    first, second = run("seen = []", "print('before')\nseen.append(1) or seen")
    assert (first.code, first.printed) == ("seen = []", "")
    assert second.printed == "before\n[1]\n"


def test_only_advice_on_speed_is_hidden_and_only_within_the_lesson():
    advice = "\x1b[1mnp.dot() is faster on contiguous arrays"
    with warnings.catch_warnings(record=True, action="always") as caught:
        run("import warnings\nhide_speed_warnings()", f"warnings.warn({advice!r})", "warnings.warn('It diverged.')")
        warnings.warn(advice, stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["It diverged.", advice]


def test_computed_text_shows_without_its_code():
    (cell,) = run('half = 1 / 2\nsay(f"It is *{half}*.")')
    assert (cell.code, cell.html.strip()) == ("", "<p>It is <em>0.5</em>.</p>")


@pytest.mark.parametrize("source", ["", "essay()", "say('a')\nx = 1", "text = say('a')"])
def test_other_code_is_not_taken_for_text(source):
    assert not is_prose(source)


def test_the_code_of_a_figure_is_folded_unless_tagged():
    drawing = "show(panels()[0], 'Empty.')"
    plain, tagged = run(drawing, f'# %% tags=["unfolded"]\n{drawing}')
    assert (plain.is_folded, tagged.is_folded) == (True, False)
    assert "<figcaption>Empty.</figcaption>" in tagged.html


def test_a_formula_keeps_its_punctuation_on_its_line():
    (cell,) = run("say('From $a$ to $b = c$, and $d$ on.')")
    (together,) = re.findall(r'<span class="together">(.*)</span>,</span>', cell.html)
    assert re.sub("<[^>]*>", "", together) == "b=c"


def test_a_data_frame_becomes_a_table_whose_text_stays_text():
    (cell,) = run("pd.DataFrame({'ESS': [33477]}, index=['<b>w'])")
    assert ">33,477</td>" in cell.html
    assert "&lt;b&gt;w</td>" in cell.html
