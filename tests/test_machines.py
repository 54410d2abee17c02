"""Limits on memory, Windows paths, and what an outside program leaves behind."""

import subprocess
import sys

import numpy as np
import psutil
import pytest

import cvxgraph as cg
from cvxgraph.models import catalogue
from cvxgraph.numerics import memory
from cvxgraph.verification.command import Command

LIMITED = """
import resource, cvxpy, numpy as np, psutil, cvxgraph as cg
limit = psutil.Process().memory_info().vms + 700_000_000
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for p, method in (6000, "fast"), (50, "clarabel"), (250, "scs"), (2000, "fast"), (8, "clarabel"):
    try:
        print(cg.glasso(np.eye(p), 0.1, method=method).certificate.verdict)
    except cg.TooLargeError as error:
        print("refused" if "ulimit -v" in str(error) else error)
"""


@pytest.mark.skipif(not psutil.LINUX, reason="the limit is Linux's")
def test_a_limit_on_address_space_refuses_only_what_would_not_fit():
    said = subprocess.check_output([sys.executable, "-c", LIMITED], text=True, timeout=120)
    assert said.split() == ["refused"] * 3 + ["optimal"] * 2


CGROUPS = {
    "version 2, in a container": ("0::/", "", "memory.max", "memory.current", "inactive_file"),
    "version 2, in a job": ("0::/job/step", "job", "memory.max", "memory.current", "active_file"),
    "version 1, in a container": (
        "5:cpu:/\n4:memory:/docker/abc",
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file",
    ),
}


@pytest.mark.parametrize("layout", CGROUPS.values(), ids=CGROUPS)
def test_a_containers_limit_counts_but_its_cached_files_do_not(tmp_path, monkeypatch, layout):
    membership, group, limit, usage, cached = layout
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / group).mkdir(exist_ok=True)
    for name, text in (limit, 500e6), (usage, 490e6):
        (tmp_path / group / name).write_text(f"{text:.0f}\n")
    (tmp_path / group / "memory.stat").write_text(f"anon 400000000\n{cached} 90000000\n")
    (tmp_path / "own").write_text(membership + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert cg.glasso(np.eye(1500), 0.1).certificate.passed
    for p, method in (3000, "fast"), (40, "clarabel"):
        with pytest.raises(cg.TooLargeError, match=r"0\.10 GB is available.*container"):
            cg.glasso(np.eye(p), 0.1, method=method)


@pytest.mark.parametrize(
    ("written", "word"),
    [
        (r"C:\work\new.R", r"C:\work\new.R"),
        (r'"C:\Program Files\solve.R"', r"C:\Program Files\solve.R"),
        (r'"\\server\share\solve.R"', r"\\server\share\solve.R"),
        (r"my\ solver.R", "my solver.R"),
        (r'"say \"so\""', 'say "so"'),
    ],
)
def test_a_command_keeps_the_backslashes_of_a_path(written, word):
    assert Command(f'"{sys.executable}" {written}', "mle").words[1:] == [word, "{S}", "{out}"]


@pytest.mark.parametrize("model", catalogue.MODELS)
def test_a_command_gets_the_numbers_that_the_suite_passes(model):
    names = [*cg.case(model, "two-variables").parameters]
    assert Command(f'"{sys.executable}"', model).names == names


@pytest.mark.skipif(psutil.WINDOWS, reason="it has no process groups")
@pytest.mark.parametrize("ending", ["pass", "exit(1)", "time.sleep(30)"])
def test_children_end_with_their_case(tmp_path, ending):
    """The shell exits at once, so its child is no longer among the program's descendants."""
    script, record = tmp_path / "leave.py", tmp_path / "pid"
    script.write_text(f"import os, time\nos.system('sleep 30 & echo $! > {record}')\n{ending}")
    cg.case("mle", "two-variables").run(Command(f'"{sys.executable}" "{script}"', "mle", 2))
    try:
        child = psutil.Process(int(record.read_text()))
        psutil.wait_procs([child], timeout=0.5)
        assert child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass
