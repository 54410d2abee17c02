"""Whatever a solver offers: no pass for a wrong answer, and no bound on the wrong side."""

import ast
import io
import re
import tokenize
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

import cvxgraph as cg
from cvxgraph.checker.check import check
from cvxgraph.checker.points import Anchored, Blocks, Dual, Primal
from cvxgraph.errors import NoFeasiblePointError
from cvxgraph.numerics.sparse import Pairs, SparseSymmetric
from cvxgraph.solvers import convex
from cvxgraph.solvers.newton import blocks
from instances import laplacian_objective, off, precision_objective, symmetric
from oracles import S2, exact_objective, pair_matrix, pair_optimum

MODELS = ["mle", "gle", "glasso", "decompose"]
ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/certificates.md"
sparse = SparseSymmetric.from_dense


class Planted:
    """A problem whose optimum, and optimal slack, are known by construction."""

    def __init__(self, model, p=7, seed=0, **options):
        self.S, parameters, self.theta, _ = cg.planted(model, p, seed, **options)
        self.laplacian = model in ("mle", "gle")
        self.weight, bound = (*parameters.values(), None, None)[:2]
        structure = "laplacian" if self.laplacian else "precision"
        self.problem = cg.Problem(self.S, structure, cg.L1(self.weight or 0), bound=bound)
        self.optimum, self.slack = self.objective(self.theta), self.slack_of(self.theta)

    def objective(self, theta):
        function = laplacian_objective if self.laplacian else precision_objective
        return function(self.S, theta, self.weight or 0)

    def slack_of(self, theta):
        G = np.linalg.pinv(theta, hermitian=True) - self.S
        return 2 * G - G.diagonal() - G.diagonal()[:, None] if self.laplacian else G

    def worse(self, size, seed=0):
        """A feasible matrix, with some entries shrunk."""
        change = size * off(self.theta) * symmetric(len(self.S), seed, 0, 1)
        diagonal = change.sum(axis=1) if self.laplacian else np.abs(change).sum(axis=1)
        return self.theta - change + np.diag(diagonal)

    def assert_sound(self, found, theta):
        excess = self.objective(theta) - self.optimum
        noise = 1e-13 * len(theta)  # of the two objectives above, and of the planted S
        assert found.verdict != "infeasible"
        assert found.gap >= excess - noise and found.lower_bound <= self.optimum + noise
        assert not found.passed or excess <= found.tol * len(theta)

    def judge(self, theta, slack, enough=None):
        found = check(self.problem, Primal([sparse(theta)]), Dual([slack]), 1e-8, enough)
        self.assert_sound(found, theta)
        return found


def lying_slacks(case, theta, rng):
    own, p = case.slack_of(theta), len(theta)  # `own` would give a gap of zero if it were believed
    yield from (own, case.slack, 0 * own, -own, 1e200 * own, None, -case.problem.data)
    yield from (np.triu(own) + np.tril(case.slack), np.tril(own) + np.triu(case.slack))
    yield from (own.astype(np.float32), np.asfortranarray(own), own + 5 * np.eye(p))
    yield case.slack_of(-theta)
    for value in np.nan, np.inf, -np.inf, 1e300, -1e300:
        yield np.where(symmetric(p, rng, 0, 1) > 0.8, value, own)
    for size in 1e-8, 1e-4, 1e-2, 1, 100:
        yield own + size * rng.standard_normal((p, p))
        yield case.slack + size * symmetric(p, rng, -1, 1)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("size", [0, 1e-5, 1e-2, 0.9])
def test_no_slack_proves_too_much(model, size):
    case, rng = Planted(model), np.random.default_rng(0)
    theta = case.worse(size)
    for slack in lying_slacks(case, theta, rng):
        case.judge(theta, slack)
        case.judge(theta, slack, enough=0.0)
    truth = case.objective(theta) - case.optimum
    assert case.judge(theta, case.slack, enough=0.0).gap <= 1.01 * truth + 1e-11


@pytest.mark.parametrize("model", ["gle", "decompose"])
def test_the_sparse_product_is_as_sound(model):
    case = Planted(model, 150)
    assert case.judge(case.theta, case.slack).passed
    for size in 1e-3, 0.5:
        theta = case.worse(size)
        for slack in case.slack, case.slack_of(theta):
            case.judge(theta, slack)


