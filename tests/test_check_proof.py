"""The stand-alone proof checker, against 50-digit arithmetic, tampering and bad files."""

import ast
import hashlib
import importlib.util
import io
import itertools
import re
import subprocess
import sys
import tracemalloc
import zipfile
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import cvxgraph as cg

SCRIPT = Path(__file__).parent.parent / "reference" / "check_proof.py"
SPEC = importlib.util.spec_from_file_location("check_proof", SCRIPT)
checker = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(checker)

STRUCTURES = ("laplacian", "precision", "m-matrix")
EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]  # a triangle and a pair, joined by (2, 3)
exact = np.vectorize(mpf, otypes=[object])


@pytest.fixture(autouse=True)
def fifty_digits():
    with mpmath.workdps(50):
        yield


class Outcome(NamedTuple):
    status: int
    text: str
    lower: mpf | None
    upper: mpf | None


@pytest.fixture
def run(tmp_path, capsys):
    """Check some arrays, or a file's bytes."""

    def run(content, *options):
        path = tmp_path / "fit.npz"
        path.write_bytes(content if isinstance(content, bytes) else packed(content))
        status = checker.main([str(path), *options])
        text, errors = capsys.readouterr()
        assert text.isascii() and not errors
        assert text.splitlines()[-1].startswith(("proved", "not proved: ", "bad file: ")[status])
        assert status < 2 or text.count("\n") == 1
        ends = re.search(r"optimum  in \[(.*), (.*)\]", text.replace("Infinity", "inf"))
        return Outcome(status, text, *(map(mpf, ends.groups()) if ends else (None, None)))

    return run


def proof(structure, S, precision, dual, lam=0.0, bound=np.inf, **more):
    head = {"format": "cvxgraph proof", "version": 1, "structure": structure, "penalty": "L1"}
    matrices = {"S": S, "precision": precision, "dual": dual}
    matrices = {
        name: (np.array(A, float) + np.array(A, float).T) / 2 for name, A in matrices.items()
    }
    return head | matrices | {"parameters": [float(lam)], "bound": float(bound)} | more


def packed(arrays, save=np.savez):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


def changed(A, i, j, value):
    A = A.copy()
    A[i, j] = A[j, i] = value
    return A


def rebalanced(T):
    off = T - np.diag(T.diagonal())
    return off - np.diag(off.sum(1))


# The truth, in 50 digits. It shares no formula with the checker: it has no dual and no ground.


def invert(A):
    """The inverse and log det of a definite matrix, by elimination, which ignores units."""
    n, logdet = len(A), 0
    M = np.hstack([A, exact(np.eye(n))])
    for k in range(n):
        if M[k, k] <= 0:
            return None, -mpmath.inf
        logdet += mpmath.log(M[k, k])
        row = M[k] / M[k, k]
        M = M - np.outer(M[:, k], row)
        M[k] = row
    return M[:, n:], logdet


