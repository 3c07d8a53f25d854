"""Resets, reused handles and mismatched versions, with the driver of mock_driver.cpp."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from lanefold._programs import facts
from test_compiler import signature

HERE = Path(__file__).parent
#: `launch` queues a sum that needs scratch. The mock fails one that would go wrong on a GPU.
PRELUDE = """
import ctypes, sys
import lanefold
from lanefold import _compiler, _core, _operation, _types
from lanefold._libraries.base import Array, Library
driver, SIDE = ctypes.CDLL("libcuda.so.1"), 1 << 20

class Addresses(Library):
    describe = None
    def empty(self, like, shape, element):
        return Array(self, None, (1 << 20, shape, None, 4), shape, element, 0)

def launcher():
    program = _core.GpuProgram(0, bytes.fromhex(sys.argv[1]), lambda kernel: b"cubin")
    _operation.gpu_program = lambda *_: program
    memory, single = (1 << 30, (1 << 26,), None, 4), _types.FLOAT32
    fields = Addresses(), None, memory, (1 << 26,), single, 0
    return lambda stream: lanefold.sum(Array(*fields, stream))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    pytest.importorskip("cuda.bindings.nvrtc")
    folder = tmp_path_factory.mktemp("driver")
    build = ["c++", "-std=c++20", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o"]
    subprocess.run([*build, folder / "libcuda.so.1", HERE / "mock_driver.cpp"], check=True)
    # NVRTC calls the driver as it compiles, so it compiles nothing beside the mock.
    of_sum = facts(signature(["sum"], "float32"), 80).hex()

    def run(*lines, **environment):
        paths = [str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        environment = os.environ | {"LD_LIBRARY_PATH": ":".join(paths)} | environment
        command = [sys.executable, "-c", PRELUDE + "\n".join(lines), of_sum]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr if done.returncode >= 0 else f"signal {-done.returncode}"

    return run


def test_a_reused_stream_handle_gets_other_scratch_until_the_work_ends(run):
    assert (
        run(
            "launch = launcher()",
            "for _ in range(100):",
            "    for _ in range(3): launch(SIDE), launch(SIDE), driver.mock_replace_stream()",
            "    driver.mock_finish_work()",
            "print(driver.mock_allocations())",
        )
        == "3\n"
    )


def test_scratch_is_bounded_over_many_streams(run):
    assert (
        run(
            "launch = launcher()",
            "for k in range(100):",
            "    launch(SIDE + k), driver.mock_finish_work(), driver.mock_replace_stream()",
            "print(driver.mock_allocations())",
        )
        == "1\n"
    )


def test_calls_after_a_reset_of_the_device(run):
    assert (
        run(
            "launch = launcher()",
            "for _ in range(3):",
            "    launch(0), launch(SIDE)",
            "    driver.mock_begin_capture(), launch(SIDE), driver.mock_drop_graph()",
            "    marker = _core.Marker(0, SIDE)",
            "    driver.mock_reset_device()",
            "print(marker.has_passed())",
        )
        == "True\n"
    )


def test_a_mismatch_names_both_versions_and_the_cure(run):
    cases = {
        (12, 4, 13, 0, 80): "pip install 'lanefold[cu12]'",
        (13, 0, 13, 0, 30): "pip install 'lanefold[cu12]'",
        (13, 0, 12, 8, 990): "pip install 'lanefold[cu13]'",
        (12, 9, 12, 8, 990): "pip install -U 'cuda-toolkit[nvrtc,nvjitlink]==12.*'",
    }
    messages = run(
        "from cuda.bindings import nvrtc",
        f"for major, minor, *version, architecture in {list(cases)}:",
        "    nvrtc.nvrtcVersion = lambda: (0, *version)",
        "    driver.mock_set_version(1000 * major + 10 * minor)",
        "    try: _compiler.compiled('', architecture, 'PTX')",
        "    except RuntimeError as error: print(error)",
    )
    for (case, command), message in zip(cases.items(), messages.splitlines(), strict=True):
        names = "CUDA {}.{}|NVRTC {}.{}|sm_{}".format(*case).split("|")
        assert all(expected in message for expected in (*names, command)), message


def test_each_version_of_the_compilers_has_its_own_entries(run, tmp_path):
    def entries_after(nvrtc, nvjitlink):
        assert not run(
            "from cuda.bindings import nvjitlink, nvrtc",
            f"nvrtc.nvrtcVersion = lambda: (0, 12, {nvrtc})",
            f"nvjitlink.version = lambda: (12, {nvjitlink})",
            "_compiler._run_nvrtc = _compiler._run_nvjitlink = lambda *_: b'code'",
            "_compiler.linked((_compiler.compiled('', 80, 'LTOIR'),), 80)",
            LANEFOLD_CACHE_DIR=str(tmp_path),
        )
        return len(list(tmp_path.iterdir()))

    assert [entries_after(*minors) for minors in [(8, 8), (9, 8), (9, 9)]] == [2, 3, 4]
