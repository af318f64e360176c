"""The examples in the README and the manual run as written and print what is shown, and their links lead somewhere.

A ``text`` block straight after an example is its output, in which "…" stands for anything that is left out. A command's
output may also stop early. Its status must be 0, unless a comment says "Exit status N". A ``toml`` block is study.toml.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

EXAMPLE = re.compile(r"^```(python|sh|toml)\n((?s:.*?))^```\n(?:\n```text\n((?s:.*?))^```)?", re.MULTILINE)
# These numbers change with the machine, the sampler or the generation of PyMC. All others must be as shown.
UNSTEADY = [
    r"(?<= to )\de-1\d",  # What rounding left.
    r"(?<=within |off by )[\d.]+(?= sd|%)",  # Bounds on Monte Carlo error.
    r"[\d,]+(?= draws put)",  # NUTS runs until those are tight enough.
    r"(?<=, at )\d+(?= points)",  # Some of them are PyMC's draws from the prior.
]


def examples(page):
    """Each example's language, its code, and the output that is shown for it, if any."""
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


def is_shown(shown, printed):
    shown, printed = (re.sub("|".join(UNSTEADY), "#", " ".join(text.split())) for text in (shown, printed))
    return doctest.OutputChecker().check_output(shown.replace("…", "..."), printed, doctest.ELLIPSIS)


def run_commands(script, command):
    """What the script's calls of conjugacy print."""
    printed = ""
    for arguments in re.findall(r"^conjugacy (.*)", script, re.MULTILINE):
        result = command(*shlex.split(arguments, comments=True))
        status = re.search(r"# Exit status (\d)", arguments)
        assert result.status == (int(status[1]) if status else 0), result.err
        printed += result.out + result.err
    return printed


@pytest.mark.pages
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys, command):
    shutil.copytree(ROOT / "compare/studies", tmp_path / "compare/studies")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for language, code, shown in examples(page):
        printed = ""
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = run_commands(code, command)
        else:
            Path("study.toml").write_text(code, encoding="utf-8")
        if shown and not (is_shown(shown, printed) or (language == "sh" and is_shown(f"{shown}…", printed))):
            pytest.fail(f"{page.name} shows\n\n{shown}\nbut this is printed:\n\n{printed}", pytrace=False)


@pytest.mark.parametrize(
    "call",
    [
        *(f"compare.check_{what}(" for what in ("posterior", "conditionals", "draws", "step", "calibration")),
        *("compare.derive(", "compare.run(", "conjugacy fit ", "conjugacy run ", "conjugacy report "),
    ],
)
def test_every_check_is_shown_with_its_output(call):
    assert any(call in code and shown for page in PAGES for _, code, shown in examples(page))


@pytest.mark.parametrize(
    ("shown", "is_current"),
    [
        ("AGREE\n  Identity  passed  A constant, to 4e-16, at 90 points. Means within 0.03 sd. The shape is 6.", True),
        ("AGREE\n…\nThe shape is 6.", True),
        ("DISAGREE\n…", False),
        ("AGREE\n…\nThe shape is 9.", False),
        ("AGREE\nThe shape is 6.", False),
        ("AGREE\n  Identity  failed  A constant, …", False),
        ("AGREE\n  Identity  passed  A constant, to 1e-03, …", False),
    ],
)
def test_stale_output_is_noticed(shown, is_current):
    printed = "AGREE\nIdentity passed A constant, to 1e-15, at 92 points. Means\nwithin 0.041 sd. The shape is 6.\n"
    assert is_shown(shown, printed) is is_current


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
