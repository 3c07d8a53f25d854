"""Calls on a GPU, from their arguments to their bits, with the simulator for a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER = os.environ.get("LANEFOLD_SIMULATED_DRIVER")


@pytest.mark.skipif(DRIVER is None, reason="CMake builds the driver, and CTest names it")
def test_calls_give_the_cpus_bits(tmp_path):
    pytest.importorskip("numba")
    command = [sys.executable, Path(__file__).with_name("on_simulator.py"), tmp_path]
    subprocess.run(
        command, env=os.environ | {"LD_LIBRARY_PATH": str(Path(DRIVER).parent)}, check=True
    )