class Program:
    """A file's program, in the coordinates x[i, j] = T[i, j]."""

    def __init__(self, arrays):
        self.structure, self.S, p = arrays["structure"], exact(arrays["S"]), len(arrays["S"])
        self.laplacian = self.structure == "laplacian"
        weights = arrays.get("weights", np.ones((p, p)))
        allowed = arrays.get("mask", True) & np.isfinite(weights)
        self.basis, self.slope, self.box = {}, {}, {}
        for k in itertools.combinations(range(p), 2):
            B = changed(np.zeros((p, p)), *k, 1)
            self.basis[k] = rebalanced(B) if self.laplacian else B
            lam = mpf(arrays["parameters"][0]) * (1 if self.laplacian else 2)
            self.slope[k] = lam * weights[k] if allowed[k] else 0
            most = arrays["bound"] if allowed[k] else 0
            self.box[k] = (-most, most if self.structure == "precision" else 0)
        for i in range(0 if self.laplacian else p):
            self.basis[i, i] = changed(np.zeros((p, p)), i, i, 1)
            self.slope[i, i], self.box[i, i] = 0, (-np.inf, np.inf)
        self.start = {k: mpf(arrays["precision"][k]) for k in self.basis}

    def evaluate(self, x):
        T = sum(self.basis[k].astype(object) * x[k] for k in x)
        lift = T.trace() if self.laplacian else 0  # the eigenvalue given to the constant vector
        W, logdet = invert(T + lift / len(T))
        logdet -= mpmath.log(lift) if lift else 0
        return (self.S * T).sum() + sum(self.slope[k] * abs(x[k]) for k in x) - logdet, W

    def objective(self):
        feasible = all(low <= self.start[k] <= high for k, (low, high) in self.box.items())
        return self.evaluate(self.start)[0] if feasible else mpmath.inf

    def optimum(self):
        """Newton's method on the answer's free entries. The others' conditions are then tested."""
        x = dict(self.start)
        free = [k for k in x if x[k] and x[k] not in self.box[k]]
        for _ in range(20):
            value, W = self.evaluate(x)
            slack = self.S - W
            pull = {k: (slack[B != 0] * B[B != 0]).sum() for k, B in self.basis.items()}
            gradient = np.array([pull[k] + self.slope[k] * mpmath.sign(x[k]) for k in free])
            cells = [
                [(*ij, B[ij]) for ij in zip(*B.nonzero(), strict=True)]
                for B in map(self.basis.get, free)
            ]
            hessian = [
                [sum(W[j, k] * W[m, i] * (a * b) for i, j, a in A for k, m, b in B) for A in cells]
                for B in cells
            ]
            step = invert(np.array(hessian))[0] @ gradient
            if step @ gradient < 1e-32:
                break
            x |= {k: x[k] - change for k, change in zip(free, step, strict=True)}
        else:
            raise AssertionError("Newton's method did not converge")
        for k, (low, high) in self.box.items():
            if k in free:
                assert low < x[k] < high and x[k] * self.start[k] > 0
            else:
                assert x[k] == high or pull[k] + self.slope[k] * (1 if x[k] >= 0 else -1) > 0
                assert x[k] == low or pull[k] + self.slope[k] * (1 if x[k] > 0 else -1) < 0
        return value


def instance(structure, condition=10.0, units=1.0, constrained=True, seed=0):
    """A proof on five variables, built from the optimality conditions.

    If constrained, it has an active bound, a masked pair, an infinite weight and a huge one.
    """
    rng, p = np.random.default_rng(seed), 5

    def symmetric(low, high):
        upper = np.triu(rng.uniform(low, high, (p, p)), 1)
        return upper + upper.T

    edges = sum(changed(np.zeros((p, p)), *k, 1) for k in EDGES) > 0
    signs = np.sign(symmetric(-1, 1)) if structure == "precision" else np.eye(p) - 1
    T = edges * signs * symmetric(1, 2)
    if structure == "laplacian":
        T = rebalanced(changed(T, 2, 3, T[2, 3] / condition) * units)
        W = invert(rebalanced(exact(T)) + mpf(units))[0]
        W = W - (W.diagonal() + W.diagonal()[:, None]) / 2
        size = -W.astype(float)
    else:
        T += np.eye(p) * (1 / condition - np.linalg.eigvalsh(T)[0])
        T *= np.outer(*[np.broadcast_to(np.sqrt(units), p)] * 2)
        W = invert(exact(T))[0]
        size = np.outer(*[np.sqrt(W.diagonal().astype(float))] * 2)
    lam, weights, more = 0.3, size * symmetric(0.2, 1), {}
    slack = lam * weights * signs * np.where(edges, 1, symmetric(0.1, 0.8))
    if constrained:
        bound = abs(T[edges]).max()
        held = changed(changed(edges & (abs(T) == bound), 0, 3, True), 1, 4, True)
        slack = np.where(held, signs * size * 0.7, slack)
        weights = changed(changed(weights, 1, 4, np.inf), 0, 4, weights[0, 4] * 1e9)
        more = {"bound": bound, "mask": changed(np.ones((p, p), bool), 0, 3, False)}
    S = W - slack / (2 if structure == "laplacian" else 1)
    return proof(structure, S, T, W, lam, weights=weights, **more)


