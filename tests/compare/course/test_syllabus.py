"""What can be read off the lessons without running them. CI runs them all."""

import ast
import re

import jupytext
import pytest

from analytic import InputError
from compare.course.prose import prose_html
from compare.course.syllabus import lessons

RELEASED = """01-one-pair 02-bias-variance 03-posterior 04-prediction 05-equivalent-kernel 06-gaussian-processes
07-evidence 08-monte-carlo-error 09-find-the-mistake 10-where-conjugacy-ends 11-cost""".split()  # noqa: SIM905

# By the lesson that introduces each.
TERMS = {
    1: ["MCMC", "NUTS", "R-hat", "ESS", "MCSE", "ArviZ", "warm-up", "divergence", "evidence", r"B\(a"],
    2: [r"\\Phi", r"\\phi", r"\\lambda", "[Rr]idge", "design matrix"],
    3: [r"\\alpha", r"\\beta", "precision", r"\\mathcal\{N\}"],
    5: ["kernel"],
    6: ["Matérn", "RBF", "Gaussian process", "lengthscale"],
    7: ["Student-t", "hyperparameter"],
    10: ["[Qq]uadrature"],
    11: ["Kalman", "Cholesky"],
    12: ["Gibbs", "full conditional"],
}

each_lesson = pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)


def calls(lesson, function):
    nodes = ast.walk(ast.parse(lesson.source))
    return [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == function]


def test_released_lessons_keep_their_names_and_numbers():
    assert [lesson.name for lesson in lessons(RELEASED)] == RELEASED
    assert [lesson.number for lesson in lessons()] == list(range(1, len(lessons()) + 1))


def test_a_lesson_is_found_by_any_form_of_its_name():
    (lesson,) = lessons(["2", "02", "bias-variance", "02-bias-variance"])
    assert lesson.title == "Bias and variance"
    assert lesson.aim.startswith("You will learn to fit")
    assert lesson.aim.endswith("without simulating.")
    with pytest.raises(InputError, match="02-bias-variance"):
        lessons(["02-bias-varience"])


@each_lesson
def test_it_has_an_aim_prerequisites_exercises_and_only_public_imports(lesson):
    assert lesson.aim.startswith("You will learn")
    assert "**You should know**" in lesson.source
    assert len(calls(lesson, "exercise")) in (2, 3)
    ours = re.findall(r"^(?:from|import) ((?:analytic|mcmc|compare)\S*)", lesson.source, re.MULTILINE)
    assert set(ours) <= {"analytic", "compare", "compare.teaching"}


@each_lesson
def test_it_writes_out_a_model_samples_it_quietly_and_reads_it_with_arviz(lesson):
    for function in ("pm.Model", "pm.sample", "azs.summary", "hide_speed_warnings"):
        assert calls(lesson, function), function
    for call in calls(lesson, "pm.sample"):
        # Left out, the sampler and the number of chains would depend on PyMC's version and on the machine.
        assert {"nuts_sampler", "chains", "random_seed", "quiet"} <= {keyword.arg for keyword in call.keywords}
    assert not calls(lesson, "compare.pymc_model") + calls(lesson, "compare.sample")


@each_lesson
def test_it_leans_on_no_later_lesson(lesson):
    text = lesson.source.replace("\n# ", " ")
    cited = re.findall(r"[Ll]essons? (\d+)(?: and (\d+))?", text)
    assert all(int(number) < lesson.number for pair in cited for number in pair if number)
    assert "next lesson" not in text


@pytest.mark.parametrize("number", TERMS)
def test_no_term_comes_before_the_lesson_that_introduces_it(number):
    first_uses = {
        term: next(lesson.number for lesson in lessons() if re.search(term, lesson.source)) for term in TERMS[number]
    }
    assert first_uses == dict.fromkeys(TERMS[number], number)


@each_lesson
def test_its_formulas_all_render(lesson):
    cells = jupytext.reads(lesson.source, "py:percent").cells
    html = "".join(prose_html(cell.source) for cell in cells if cell.cell_type == "markdown")
    assert "<math" in html
    assert not re.findall(r".{0,20}[$\\].{0,20}", html)