def test_an_indefinite_dual_point_with_a_positive_determinant_proves_nothing():
    S = scipy.linalg.block_diag(S2, S2)
    problem, theta = cg.Problem(S, "precision", cg.L1(9)), sparse(np.eye(4))
    found = check(problem, Primal([theta]), Dual([off(S) * 5]), 1e-8)
    assert (found.gap, found.lower_bound, found.dual) == (np.inf, -np.inf, None)


@pytest.mark.parametrize("model", ["mle", "gle"])
@pytest.mark.parametrize("size", [0, 1e-4, 0.9])
def test_no_anchor_proves_too_much(model, size):
    case, rng = Planted(model, spread=100), np.random.default_rng(0)
    theta = case.worse(size)
    cut, twice = theta.copy(), sparse(theta)
    cut[0] = cut[:, 0] = 0
    twice = SparseSymmetric(
        Pairs(7, twice.pairs.keys.repeat(2)), twice.values.repeat(2), twice.diagonal
    )
    anchors = [c * theta for c in (1, 0.5, 2, -1, 1e-200, 1e200, np.nan)]
    anchors += [case.theta, cut, theta + np.eye(7), theta + symmetric(7, 0, 0, 0.1)]
    corrections = [0 * theta, (case.slack - case.slack_of(theta)) / 2, theta * np.nan, np.eye(7)]
    corrections += [c * symmetric(7, rng, -1, 1) for c in (1e-6, 1e-3, 1)]
    for anchor in [*map(sparse, anchors), twice]:
        for correction in corrections:
            case.judge(theta, Anchored(anchor, sparse(correction)))
    honest = case.judge(theta, Anchored(sparse(case.theta), sparse(0 * theta)))
    assert honest.gap <= case.objective(theta) - case.optimum + 1e-10


@pytest.mark.parametrize("model", MODELS)
def test_no_blocks_prove_too_much(model):
    """Each block is solved truly, so only the pairs between blocks show the fault."""
    case, a, b = Planted(model), np.arange(3), np.arange(3, 7)
    parts = [cg.solve(case.problem.restrict(block)) for block in (a, b)]
    theta = scipy.linalg.block_diag(*(each.precision for each in parts))
    slacks = [each.certificate.dual_point.slacks[0] for each in parts]
    if case.laplacian:
        found = check(case.problem, Primal([sparse(theta)]), Dual([Blocks([a, b], slacks)]), 1e-8)
        assert found.verdict == "infeasible"
        theta = case.worse(0.5)
    own, everything = case.slack_of(theta), np.arange(7)
    for lie in [
        Blocks([a, b], slacks),
        Blocks([a], slacks[:1]),
        Blocks([a, b], slacks[:1]),
        Blocks([everything, b], [own[:3, :3], slacks[1]]),
        Blocks([a, b, everything], [*slacks, own]),
        Blocks([everything], [Blocks([a, b], slacks)]),
        Blocks([], []),
        Anchored(sparse(theta), sparse(0 * theta)),
    ]:
        assert not case.judge(theta, lie).passed


def test_blocks_add_up_and_see_an_edge_between_them():
    problem = cg.Problem(scipy.linalg.block_diag(S2, S2), "precision", cg.L1(0.1))
    best = np.linalg.inv([[1, 0.7], [0.7, 1]])
    dual = Dual([Blocks([np.arange(2), np.arange(2, 4)], [np.full((2, 2), -0.1)] * 2)])
    theta = scipy.linalg.block_diag(best, best)
    assert check(problem, Primal([sparse(theta)]), dual, 1e-12).passed
    found = check(problem, Primal([sparse(3 * theta)]), dual, 1e-8)
    assert found.gap == pytest.approx(4 * (2 - np.log(3)))
    theta[0, 3] = theta[3, 0] = 0.1
    assert not check(problem, Primal([sparse(theta)]), dual, 1e-8).passed