# The interval is true.


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize(
    ("condition", "units"),
    [(10, 1), (10, 1e-290), (10, 1e290), (1e3, 3e-7), (1e6, 1), (1e9, 1e100), (1e12, 1)],
)
def test_interval_contains_the_optimum(run, structure, constrained, condition, units):
    arrays = instance(structure, condition, units, constrained)
    outcome, program = run(arrays), Program(arrays)
    assert outcome.lower <= program.optimum() <= outcome.upper
    assert program.objective() <= outcome.upper
    # Only conditioning may widen it, and the verdict follows from the width.
    assert outcome.upper - outcome.lower < 1e-11 + 1e-12 * condition
    assert outcome.status == (outcome.upper - outcome.lower > 5e-6)


@pytest.mark.parametrize("structure", STRUCTURES[1:])
def test_each_variable_may_have_its_own_units(run, structure):
    arrays = instance(structure, units=np.array([1e-200, 1e150, 1, 1e-30, 1e200]))
    outcome = run(arrays, "--tol", "1e-11")
    assert outcome.status == 0
    assert outcome.lower <= Program(arrays).optimum() <= outcome.upper


@pytest.mark.parametrize("structure", STRUCTURES)
def test_conditioning_ends_in_not_proved(run, structure):
    outcome = run(instance(structure, 3e14))
    assert outcome.status == 1 and "ill conditioned" in outcome.text


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("constrained", [False, True])
def test_no_dual_point_lifts_the_bound_above_the_optimum(run, structure, constrained):
    arrays, rng = instance(structure, constrained=constrained), np.random.default_rng(1)
    optimum, Z = Program(arrays).optimum(), arrays["dual"]
    duals = [Z * factor for factor in (1 + 1e-12, 1 + 1e-6, 1.01, 2, 1e300, -1, 0)]
    for i, j in itertools.combinations_with_replacement(range(5), 2):
        duals += [changed(Z, i, j, Z[i, j] + step) for step in (-1e-3, 1e-3)]
    for size in np.logspace(-14, 1, 16):
        noise = size * rng.normal(size=(5, 5))
        duals.append(Z + (noise + noise.T))
    duals.append(np.sign(Z) * np.finfo(float).max)
    for dual in duals:
        assert run(arrays | {"dual": dual}).lower <= optimum


@pytest.mark.parametrize("seed", range(20))
def test_logdet_is_a_lower_bound_up_to_singularity(seed):
    rng = np.random.default_rng(seed)
    Q = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    for least in (1, 1e-6, 1e-12, 1e-15, 1e-17, 0, -1e-16):
        A = Q * [least, 1, 1, 2, 2, 3] @ Q.T
        A = (A + A.T) * 10.0 ** rng.choice([-310, -100, 0, 300])
        assert checker.logdet_down(A) <= invert(exact(A))[1]


def test_logdet_covers_the_stated_error():
    A, error = np.array([[4, 1.9e5], [1.9e5, 1e10]]), np.array([[1e-3, 1e2], [1e2, 1e6]])
    worst = invert(exact(A) + error * [[-1, 1], [1, -1]])[1]
    assert worst - 0.1 < checker.logdet_down(A, error) <= worst


def test_sums_and_logarithms_are_enclosed():
    rng = np.random.default_rng(0)
    for terms in rng.normal(size=(50, 9)) * 10.0 ** rng.integers(-20, 20, (50, 9)):
        assert checker.sum_up(terms, -terms.max()) >= sum(map(Fraction, [*terms, -terms.max()]))
        for x, y in zip(abs(terms), checker.log(abs(terms)), strict=True):
            assert checker.down(y) < mpmath.log(x) < checker.up(y)
    with np.errstate(over="ignore"):
        assert checker.sum_up([1e308, 1e308]) == checker.sum_up([np.nan, 1]) == np.inf


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("seed", range(8))
def test_a_penalty_that_cancels_the_data_is_charged_for_rounding(run, structure, seed):
    """S and lam * weights agree to nine digits, so their roundings outweigh all others."""
    lam, weight = np.random.default_rng(seed).uniform(3e4, 6e4, 2)
    if structure == "laplacian":
        S = (1 - np.eye(2)) * (lam * weight - 1) / 2
        T, Z = [[1, -1], [-1, 1]], (np.eye(2) - 1) / 2
    else:
        S = changed(np.eye(2), 0, 1, lam * weight + 0.5)
        T, Z = np.array([[4, -2], [-2, 4]]) / 3, [[1, 0.5], [0.5, 1]]
    arrays = proof(structure, S, T, Z, lam, weights=np.full((2, 2), weight))
    program = Program(arrays)
    for dual in (arrays["dual"], S if structure == "laplacian" else np.eye(2), 2 * arrays["dual"]):
        outcome = run(arrays | {"dual": dual})
        assert outcome.lower <= program.optimum() <= program.objective() <= outcome.upper


