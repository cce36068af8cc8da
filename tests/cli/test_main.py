import os
import subprocess
import sys
from pathlib import Path

import pytest

import andon
from andon.simulation.moulding import MEASURED, moulding_shots

SAVED = Path(__file__).parents[1] / "model" / "saved"
PREDICT = ["predict", SAVED / "format-1.andon", SAVED / "simulated-parts.csv"]


def run(*arguments, cwd=None, python=(), **environment):
    command = [sys.executable, *python, "-m", "andon", *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True)


def imported(*arguments, cwd=None):
    done = run(*arguments, cwd=cwd, python=["-X", "importtime"])
    assert done.returncode == 0
    return {line.rpartition(b"|")[2].strip().decode() for line in done.stderr.splitlines()}


def test_help_loads_no_numerical_library():
    assert not imported("--help") & {"numpy", "polars", "numba", "sklearn"}


def test_predict_does_not_load_scikit_learn(tmp_path):
    assert imported(*PREDICT, cwd=tmp_path) & {"numba", "sklearn"} == {"numba"}


@pytest.mark.parametrize("target", ["Defect", MEASURED])
def test_analyze_does_not_load_scikit_learn(target, tmp_path):
    moulding_shots(300, measured=True).write_csv(tmp_path / "shots.csv")
    loaded = imported("analyze", "shots.csv", "--target", target, cwd=tmp_path)
    assert loaded & {"numba", "sklearn", "scipy.stats"} == {"numba"}


def test_runs_where_no_cache_can_be_written_on_an_ascii_console(tmp_path):
    # Numba is left with one place to cache in, and that folder cannot be made.
    (tmp_path / "file").touch()
    done = run(
        *PREDICT,
        cwd=tmp_path,
        NUMBA_CACHE_LOCATOR_CLASSES="UserWideCacheLocator",
        HOME=str(tmp_path / "file"),
        XDG_CACHE_HOME=str(tmp_path / "file" / "cache"),
        PYTHONIOENCODING="ascii",
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Melt temperature [?C] is 900" in done.stdout


@pytest.mark.parametrize("name", andon.__all__)
def test_every_public_name_loads(name):
    assert getattr(andon, name).__name__ == name


def test_check_loads_no_numba_scipy_or_scikit_learn(tmp_path):
    loaded = imported("check", SAVED / "simulated-parts.csv", "--target", "Material", cwd=tmp_path)
    assert loaded & {"polars", "numba", "sklearn", "scipy"} == {"polars"}
