"""The lessons run, match their sources, keep their solutions apart, and explain wrong answers."""

import functools
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import matplotlib.pyplot as plt
import nbformat
import pytest

LESSONS = Path(__file__).parent.parent / "docs/lessons"
build = SimpleNamespace(**runpy.run_path(str(LESSONS / "source/build.py")))
each_lesson = pytest.mark.parametrize("source", build.SOURCES, ids=lambda path: path.stem)
each_edition = pytest.mark.parametrize("name", build.FOLDERS)
CHECK = re.compile(r"^checks\.(\w+)\(.*\)\Z", re.M)  # the last line of an exercise


@functools.cache
def run(source, name):
    """An edition's variables once its cells have run, and its exercises' cells by name."""
    cells = [cell.source for cell in build.edition(source, name).cells if cell.cell_type == "code"]
    variables = {}
    with (
        mock.patch.object(sys, "path", [str(LESSONS), *sys.path]),
        mock.patch.object(plt, "show", lambda: plt.close("all")),
    ):
        for cell in cells:
            exec(cell, variables)
    return variables, {found[1]: cell for cell in cells if (found := CHECK.search(cell))}


def feedback(cell, variables):
    exec(cell, variables := dict(variables))
    return eval(CHECK.search(cell)[0], variables)


def stored(source, name):
    return nbformat.read(build.FOLDERS[name] / f"{source.stem}.ipynb", 4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def printed(notebook):
    return "\n".join(o.get("text") or o.data["text/plain"] for o in outputs(notebook))


@each_lesson
def test_solutions_pass_and_claims_hold(source):
    variables, exercises = run(source, "solutions")
    assert len(exercises) == source.read_text(encoding="utf-8").count("### Exercise") >= 3
    for cell in exercises.values():
        assert (found := feedback(cell, variables)), found


@each_lesson
def test_handout_runs_unattempted(source):
    variables, exercises = run(source, "handout")
    assert exercises.keys() == run(source, "solutions")[1].keys()
    for cell in exercises.values():
        assert not (found := feedback(cell, variables))
        assert found.message.startswith("Not attempted yet")


@each_lesson
@each_edition
def test_notebook_is_up_to_date(source, name):
    def contents(cells):
        return [(cell.cell_type, cell.source) for cell in cells]

    fresh = build.published(build.edition(source, name))
    assert contents(stored(source, name).cells) == contents(fresh), "run source/build.py"


@each_lesson
@each_edition
def test_notebook_is_readable_as_stored(source, name):
    notebook, folder = stored(source, name), build.FOLDERS[name]
    nbformat.validate(notebook)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert sum("image/png" in output.get("data", {}) for output in outputs(notebook)) >= 4
    assert not re.search(r"Warning|✗|seconds|0x[0-9a-f]{6}|/\w+/\w+/", printed(notebook))
    assert (folder / f"{source.stem}.ipynb").stat().st_size < 300_000
    for cell in notebook.cells:
        for target in re.findall(r"\]\(([^)]+\.\w+)\)", cell.source):
            assert (folder / target).exists()


@each_lesson
def test_handout_holds_no_solution(source):
    handouts = [stored(each, "handout") for each in build.SOURCES]
    given = "\n".join(
        [cell.source for handout in handouts for cell in handout.cells]
        + [printed(handout) for handout in handouts]
        + [path.read_text(encoding="utf-8") for path in LESSONS.glob("*.py")]
    )
    blocks = build.SOLUTION.findall(source.read_text(encoding="utf-8"))
    assert len(blocks) >= 3
    for _, block in blocks:
        assert max(map(str.strip, block.splitlines()), key=len) not in given
    assert not re.search(r"solution\.\*\*", given, re.I)
    assert "✓" not in printed(stored(source, "handout"))


# An exercise, a part of its solution, what a student writes instead, and what the check then says.
MISTAKES = [
    ("laplacian", "return np", "np", "`return` missing"),
    ("laplacian", "np.diag(W.sum(axis=1)) - W", "W.sum(axis=1)", "Wrong shape"),
    ("laplacian", "np.diag(W.sum(axis=1)) - W", "'Θ'", "got a str"),
    ("laplacian", "np.diag(W.sum(axis=1)) - W", "W - np.diag(W.sum(1))", "sign is wrong"),
    ("laplacian", "np.diag(W.sum(axis=1)) - W", "-W", "diagonal is missing"),
    ("laplacian", "- W", "+ W", "off the diagonal have the wrong sign"),
    ("laplacian", "W.sum", "(W > 0).sum", "not a count"),
    ("laplacian", "- W", "- V", "NameError: name 'V'"),
    ("laplacian", "- W", "- W**2", "entry [1, 2] is -9 and should be -3"),
    ("in_new_units", "a**2", "a", "quadratic"),
    ("in_new_units", "/ a", "* a", "weaker edges"),
    ("mle_without", ", T[i, j] == 0", "", "still there"),
    ("mle_without", "T.value", "T", "`.value`"),
    ("mle_without", "T[i, j] == 0", "T[0, 1] == 0", "should be"),
    ("resistances", "2 * inverse", "inverse", "to itself must be zero"),
    ("resistances", "np.linalg.pinv(Theta, rcond=1e-10)", "Theta", "Θ in place of Θ⁺"),
    ("resistances", "(Theta, rcond=1e-10)", "(Theta / 2)", "too large by a factor of two"),
    ("tree_weights", "[1 / (", "[(", "reciprocal"),
    ("lower_bound", "+ p - 1", "+ p", "p − 1, not p"),
    ("lower_bound", " + p - 1", "", "too small by 3"),
    ("lower_bound", "np.min", "np.max", "tightest pair"),
    ("lower_bound", "log(t /", "log(1 /", "t = 1"),
    ("lower_bound", "log(t /", "log(-t /", "NaN"),
    ("limit_weight", "2 /", "1 /", "too small by a factor of two"),
    ("f_score", "2 * hits / (2 * hits + mistakes)", "hits / found.sum()", "Missed edges"),
    ("f_score", "2 * hits / (2 * hits + mistakes)", "hits / true.sum()", "False edges"),
    ("f_score", "2 * hits / (2 * hits", "hits / (hits", "count twice"),
    ("f_score", "np.triu_indices(len(truth), 1)", "...", "diagonal was counted"),
    ("f_score", "len(truth), 1", "len(truth)", "diagonal was counted"),
    ("my_alpe", " ** 2", "", "q = 1"),
    ("my_alpe", "np.abs(Theta)", "np.abs(cg.mle(S).precision)", "after one round"),
    ("my_alpe", "range(rounds)", "range(rounds + 1)", "one round too many"),
    ("residual_from", "np.linalg.inv(Theta) - S", "S - np.linalg.inv(Theta)", "sign is wrong"),
    ("residual_from", "slack.clip(-gamma, gamma) - slack", "-slack", "only the excess"),
    ("residual_at_zero", "S - np.diag(S.diagonal())", "S", "diagonal is zero"),
    ("residual_at_zero", "np.abs(off) - gamma", "abs(off) * (abs(off) > gamma)", "too large by γ"),
    ("residual_at_zero", "np.abs(off) - gamma", "off - gamma", "Negative covariances"),
    ("emptying_gamma", "np.abs", "", "negative covariance"),
    ("emptying_gamma", "len(S), 1", "len(S)", "diagonal is not penalised"),
    ("objective", "lam * w.sum()", "2 * lam * w.sum()", "twice, as in the draft"),
    ("objective", "lam * w.sum()", "lam * np.abs(Theta).sum()", "four times"),
    ("objective", "return np.inf", "return np.nan", "disconnected"),
    ("adjoint", " - Y[j, i]", "", "only one"),
    ("adjoint", "triu_indices(len(Y), 1)", "tril_indices(len(Y), -1)", "another order"),
    ("gradient", " + lam", "", "slope is missing"),
    ("gradient", "+ lam", "+ 2 * lam", "counted twice"),
    ("gradient", "(S - ", "(-", "term with S"),
    ("gradient", "(S - ", "(S + ", "log det term has the wrong sign"),
    ("step", "new, eta\n", "new\n", "Return the pair"),
    ("step", "np.maximum(w - eta * slopes, 0)", "w - eta * slopes", "Project"),
    ("step", "if objective", "if True or objective", "not shortened"),
    ("step", " + slopes @ d + d @ d / (2 * eta)", "", "fails the test"),
    ("step", "eta /= 2", "eta /= 10", "Halving from 8"),
    ("step", "new = np", "eta = min(eta / 2, 0.125); new = np", "before you halve"),
    ("scaled_solver", "c = adjoint(S) + lam", "c = 1 + 0 * adjoint(S)", "fails the case"),
    ("scaled_solver", "laplacian(w)", "w", "Wrong shape"),
    ("conjugate", "np.abs(s)", "s", "depends on |s|"),
    ("conjugate", "np.maximum(np.abs(s) - gamma, 0)", "np.abs(s) - gamma", "small slacks"),
    ("conjugate", "(2 * rho)", "rho", "h*(2.93) should be 2.607"),
    ("dual_value", " + len(S)", "", "p is missing"),
    ("dual_value", "~np.eye(len(S), dtype=bool)", "np.triu_indices(len(S), 1)", "counts twice"),
    ("dual_value", "- h_star", "+ h_star", "subtracted"),
    ("my_conjugate", "cp.power(t, 3)", "cp.sqrt(t)", "convex"),
    ("my_conjugate", "cp.power(t, 3)", "cp.exp(t)", "h(0) is 0.1"),
    ("my_conjugate", " + 0.1 * cp.power(t, 3)", "", "np.inf"),
    ("my_conjugate", "2 / 3", "4 / 3", "too large by a factor of two"),
]


def exercise(name):
    (source,) = (s for s in build.SOURCES if f"\nchecks.{name}(" in s.read_text(encoding="utf-8"))
    variables, exercises = run(source, "solutions")
    return exercises[name], variables


@pytest.mark.parametrize(("name", "right", "wrong", "message"), MISTAKES)
def test_mistake_is_named(name, right, wrong, message):
    cell, variables = exercise(name)
    assert right in cell
    found = feedback(cell.replace(right, wrong), variables)
    assert not found and message in found.message, found


@each_lesson
def test_every_check_meets_a_mistake(source):
    assert run(source, "solutions")[1].keys() <= {name for name, *_ in MISTAKES}


@pytest.mark.parametrize(
    ("penalty", "conjugate"),
    [
        ("0.2 * t", "np.where(abs(s) <= 0.2, 0, np.inf)"),
        ("0.15 * t", "np.where(abs(s) <= 0.15, 0, np.inf)"),
        ("0.1 * cp.power(t, 1.25)", "0.2 * abs(s) * (8 * abs(s)) ** 4"),
        ("cp.square(t) / 2", "s**2 / 2"),
        ("cp.huber(t, 0.5)", "np.where(abs(s) <= 1, s**2 / 4, np.inf)"),
        ("cp.exp(t) - 1", "(u := np.maximum(abs(s), 1)) * np.log(u) - u + 1"),
        ("cp.maximum(0.1 * t, 4 * t - 3.9)", "np.maximum(abs(s) - 0.1, 0)"),
    ],
)
def test_other_inventions_pass(penalty, conjugate):
    cell = f"checks.my_conjugate(lambda t: {penalty}, lambda s: {conjugate})"
    assert (found := feedback(cell, exercise("my_conjugate")[1])), found


@pytest.mark.parametrize(
    "cell",
    [
        "# %%\n# BEGIN SOLUTION\nx = 1\n",
        "# %%\n#BEGIN SOLUTION\nx = 1\n# End solution\n",
        '# %% tags=["solutions"]\nx = 1\n',
    ],
)
def test_a_slip_in_the_source_cannot_leak(cell, tmp_path):
    (source := tmp_path / "1-slip.py").write_text(cell)
    with pytest.raises(ValueError, match=r"1-slip\.py"):
        build.edition(source, "handout")


def test_build_runs_a_lesson_and_is_repeatable(tmp_path):
    (source := tmp_path / "1-small.py").write_text(
        '# %% tags=["claim"]\nx = 1\n# %%\nimport matplotlib.pyplot as plt\nplt.plot([x]);\n'
    )
    first, second = (build.build(source, "solutions", tmp_path).read_text("utf-8") for _ in "ab")
    assert first == second and "image/png" in first and "x = 1" not in first
