"""The examples in the README and the manual run as written, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, command):
    shutil.copytree(ROOT / "compare/studies", tmp_path / "compare/studies")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        elif language == "toml":
            Path("study.toml").write_text(code, encoding="utf-8")
            code = "conjugacy report study.toml"
        for arguments in re.findall(r"^conjugacy (.*)", code, re.MULTILINE):
            result = command(*shlex.split(arguments, comments=True))
            assert result.status == 0, result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
