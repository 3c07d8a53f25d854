"""`comm=`, on real ranks. This process never starts MPI."""

import os
import subprocess
import sys
from pathlib import Path

import lanefold as lf
import libraries
import pytest

HERE = Path(__file__).parent


def run(ranks, *functions):
    pytest.importorskip("mpi4py")
    # A rank that fails leaves without MPI_Finalize, and mpirun then stops the others.
    launch = ["bash", HERE.parents[1] / "cmake/local-mpirun", str(ranks)]
    subprocess.run(
        [*launch, sys.executable, HERE / "on_ranks.py", *functions], check=True, timeout=600
    )


def test_built_ins_and_errors_on_1_2_3_5_and_8_ranks():
    run(8, "builtins", "without_init")


def test_functions_keep_the_order_of_the_ranks_and_must_agree():
    pytest.importorskip("numba")
    run(2, "function", "unlike_functions")


def test_cpu_and_gpu_ranks_mix():
    libraries.load("cupy")
    run(3, "mixed")


@pytest.mark.parametrize(("backend", "size"), [("gloo", 2), ("gloo", 3), ("nccl", 1)])
def test_a_process_group(backend, size, tmp_path):
    libraries.load("torch" if backend == "nccl" else "torch-cpu")
    script = [sys.executable, HERE / "on_process_group.py", backend, tmp_path / "meeting"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([*script, str(k), str(size)], env=loopback) for k in range(size)]
    try:
        assert [each.wait(300) for each in ranks] == [0] * size
    finally:
        for each in ranks:
            each.kill()


def test_comm_must_be_a_communicator():
    with pytest.raises(TypeError, match="mpi4py communicator, not int"):
        lf.sum([1], comm=0)