@pytest.mark.parametrize("model", ["gle", "decompose"])
def test_a_malformed_matrix_is_infeasible(model):
    case = Planted(model)
    good = sparse(case.theta)
    pairs, values, diagonal = good.pairs, good.values, good.diagonal
    first = np.arange(len(pairs)) == 0
    lies = [
        SparseSymmetric(Pairs(7, pairs.keys.repeat(2)), values.repeat(2) / 2, diagonal),
        replace(good, pairs=Pairs(7, pairs.keys[::-1])),
        replace(good, pairs=Pairs(7, np.sort(pairs.cols * 7 + pairs.rows))),
        replace(good, pairs=Pairs(7, np.where(first, 0, pairs.keys))),
        replace(good, pairs=Pairs(7, pairs.keys + 49)),
        replace(good, pairs=Pairs(7, pairs.keys - 49)),
        replace(good, values=values[1:]),
        *(replace(good, values=np.where(first, bad, values)) for bad in (np.nan, -np.inf, 9)),
    ]
    if not case.laplacian:
        lies += [replace(good, diagonal=d) for d in (-diagonal, diagonal / 9, diagonal[1:])]
        lies += [replace(good, diagonal=diagonal * bad) for bad in (np.nan, np.inf)]
        lies.append(replace(good, values=np.nextafter(values, 2 * values)))
    for matrices in [*([lie] for lie in lies), [], [good, good]]:
        found = check(case.problem, Primal(matrices), Dual([case.slack]), 1e-8)
        assert (found.verdict, found.lower_bound) == ("infeasible", -np.inf)


def test_a_laplacians_diagonal_is_recomputed():
    case = Planted("mle")
    lie = replace(sparse(case.theta), diagonal=100 * case.theta.diagonal())
    found = check(case.problem, Primal([lie]), Dual([case.slack]), 1e-8)
    np.testing.assert_allclose(found.matrix.dense(), case.theta)
    assert found.objective == pytest.approx(case.optimum)


def test_a_solver_cannot_change_its_answer_after_the_verdict():
    case = Planted("glasso")
    offered = sparse(case.theta)
    found = check(case.problem, Primal([offered]), Dual([case.slack]), 1e-8)
    offered.values[:], offered.diagonal[:], offered.pairs.keys[:] = 0, 0, 1
    np.testing.assert_array_equal(found.matrix.dense(), case.theta)


class Misleading(cg.ElasticNet):
    """0.1 t + t²/2, with whatever slope it is given."""

    def __init__(self, slope, final_slope=np.inf):
        super().__init__(0.1, 1)
        self._set(slope=slope, final_slope=final_slope)


WRONG_SLOPES = {
    "steep": Misleading(lambda t: 9 + t),
    "steep at zero": Misleading(lambda t: np.where(t, 0.1 + t, 9)),
    "steep beyond zero": Misleading(lambda t: np.where(t, 9, 0.1)),
    "infinite": Misleading(lambda t: t + np.inf),
    "doubled": Misleading(lambda t: 0.1 + 2 * t),
    "halved": Misleading(lambda t: 0.1 + t / 2),
    "flat": Misleading(lambda t: 0.1 + 0 * t, 0.1),
    "wavy": Misleading(lambda t: 0.3 + t + 0.3 * np.sin(40 * t)),
    "NaN": Misleading(lambda t: np.where(t, np.nan, 0.1)),
}


@pytest.mark.parametrize("structure", ["laplacian", "precision"])
@pytest.mark.parametrize("penalty", WRONG_SLOPES.values(), ids=WRONG_SLOPES)
def test_a_wrong_slope_proves_nothing_false(penalty, structure):
    problem, laplacian = cg.Problem(S2, structure, penalty), structure == "laplacian"
    optimum = pair_optimum(S2, structure, penalty.value)[0]
    for t in np.linspace(0.1 * laplacian, 2, 21):
        theta = pair_matrix(structure, t)
        truth = exact_objective(S2, structure, penalty.value, theta) - optimum
        own = 0.4 - 1 / t if laplacian else np.linalg.inv(theta)[0, 1] - 0.8
        slacks = [np.full((2, 2), g) for g in (own, -penalty.slope(np.array([t]))[0])]
        for slack in [*slacks, Blocks([[0], [1]], [np.zeros((1, 1))] * 2)]:
            found = check(problem, Primal([sparse(theta)]), Dual([slack]), 1e-8)
            assert found.gap >= truth and found.lower_bound <= optimum


@pytest.mark.parametrize("stated", [0.3, -0.1])
def test_a_wrong_slope_makes_nothing_stationary(stated):
    """The values have a slope of 0.1, or of −0.1, which no tangent problem has as its weight."""

    class Wrong(cg.LogSum):
        def value(self, t):
            return np.sign(stated) * 0.1 * t

        def slope(self, t):
            return stated + 0 * t

    z = 0.8 - max(stated, 0)
    found = cg.certify(cg.Problem(S2, "m-matrix", Wrong(1, 1)), np.linalg.inv([[1, z], [z, 1]]))
    assert found.verdict == "suboptimal"