def test_printing_rounds_outward(run, monkeypatch):
    arrays = instance("precision")
    for x in np.random.default_rng(0).normal(size=20):
        monkeypatch.setattr(checker, "precision_interval", lambda *_, x=x: (x, x))
        outcome = run(arrays)
        assert outcome.lower < x < outcome.upper


# It proves right answers.


@pytest.mark.parametrize("model", ["mle", "gle", "glasso", "decompose", "m-matrix"])
def test_our_answers_are_proved(run, model):
    if model == "m-matrix":
        S, structure, options = cg.planted("glasso", 30).S, model, {}
        result = cg.solve(cg.Problem(S, model))
    else:
        case = cg.planted(model, 30, weighted=model != "mle", spread=1e3)
        S, structure = case.S, "laplacian" if model in ("mle", "gle") else "precision"
        options = {} if model == "mle" else {"weights": case.weights}
        result = getattr(cg, model)(S, **case.parameters, **options)
        options |= dict(zip(("lam", "bound"), case.parameters.values(), strict=False))
    outcome = run(proof(structure, S, result.precision, result.certificate.dual, **options))
    assert outcome.status == 0
    assert abs(outcome.upper - result.objective) < 1e-6


def test_only_a_laplacians_resistances_and_costs_matter(run):
    arrays, centre = instance("laplacian"), np.eye(5) - 1 / 5
    S, Z = (centre @ arrays[name] @ centre for name in ("S", "dual"))
    outcome = run(arrays | {"S": (S + S.T) / 2 + 3, "dual": (Z + Z.T) / 2}, "--tol", "1e-10")
    assert outcome.status == 0 and abs(outcome.upper - run(arrays).upper) < 1e-10


def test_a_weakly_tied_node_is_not_the_ground(run):
    for order in itertools.permutations(range(3)):
        w = changed(changed(np.zeros((3, 3)), 0, 1, 1), 1, 2, 2.0**-40)
        R = np.array([[0, 1, 1 + 2.0**40], [1, 0, 2.0**40], [1 + 2.0**40, 2.0**40, 0]])
        T, S = (A[np.ix_(order, order)] for A in (rebalanced(-w), -R / 2))
        assert run(proof("laplacian", S, T, S)).status == 0


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_huge_bound_is_not_charged_for_rounding(run, structure):
    arrays = instance(structure, constrained=False)
    assert run(arrays | {"bound": 1e200, "dual": arrays["dual"] * (1 + 1e-13)}).status == 0


@pytest.mark.parametrize("structure", STRUCTURES[1:])
@pytest.mark.parametrize(
    "held", [{"bound": 0}, {"mask": np.eye(2) > 0}, {"weights": np.full((2, 2), np.inf)}]
)
def test_pairs_held_at_zero(run, structure, held):
    arrays = proof(structure, [[2, 9], [9, 4]], np.diag([0.5, 0.25]), np.diag([2, 4]), **held)
    outcome = run(arrays)
    assert outcome.status == 0 and outcome.lower < 2 + mpmath.log(8) < outcome.upper


@pytest.mark.parametrize(("structure", "T", "optimum"), [("laplacian", 0, 0), ("precision", 1, 1)])
def test_one_variable(run, structure, T, optimum):
    outcome = run(proof(structure, [[1]], [[T]], [[1]]))
    assert outcome.status == 0 and outcome.lower <= optimum <= outcome.upper


def test_it_prints_the_program(run):
    arrays = instance("m-matrix")
    text = run(arrays).text
    digest = hashlib.sha256(arrays["S"].astype("<f8").tobytes()).hexdigest()
    parts = ["m-matrix, p = 5", "0.3 * sum over i != j", "to inf", "9 of 10 pairs", digest]
    assert all(part in text for part in [*parts, f"<= {arrays['bound']}"])


