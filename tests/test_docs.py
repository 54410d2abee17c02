"""Every example runs, and every link leads somewhere."""

import itertools
import re
import shlex
from pathlib import Path

import pytest

from cvxgraph.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "reference/README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# Some examples show other solvers failing, which they warn about.
pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning:(sklearn|cvxpy)", "ignore:Solution may be"
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^cvxgraph (?!.*Rscript)(.*)", code, re.M):
            assert run(shlex.split(line)) == 0
    for name, example in names.items():
        if name.startswith("test_"):
            call_as_pytest_would(example)


def call_as_pytest_would(example):
    marks = [mark.args for mark in getattr(example, "pytestmark", []) if mark.name == "parametrize"]
    for values in itertools.product(*(values for _, values in marks)):
        example(**dict(zip((name for name, _ in marks), values, strict=True)))
