"""fit, certify, stability, crosscheck, verify and reproduce."""

import json
from dataclasses import astuple, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cvxgraph as cg

from ..models import catalogue, scores
from ..models.stability import resample
from ..saving import write_all
from .data import sources
from .request import Request, with_request
from .terminal import finish, note, show

Tol = Annotated[float, Option(help="The largest gap per variable that passes.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _output(text: str) -> Any:
    return Option(help=f"Write {text}.", show_default=False)


Proof = Annotated[Path | None, _output("the problem, the answer and its dual point: .npz")]


def _numbered(path: Path | None, count: int) -> list[Path | None]:
    """A file for each group: T.csv becomes T-1.csv, T-2.csv, …"""
    if path is None or count == 1:
        return [path] * count
    return [path.with_stem(f"{path.stem}-{k + 1}") for k in range(count)]


def _picture(subject: Any, **options: Any) -> Any:
    return lambda path: cg.plots.save(subject.plot(**options), path)


@with_request
def fit(
    request: Request,
    out: Annotated[Path | None, _output("the precision matrix: .csv, .tsv, .npy or .mat")] = None,
    residual: Annotated[Path | None, _output("the residual, or the latent part")] = None,
    edges: Annotated[Path | None, _output("an edge list")] = None,
    graphml: Annotated[Path | None, _output("the graph as GraphML")] = None,
    plot: Annotated[Path | None, _output("a picture of the graph")] = None,
    groups: Annotated[str | None, Option(help="For --plot: a file of name, group.")] = None,
    group_column: Annotated[str | None, Option(help="That file's column of groups.")] = None,
    positions: Annotated[
        str | None, Option(help="For --plot: a file of name, x, y, or of name, lat, lon.")
    ] = None,
    proof: Proof = None,
    refit: Annotated[bool, Option("--refit", help="Refit the edges with no penalty.")] = False,
    prune: Annotated[bool, Option("--prune", help="Refit, and drop doubtful edges.")] = False,
    method: Annotated[str, Option(help="fast, pgd, scs or clarabel.")] = "fast",
    tol: Annotated[float | None, Option(help="The largest gap per variable that passes.")] = None,
    max_iter: Annotated[int | None, Option(help="For each convex solve.")] = None,
    time_limit: Annotated[float | None, Option(help="In seconds.")] = None,
    as_json: AsJson = False,
) -> None:
    """Learn a graph from a file, and print its certificate."""
    from ..files import write
    from . import nodes

    if (groups or positions) and not plot:
        raise ValueError("--groups and --positions go with --plot")
    if group_column and not groups:
        raise ValueError("--group-column goes with --groups")
    count = len(request.data)
    per_group = [_numbered(path, count) for path in (out, residual, edges, graphml)]
    kinds = write.MATRICES, write.MATRICES, write.TEXT, ()
    targets = [(path, kind) for paths, kind in zip(per_group, kinds, strict=True) for path in paths]
    targets += [(plot, write.PICTURES), (proof, write.PROOFS)]
    write.check_targets(targets, request.sources + sources(groups, positions))
    sample = request.load(refuse_trends=True)
    look = nodes.look(sample, groups, group_column, positions, request.encoding)
    options = {"method": method, "tol": tol, "max_iter": max_iter, "time_limit": time_limit}
    fitted = request.fit(sample, **options)
    result = (
        fitted.result.refit(prune)
        if (refit or prune) and fitted.result.certificate.passed
        else fitted.result
    )
    if result.certificate.passed:
        writers = {plot: _picture(result, **look), proof: result.save}
        for paths, writer in zip(
            per_group, (write.precision, write.residual, write.edges, write.graphml), strict=True
        ):
            writers |= {
                path: partial(writer, result=own)
                for path, own in zip(paths, scores.groups(result), strict=True)
            }
        write_all(writers)
    if as_json:
        plain = {
            k: None if v == float("inf") else v
            for k, v in fitted.parameters.items()
            if k not in ("mask", "weights")
        }
        summary = {
            "model": request.model,
            **plain,
            "again": request.again(fitted),
            "edges": result.edge_count,
        }
        print(json.dumps(summary | result.certificate.to_dict(), indent=2))
    elif fitted.selection:
        show(replace(fitted.selection, result=result))
        show(f"To get these edges again without choosing: {request.again(fitted)}")
    else:
        show(result)
    finish(result.certificate.passed, "the answer is not certified, so no file was written")


@with_request
def certify(
    request: Request,
    tol: Tol = 1e-6,
    polish: Annotated[bool, Option(help="Solve the problem, to make the gap tight.")] = True,
    proof: Proof = None,
    as_json: AsJson = False,
) -> None:
    """Judge anybody's answer. DATA is the data file, read as S if it is square, and then the file
    of the matrix to judge or of a Laplacian's weights. Several groups take all their data files,
    and then as many matrices."""
    from ..files import write

    write.check_targets([(proof, write.PROOFS)], request.sources)
    count, odd = divmod(len(request.data), 2)
    if odd:
        raise ValueError("certify takes each data file, and then the matrix to judge for each")
    request.data, names = request.data[:count], request.data[count:]
    data, matrices = request.load(square_is_S=True), [*map(request.matrix, names)]
    matrix = matrices if request.record.groups else matrices[0]
    certificate = cg.certify(request.problem(data), matrix, tol, polish=polish)
    feasible = certificate.verdict != "infeasible"
    write_all({proof if feasible else None: certificate.save})
    print(certificate.to_json()) if as_json else show(certificate)
    unwritten = ", so no proof was written" * (proof is not None and not feasible)
    finish(certificate.passed, f"the candidate is {certificate.verdict}{unwritten}")


@with_request
def stability(
    request: Request,
    out: Annotated[Path | None, _output("each pair's frequency, weight and interval")] = None,
    resamples: Annotated[int, Option(help="How many.")] = 100,
    block: Annotated[int, Option(help="For a time series: rows resampled together.")] = 1,
    level: Annotated[float, Option(help="The share of resamples in each interval.")] = 0.95,
    jobs: Annotated[int, Option(help="Processes to use; -1 is one for each core.")] = 1,
) -> None:
    """Say how often each edge is chosen over bootstrap resamples of the rows."""
    from ..files import write

    write.check_targets([(out, write.TEXT)], request.sources)
    sample = request.load(refuse_trends=True)
    sample.require_rows("stability")
    fitted = request.fit(sample)
    how = resamples, request.seed, block, level, jobs
    found = resample(sample, request.model, fitted, *how, **request.options())
    table = found.to_frame()
    write_all({out: lambda path: write.rows(path, [table, *table.itertuples(index=False)])})
    show(f"{found}\nThe model: {request.again(fitted)}")
    finish(fitted.result.certificate.passed, "the answer on all rows is not certified")


@with_request
def crosscheck(
    request: Request,
    out: Annotated[Path | None, _output("the table as CSV")] = None,
    tol: Tol = 1e-6,
    time_limit: Annotated[float, Option(help="In seconds, for each method.")] = 60,
) -> None:
    """Solve by every method that fits the size, and compare."""
    from ..files import write

    write.check_targets([(out, write.TEXT)], request.sources)
    report = cg.crosscheck(request.problem(request.load()), tol, time_limit=time_limit, show=False)
    table = [[field.name for field in fields(report.entries[0])], *map(astuple, report.entries)]
    write_all({out: lambda path: write.rows(path, table)})
    show(report)
    finish(report.passed, report.failure)


def verify(
    command: Annotated[
        str, Option(help="A command line with {S}, {out} and the model's numbers, as {gamma}.")
    ],
    model: Annotated[str, Option(help=", ".join(catalogue.names()))],
    penalty: Annotated[str | None, Option(help="The joint model's: group or fused.")] = None,
    penalise_diagonal: Annotated[
        bool, Option("--penalise-diagonal", "--penalize-diagonal", help="As R's glasso does.")
    ] = False,
    case: Annotated[str | None, Option(help="Run only this case.")] = None,
    tol: Tol = 1e-6,
    time_limit: Annotated[float, Option(help="In seconds, for each case.")] = 60,
    plot: Annotated[Path | None, _output("a picture of the gaps")] = None,
    as_json: AsJson = False,
) -> None:
    """Run an outside program on the conformance suite. {weights} adds the weighted cases."""
    from ..files import write
    from ..verification import suite
    from ..verification.command import Command

    write.check_targets([(plot, write.PICTURES)], [])
    solver = Command(command, model, time_limit, penalise_diagonal)
    variant: dict[str, Any] = {"penalise_diagonal": penalise_diagonal, "penalty": penalty or False}
    cases = (
        [cg.case(model, case, **variant)]
        if case
        else cg.cases(model, weights=solver.takes_weights, **variant)
    )
    report = suite.run(solver, [replace(c, recipe=f"add --case {c.name}") for c in cases], tol)
    write_all({plot: _picture(report)})
    print(json.dumps(report.to_dict(), indent=2)) if as_json else show(report)
    finish(report.passed, f"{len(report.failures)} of {len(cases)} cases fail")


def reproduce(
    name: Annotated[str, Argument(help="An experiment's name, 'all', or 'list'.")] = "list",
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("figures"),
    quick: Annotated[bool, Option("--quick", help="Fewer realisations and sizes.")] = False,
    jobs: Annotated[int, Option(help="Processes to use; -1 is one for each core.")] = -1,
    data: Annotated[Path | None, Option(help="For 'stocks': a file of prices.")] = None,
    labels: Annotated[Path | None, Option(help="For 'stocks': a CSV of name, sector.")] = None,
) -> None:
    """Redraw a figure from one of the papers, and write its numbers and our verdicts."""
    from .. import experiments

    if name == "list":
        show("\n".join(f"{key:<16}{about}" for key, about in experiments.catalogue().items()))
        return
    for each in experiments.catalogue() if name == "all" else [name]:
        if name == "all" and each == "stocks" and data is None:
            note("'stocks' needs --data, and was left out")
            continue
        setup = experiments.Setup(quick=quick, n_jobs=jobs, data=data, labels=labels)
        *_, verdicts = written = experiments.reproduce(each, out, setup)
        show("\n".join([verdicts.read_text("utf-8"), *(f"wrote {path}" for path in written)]))
