"""The kernels check no index. Run as plain Python, a wrong one raises."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each test file, with the tests in it that are quick enough without compiling
CHOICES = {
    "binning": "not sampling",
    "tree": "test",
    "forest": "twin or large or alone",
    "bayes": "not thousands and not wide",
    "neural": "gradient or textbook or hand",
    "heuristic": "formulas or category",
    "neurofuzzy": "printed or hand or gradient",
    "forecast_kernels": "test",
    "kohonen": "online_kernel",
    "elastic": "surface_projection",
}


@pytest.mark.parametrize("name", CHOICES)
def test_the_kernels_tests_pass_without_compiling(name):
    file = Path(__file__).parent / "estimators" / f"test_{name}.py"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", CHOICES[name], file],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-3000:]