def test_storage_and_ignored_parts_change_nothing(run):
    arrays = instance("precision")
    other = arrays | {"tol": 0.0, "labels": list("αβγδε"), "method": "x", "anchor": 1}
    other |= {"correction": [np.nan], "S": np.asfortranarray(arrays["S"].astype(">f8"))}
    other |= {
        "weights": changed(arrays["weights"], 1, 1, -7),
        "mask": arrays["mask"] & ~np.eye(5, dtype=bool),
    }
    assert run(packed(other, np.savez_compressed)) == run(arrays)


# It proves no wrong answer.


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_changed_answer(run, structure):
    arrays, statuses = instance(structure), set()
    optimum, T = Program(arrays).optimum(), arrays["precision"]
    pairs = itertools.combinations_with_replacement(range(5), 2)
    for (i, j), step in itertools.product(pairs, (-0.03, -1e-9, 1e-9, 0.03)):
        other = changed(T, i, j, T[i, j] + step)
        other = arrays | {"precision": rebalanced(other) if structure == "laplacian" else other}
        outcome, objective = run(other), Program(other).objective()
        assert outcome.lower <= optimum <= objective <= outcome.upper
        assert outcome.status == (objective - optimum > 5e-6)
        statuses.add(outcome.status)
    assert statuses == {0, 1}


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_changed_program(run, structure):
    arrays = instance(structure)
    S, weights, bound = arrays["S"], arrays["weights"], arrays["bound"]
    assert run(arrays).status == 0
    for change in [
        {"S": S * 1.05},
        {"S": S * 0.95},
        {"S": changed(S, 1, 1, S[1, 1] + 0.1)},
        {"S": changed(S, 3, 4, S[3, 4] + 0.1)},
        {"S": np.zeros((5, 5))},
        {"S": np.sign(S) * 1e308},
        {"parameters": [0.25]},
        {"parameters": [1e308]},
        {"weights": changed(weights, 1, 4, 0)},
        {"weights": changed(weights, 0, 1, np.inf)},
        {"mask": np.ones((5, 5), bool)},
        {"mask": changed(arrays["mask"], 0, 1, False)},
        {"bound": bound * 1.1},
        {"bound": np.nextafter(bound, 0)},
        {"bound": np.inf},
        {"structure": "precision" if structure == "laplacian" else "laplacian"},
    ]:
        assert run(arrays | change).status == 1, change


def test_an_m_matrix_has_no_positive_entry(run):
    arrays = proof("precision", np.eye(2), [[1, 1e-300], [1e-300, 1]], np.eye(2))
    assert run(arrays).status == 0
    assert "breaks a sign" in run(arrays | {"structure": "m-matrix"}).text


def test_a_laplacians_diagonal_is_its_weights_sum(run):
    arrays = instance("laplacian")
    T = arrays["precision"]
    for factor, status in [(1 + 2e-16, 0), (1 + 1e-13, 1), (1 - 1e-13, 1), (-1, 1)]:
        assert run(arrays | {"precision": changed(T, 1, 1, T[1, 1] * factor)}).status == status


@pytest.mark.parametrize(
    ("structure", "T"), [("precision", -np.eye(2)), ("laplacian", np.zeros((2, 2)))]
)
def test_an_answer_must_be_definite(run, structure, T):
    outcome = run(proof(structure, np.eye(2), T, np.eye(2)), "--tol", "inf")
    assert outcome.status == 1 and outcome.upper == mpmath.inf


def test_tol_comes_from_the_command_line(run):
    arrays = proof("precision", np.eye(4), 1.01 * np.eye(4), np.eye(4), tol=1.0)  # gap 4.97e-5 p
    assert run(arrays).status == run(arrays, "--tol", "4.9e-5").status == 1
    assert run(arrays, "--tol", "nan").status == 1
    assert run(arrays, "--tol", "5e-5").status == 0


@pytest.mark.parametrize(
    "change",
    [{"penalty": name} for name in ("ElasticNet", "LogSum", "MCP", "SCAD", "custom", "ℓ\n1")]
    + [{"term": "latent", "S": np.ones((2, 5, 5))}, {"Mask": np.eye(5) > 0}],
)
def test_other_programs_are_not_covered(run, change):
    outcome = run(instance("precision") | change)
    assert outcome.status == 1 and "does not cover" in outcome.text and outcome.lower is None


