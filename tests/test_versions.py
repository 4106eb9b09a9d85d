"""A changed simulator is noticed, however its code is reached. Nothing else in its folder counts."""

import os
import shutil

import pytest

from metaeval_hydra import Campaign, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.simulators import version

HOME = '"$METAEVAL_PROBLEM_FOLDER"'
# The problem file's lines, the file that holds the result, and the other files.
ROUTES = {
    "a folder without __init__.py": (
        "function: solve.py:f",
        ("lib/physics.py", "Y = {}"),
        {"solve.py": "from lib.physics import Y\ndef f(x): return Y"},
    ),
    "python -m": ("command: [python, -S, -m, solver]", ("solver/__main__.py", "print({})"), {}),
    "an argument": (
        "command: [sh, run.sh, --mesh=results.out]",
        ("results.out", "{}"),
        {"run.sh": f'cat {HOME}/"${{1#*=}}"'},
    ),
    "a wrapper": (
        "command: [sh, run.sh]",
        ("bin/inner.sh", "echo {}"),
        {"run.sh": f"sh {HOME}/bin/inner.sh"},
    ),
    "data": ("command: [sh, run.sh]", ("data/steel.csv", "{}"), {"run.sh": f"cat {HOME}/data/*.csv"}),
    "a linked folder": (
        "command: [sh, run.sh]\ndepends: [mesh/]",
        ("../elsewhere/m.dat", "{}"),
        {"run.sh": f"cat {HOME}/mesh/linked/*"},
    ),
    "beside the folder": (
        "command: [python, -S, ../code/solve.py]",
        ("../code/physics.py", "Y = {}"),
        {"../code/solve.py": "from physics import Y; print(Y)"},
    ),
}


class Folder:
    def __init__(self, parent, lines, files):
        self.home = parent / "problem"
        for name, text in {"p.yaml": f"{lines}\ninputs: {{x: [0, 1]}}\ntarget: y", **files}.items():
            self.write(name, text)
        self.kind = lines.partition(":")[0]

    def write(self, name, text):
        self.home.mkdir(exist_ok=True)
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def problem(self, **settings):
        return make_benchmark(f"user/{self.kind}", file=str(self.home / "p.yaml"), **settings)


@pytest.fixture
def simple(tmp_path):
    return Folder(tmp_path, "command: [sh, run.sh]", {"run.sh": f"cat {HOME}/y.dat", "y.dat": "1"})


@pytest.mark.parametrize("route", ROUTES)
def test_an_edit_stops_the_run_and_is_named(tmp_path, route, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    lines, (name, text), files = ROUTES[route]
    folder = Folder(tmp_path, lines, files | {name: text.format(0.15)})
    if "depends" in lines:
        (folder.home / "mesh").mkdir()
        (folder.home / "mesh/linked").symlink_to(tmp_path / "elsewhere")
        (folder.home / "mesh/loop").symlink_to(folder.home / "mesh")
    assert folder.problem()([0.5]) == 0.15
    before = (folder.home / name).stat()
    folder.write(name, text.format(0.85))
    os.utime(folder.home / name, ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and time
    with pytest.raises(InputError, match=rf"(?s){name.rpartition('/')[2]}.*changed=reuse.*changed=anew"):
        folder.problem()
    assert folder.problem(changed="anew")([0.5]) == 0.85


def test_reuse_anew_and_undoing_an_edit(simple):
    steps = [(1, "stop", 1), (2, "reuse", 1), (2, "stop", 1), (2, "anew", 2), (2, "anew", 2)]
    steps += [(3, "stop", None), (3, "reuse", 2), (4, "stop", None), (4, "anew", 4), (3, "stop", 2)]
    for y, changed, expected in steps:
        simple.write("y.dat", str(y))
        if expected is None:
            with pytest.raises(InputError, match=r"y\.dat"):
                simple.problem(changed=changed)
        else:
            assert simple.problem(changed=changed)([0.5]) == expected
            assert Campaign.from_file(simple.home / "p.yaml").table["y"].tolist() == [expected]
    assert len(list(simple.home.glob("p.calls/series-*"))) == 3


def test_an_edit_while_calls_are_made_stops_them(simple):
    problem = simple.problem()
    problem([0.1])
    simple.write("y.dat", "2")
    with pytest.raises(InputError, match=r"y\.dat"):
        problem([[0.2], [0.3], [0.4]])
    assert len(Campaign.from_file(simple.home / "p.yaml").table) <= 2


def test_logs_results_stores_and_environments_are_no_change(simple, tmp_path):
    writes = f"date +%N > {HOME}/last.dat; echo >> {HOME}/count; cp input.json {HOME}/case$$.json"
    simple.write("run.sh", f"{writes}; cat {HOME}/y.dat")
    others = [
        "run.log",
        "notes.txt",
        "results/a.dat",
        "env/lib/site.py",
        "mlruns/1/x.py",
        ".git/HEAD",
        "plot.png",
    ]
    texts = dict.fromkeys(others, "") | {"calls.csv": "x,y\n", "drive.py": "import metaeval_hydra\n"}
    texts["other.yaml"] = "inputs: {}\ntarget: z\n"
    texts["wing/run.py"] = ""
    for name in ("last.dat", "env/pyvenv.cfg", "wing/wing.calls/x"):
        simple.write(name, "from an earlier try")
    for step in range(3):
        for name, text in texts.items():
            simple.write(name, f"{text}{step}")
        simple.write(f"new{step}.dat", "new")
        simple.problem()([[step / 5], [step / 5 + 0.1]])
        (simple.home / "count").unlink()
    simple.home = shutil.copytree(simple.home, tmp_path / "copy")
    simple.write("p.yaml", "command: [sh, run.sh]\ninputs: {x: [0, 2]}\ntarget: y\nparallel: 2")
    assert simple.problem()([0]) == 1 and not (simple.home / "count").exists()


def test_large_and_unchanged_files_are_not_read(simple, monkeypatch):
    with (simple.home / "field.bin").open("wb") as file:
        file.truncate(5 << 30)
    read, digest = [], version.hashlib.file_digest
    monkeypatch.setattr(
        version.hashlib, "file_digest", lambda f, kind: read.append(f.name) or digest(f, kind)
    )
    simple.problem()([0.5])
    assert read and not any("field" in name for name in read)
    read.clear()
    simple.problem()([0.6])
    assert read == []
    os.utime(simple.home / "field.bin", (0, 0))
    with pytest.raises(InputError, match=r"field\.bin"):
        simple.problem()
    simple.write("p.yaml", "command: [sh, run.sh]\ninputs: {x: [0, 1]}\ntarget: y\nunwatched: ['*.bin']")
    assert simple.problem()([0.5]) == 1
