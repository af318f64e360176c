import json
import re
from dataclasses import replace

import pytest

from compare.report.index import write_index
from compare.report.page import pictures, report_html, sections_of
from tests.compare.report.examples import failed_identity, words


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return failed_identity().save(tmp_path_factory.mktemp("reports") / "one")


def test_the_page_opens_with_the_verdict_and_what_it_rests_on(saved):
    opening = words(saved.read_text(encoding="utf-8").partition("<h2")[0])
    parts = (
        "disagree",
        "The fit is poor",
        "against your model",
        "Beta(7, 13)",
        "Model",
        "suits the data",
        "too many rows",
    )
    positions = [opening.index(part) for part in (*parts, "Contents")]
    assert positions == sorted(positions)


def test_a_profile_is_the_first_picture_and_marks_its_culprit():
    sections = sections_of(failed_identity())
    ax = pictures(sections)[0].draw().axes[0]
    assert (sections[0].title, ax.get_title()) == ("Where it fails", "✗ p")
    reference, tested = (line.get_ydata() for line in ax.lines)
    assert tested == pytest.approx(2 * reference)


def test_each_method_is_explained_once(saved):
    text = words(saved.read_text(encoding="utf-8"))
    assert (text.count("By Bayes."), text.count("NUTS draws from the model.")) == (1, 1)


def test_only_unchecked_numbers_are_marked_and_where_they_stand(saved):
    assert "RMSE is 3. not checked The log evidence is -2. The checks" in words(saved.read_text(encoding="utf-8"))
    lines = str(failed_identity()).splitlines()
    assert {"The held-out RMSE is 3. (Not checked.)", "The log evidence is -2."} <= set(lines)


def test_the_record_and_the_terminal_give_the_scope(saved):
    record = json.loads(saved.with_name("report.json").read_bytes())
    assert record["scope"]["not_checked"] == {"holdout": "There are too many rows."}
    assert record["checks"][0]["culprit"]["labels"] == ["p"]
    assert record["warnings"] == record["notes"][:1]
    lines = str(failed_identity()).splitlines()
    assert lines[1] == "Your claim against your model."
    assert lines[-2:] == ["Not covered: Whether the model suits the data.", "Not checked: the held-out scores."]


def test_a_poor_fit_is_on_the_index(saved):
    assert "Warning. The fit is poor" in words(write_index(saved.parents[1]).read_text(encoding="utf-8"))


def test_text_stays_text(saved):
    for path in (saved, write_index(saved.parents[1])):
        assert not re.search("<script|<b>it", path.read_text(encoding="utf-8"))


def test_the_rest_of_a_long_model_moves_out_of_the_opening():
    report = failed_identity()
    report = replace(
        report, checks=report.checks[1:], scope=replace(report.scope, model="first = 0\n\n\n" + "step = 1\n" * 40)
    )
    assert "The model" in [section.title for section in sections_of(report)]
    opening, _, rest = report_html(report).partition(">The model</h2>")
    assert (opening.count(">first<"), opening.count(">step<"), rest.count(">step<")) == (1, 0, 40)