# Bad files.


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "not a cvxgraph proof"),
        ({"version": 2, "term": "new"}, "version 2"),
        ({"version": 1.0}, "version is not int"),
        ({"structure": "trée\n"}, "unknown structure"),
        ({"penalty": ["L1"]}, "penalty is not str"),
        ({"S": np.ones((2, 5, 5))}, "S is not float64"),
        ({"S": 1.0}, "S is not float64"),
        ({"S": np.eye(5, dtype=np.float32)}, "S is not float64"),
        ({"S": np.tri(5)}, "S holds NaN or is not symmetric"),
        ({"dual": np.eye(4)}, "dual is not float64"),
        ({"dual": np.eye(5, dtype=complex)}, "dual is not float64"),
        ({"dual": np.full((5, 5), np.inf)}, "not finite"),
        ({"precision": np.full((5, 5), np.nan)}, "precision holds NaN"),
        (dict.fromkeys(["S", "precision", "dual"], np.eye(0)), "empty"),
        ({"weights": -np.ones((5, 5))}, "bad lam, bound or weights"),
        ({"weights": np.full((5, 5), np.nan)}, "weights holds NaN"),
        ({"mask": np.ones((5, 5))}, "mask is not bool"),
        ({"mask": np.tri(5) > 0}, "not symmetric"),
        ({"parameters": [0.1, 0.2]}, "parameters is not float64"),
        *[({"parameters": [lam]}, "bad lam") for lam in (-1.0, np.inf, np.nan)],
        *[({"bound": bound}, "bound") for bound in (-1.0, np.nan)],
    ],
)
def test_bad_arrays(run, change, cause):
    outcome = run(instance("precision") | change)
    assert outcome.status == 2 and cause in outcome.text


def test_missing_arrays(run):
    arrays = proof("precision", np.eye(2), np.eye(2), np.eye(2))
    for name in arrays:
        outcome = run({key: value for key, value in arrays.items() if key != name})
        assert outcome.status == 2 and f"no array named {name}" in outcome.text


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_is_refused_or_harmless(run, save):
    content = packed(instance("laplacian"), save)
    assert run(content).status == 0
    for cut in range(0, len(content), 199):
        assert run(content[:cut]).status == 2
    for at in range(0, content.index(b"PK\1\2"), 37):  # up to the zip's index, which has no CRC
        outcome = run(content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        assert outcome.status == 2 or outcome == run(content)


def test_nothing_is_unpickled(run, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    assert run(instance("precision") | {"labels": np.array([Trap()])}).status == 2
    assert not (tmp_path / "unpickled").exists()


def with_member(name, content, method=zipfile.ZIP_STORED, stated=None):
    stream = io.BytesIO(packed(instance("precision")))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr(name, content, method)
        archive.getinfo(name).file_size = stated or len(content)
    return stream.getvalue()


def header(*shape):
    stream = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def test_bad_members_are_refused_before_allocating(run):
    huge = header(10**7, 10**7)
    cases = {
        "memory": with_member("labels.npy", huge, stated=len(huge) + 8 * 10**14),
        "misstates its size": with_member("labels.npy", header(10**4, 10**4)),
        "S twice": with_member("S", header(0)),
        "not a plain NumPy array": with_member("notes.txt", b"some notes"),
        "neither stored nor deflated": with_member("labels.npy", header(0), zipfile.ZIP_BZIP2),
    }
    tracemalloc.start()
    try:
        outcomes = {cause: run(content) for cause, content in cases.items()}
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10**7
    for cause, outcome in outcomes.items():
        assert outcome.status == 2 and cause in outcome.text


# It stands alone.


def test_it_imports_only_numpy():
    nodes = list(ast.walk(ast.parse(SCRIPT.read_text(encoding="ascii"))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"numpy"}


def test_exit_statuses_of_the_script(tmp_path):
    np.savez(tmp_path / "fit.npz", **instance("laplacian"))
    for status, arguments in enumerate([["fit.npz"], ["fit.npz", "--tol", "0"], ["absent.npz"]]):
        command = [sys.executable, str(SCRIPT), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == status and not done.stderr