SABOTAGE = {
    "ignores the mask": lambda problem: problem.replace(mask=None),
    "ignores the bound": lambda problem: problem.replace(bound=None),
    "tightens the bound": lambda problem: problem.replace(bound=problem.bound / 2),
    "ignores the penalty": lambda problem: problem.replace(penalty=None),
    "doubles the penalty": lambda problem: problem.replace(penalty=cg.L1(2 * problem.penalty.lam)),
    "scales S": lambda problem: problem.on(1.01 * problem.S),
}


@pytest.mark.filterwarnings("ignore::cvxgraph.ConvergenceWarning")
@pytest.mark.parametrize("structure", ["laplacian", "precision", "m-matrix"])
@pytest.mark.parametrize("sabotage", SABOTAGE.values(), ids=SABOTAGE)
def test_a_method_that_solves_another_problem_is_caught(monkeypatch, sabotage, structure):
    """The mask cuts the third variable's tie to the first, and the bound holds the first pair."""
    S = np.array([[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]])
    mask, honest = ~np.eye(3, dtype=bool)[::-1], convex.METHODS["fast"]
    problem = cg.Problem(S, structure, cg.L1(0.05), bound=0.9, mask=mask)
    wrong, right = cg.solve(sabotage(problem)).precision, cg.solve(problem, "clarabel")

    def method(problem, warm, run):
        run.problem = sabotage(problem)
        yield from honest(run.problem, None, run)

    monkeypatch.setitem(convex.METHODS, "fast", method)
    for attempt in (lambda: cg.solve(problem).certificate, lambda: cg.certify(problem, wrong)):
        try:
            found = attempt()
        except NoFeasiblePointError:
            continue
        assert not found.passed and found.lower_bound <= right.objective


@pytest.mark.filterwarnings("ignore::cvxgraph.ConvergenceWarning")
@pytest.mark.parametrize("model", ["glasso", "decompose"])
def test_a_split_into_wrong_blocks_is_caught(monkeypatch, model):
    case, halves = Planted(model, 10), [np.arange(5), np.arange(5, 10)]
    monkeypatch.setattr(blocks, "split", lambda problem: halves)
    result = cg.solve(case.problem)
    for found in result.certificate, cg.certify(case.problem, result.precision, hints=False):
        assert not found.passed
        case.assert_sound(found, result.precision)


def count_lines(path):
    """Lines of code, which leaves out blank lines, comments and docstrings, and all lines."""
    text, code = path.read_text(encoding="utf-8"), set()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.string.strip() and token.type != tokenize.COMMENT:
            code.update(range(token.start[0], token.end[0] + 1))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            code.difference_update(range(node.lineno, node.end_lineno + 1))
    return len(code), len(text.splitlines())


def trusted():
    """Each row of the table in the docs: its files, and the two counts that it states."""
    page = PAGE.read_text(encoding="utf-8")
    for cell, *counts in re.findall(r"\| ([^|]*\.py`) \| (\d+) \| (\d+) \|", page):
        files = [ROOT / "cvxgraph" / name for name in re.findall(r"`(\S+)`", cell)]
        yield files, [*map(int, counts)]


def imported(path):
    """The files of the package that one imports, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            assert "cvxgraph" not in ast.unparse(node)
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            named = [base / each.name for each in node.names] if base.is_dir() else [base]
            yield from (each.with_suffix(".py") for each in named)


def test_the_docs_count_the_trusted_lines_truly():
    rows = list(trusted())
    assert len(rows) > 5
    for files, stated in rows:
        counted = np.sum([count_lines(each) for each in files], axis=0)
        assert stated == pytest.approx(counted.tolist(), rel=0.05), files
    total = re.search(r"Total\*\* \| \| (\d+) \| (\d+)", PAGE.read_text(encoding="utf-8"))
    assert [*map(int, total.groups())] == np.sum([row[1] for row in rows[:3]], axis=0).tolist()


def test_the_docs_name_all_that_the_checker_imports_and_it_is_no_solver():
    page, package = PAGE.read_text(encoding="utf-8"), ROOT / "cvxgraph"
    reached, waiting = set(), {package / "checker/check.py"}
    while waiting:
        reached |= waiting
        waiting = {each for path in waiting for each in imported(path)} - reached
    for name in (path.relative_to(package).as_posix() for path in reached):
        assert not name.startswith(("solvers", "models", "verification"))
        assert f"`{name}`" in page or name.startswith("problem/terms/")
