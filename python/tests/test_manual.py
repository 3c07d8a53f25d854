"""The manual's Python runs, its links lead somewhere, and its tables say what the package does.

The blocks of a page share their names. tests/package checks the C++, CMake and shell blocks.
"""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import lanefold as lf
import libraries
import numpy as np
import pytest
from lanefold._core import has_gpu

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
FENCED = re.compile(r"^```(\S*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTIONAL = {"dask", "jax", "numba", "pandas", "polars", "pyarrow", "torch", "xarray"}
PEERS = runpy.run_path(str(DOCS / "scripts/peers.py"))


def text_of(path):
    return path.read_text(encoding="utf-8")


def python_blocks(page):
    return [code for language, code in FENCED.findall(text_of(PAGES[page])) if language == "python"]


def needs_gpu(block):
    return "cuda" in block


def run(blocks):
    names = {}
    for block in blocks:
        for module in OPTIONAL & set(re.findall(r"^(?:import|from) (\w+)", block, re.MULTILINE)):
            pytest.importorskip(module)
        exec(block, names)


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)])
def test_blocks(page):
    run(block for block in python_blocks(page) if not needs_gpu(block))


@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
@pytest.mark.parametrize("page", [p for p in PAGES if any(map(needs_gpu, python_blocks(p)))])
def test_blocks_with_those_for_a_gpu(page):
    run(python_blocks(page))


@pytest.mark.parametrize("page", PAGES)
def test_some_test_reads_each_block(page):
    # on_ranks.py and test_torch_graphs.py run the `py` blocks, and `pycon` repeats docstrings.
    special = {"python.md": "py", "pytorch.md": "py", "reference.md": "pycon"}
    languages = {language for language, _ in FENCED.findall(text_of(PAGES[page]))}
    assert languages <= {"python", "cpp", "cmake", "sh", special.get(page)}


@pytest.mark.parametrize("name", lf.__all__)
def test_each_docstring_has_an_example_that_runs(name):
    if name == "map_reduce":
        pytest.importorskip("numba")
    text = inspect.getdoc(getattr(lf, name))
    examples = doctest.DocTestParser().get_doctest(text, {"lf": lf, "np": np}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(path)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / (name or page)
        return target.exists() and (not anchor or anchor in anchors_of(target))

    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", text_of(PAGES[page])))
    links = re.findall(r"\]\((?!https?:)([^)]*)\)", prose)
    assert [link for link in links if not leads_somewhere(link)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/(\w+\.md)\)", text_of(ROOT / "README.md").split("## Manual")[1])
    assert {"README.md", *listed} == PAGES.keys()


def test_the_reference_is_that_of_the_docstrings():
    generated = runpy.run_path(str(DOCS / "scripts/reference.py"))["page"]()
    assert text_of(DOCS / "reference.md") == generated, "run docs/scripts/reference.py"


def table_of(path, first_cell):
    """The cells of the table that starts with one: its heading, and then its rows."""
    table = re.search(rf"^\| {first_cell} \|.*\n(\|.*\n)+", text_of(path), re.MULTILINE)[0]
    heading, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
    return heading, *rows


def test_the_table_of_peers_has_the_cases_of_its_script():
    _, *rows = table_of(ROOT / "README.md", "Case")
    assert [row[:2] for row in rows] == [[case.text, case.peer] for case in PEERS["CASES"]]


@pytest.mark.parametrize("case", PEERS["CASES"], ids=lambda case: case.answers.__name__)
def test_a_row_of_the_table_of_peers(case):
    theirs, ours = case.answers(pytest.importorskip(case.module))
    (row,) = (row for row in table_of(ROOT / "README.md", "Case") if row[0] == case.text)
    assert ours == row[3]
    if theirs != row[2]:
        version = sys.modules[case.module.split(".")[0]].__version__
        release = f"{case.peer.split()[0]} {'.'.join(version.split('.')[:2])}"
        if not re.search(rf"{re.escape(release)}\b", text_of(ROOT / "README.md")):
            pytest.skip(f"{release}, which the README does not name, gives {theirs}")
    assert theirs == row[2]


# The table of verbs. A row's calls go through `result(verb, **keywords)`, which gives NumPy values.

VALUES = np.array([3, 1, 4, 1, 5, 9], "float32")
INTEGERS = {"reduce_segments": np.array([0, 2, 6]), "reduce_by_key": np.array([1, 0, 1, 0, 0, 1])}
#: The values of each result, by the verb's definition.
MEMBERS = {
    "reduce": [VALUES],
    "reduce_segments": np.split(VALUES, INTEGERS["reduce_segments"][1:-1]),
    "reduce_by_key": [VALUES[INTEGERS["reduce_by_key"] == k] for k in range(2)],
    "scan": [VALUES[: i + 1] for i in range(6)],
    "reduce_windows": [VALUES[max(i - 1, 0) : i + 1] for i in range(6)],
}
#: What a cell may ask of a call: the keywords that heed it, and a word of the error without them.
LIMITS = {
    "order-free": ({"op": "max"}, "order-free"),
    "with `size`": ({"size": 2}, "size"),
    "lazy keys with `size`": ({"size": 2}, "size"),
    "offsets not lazy": ({"put_integers": np.asarray}, "offsets"),
}


def call(verb, x, integers, **keywords):
    middle = [2] if verb == "reduce_windows" else integers
    return getattr(lf, verb)(x, *middle, **keywords)


def arrays_for(verb, put, put_integers=None):
    return put(VALUES), [(put_integers or put)(INTEGERS[verb])] if verb in INTEGERS else []


def on_arrays(put, get=np.asarray):
    def result(verb, put_integers=None, **keywords):
        return get(call(verb, *arrays_for(verb, put, put_integers), **keywords))

    return result


def on_library(name):
    library = libraries.load(name)
    return on_arrays(library.put, library.get)


def traced(library, trace):
    def result(verb, **keywords):
        arrays = arrays_for(verb, library.put)
        function = trace(lambda x, integers: call(verb, x, integers, **keywords), arrays)
        return library.get(function(*arrays))

    return result


def traced_by_torch():
    library = libraries.load("torch-cpu")
    from torch.fx.experimental.proxy_tensor import make_fx

    return traced(library, lambda f, arrays: make_fx(f, tracing_mode="fake")(*arrays))


def traced_by_jax():
    library = libraries.load("jax-cpu")
    return traced(library, lambda f, _: library.module.jit(f))


def on_dask():
    da = pytest.importorskip("dask.array")
    return on_arrays(lambda x: da.from_array(x, 4), lambda x: x.compute(scheduler="sync"))


def on_xarray():
    xr = pytest.importorskip("xarray")
    return on_arrays(lambda x: xr.DataArray(x, dims="time"))


def on_column(module, kind):
    pytest.importorskip("pyarrow")
    return on_arrays(getattr(pytest.importorskip(module), kind))


def in_an_accumulator(verb, op, **keywords):
    """`add` would take a verb's own argument under the name that the verb gives it."""
    own = {
        "reduce": {},
        "reduce_segments": {"offsets": INTEGERS["reduce_segments"]},
        "reduce_by_key": {"keys": INTEGERS["reduce_by_key"]},
        "scan": {"exclusive": False},
        "reduce_windows": {"size": 2, "center": False},
    }
    total = lf.Accumulator(op, axis=0)
    total.add(VALUES, **own[verb] | keywords)
    return total.result()


#: Words of a row's first cell, and for each library of that row what makes its calls.
ROWS = {
    "NumPy": {"numpy": partial(on_library, "numpy")},
    "PyTorch, on": {name: partial(on_library, name) for name in ("torch-cpu", "torch")},
    "JAX, on": {name: partial(on_library, name) for name in ("jax-cpu", "jax")},
    "CuPy": {"cupy": partial(on_library, "cupy")},
    "Numba": {"numba": partial(on_library, "numba")},
    "Traced by PyTorch": {"torch-traced": traced_by_torch},
    "Traced by JAX": {"jax-traced": traced_by_jax},
    "Dask": {"dask": on_dask},
    "xarray": {"xarray": on_xarray},
    "Arrow": {
        "arrow": partial(on_column, "pyarrow", "array"),
        "polars": partial(on_column, "polars", "Series"),
        "pandas": partial(on_column, "pandas", "Series"),
    },
    "Accumulator": {"accumulator": lambda: in_an_accumulator},
}


def heeding(limits):
    return {"op": "sum"} | {name: x for each in limits for name, x in LIMITS[each][0].items()}


def check_row(words, result):
    """A call within its cell's limits is right, and one that breaks any of them is refused."""
    heading, *rows = table_of(DOCS / "verbs.md", "On")
    (row,) = (row for row in rows if words in row[0])
    for title, cell in zip(heading[1:], row[1:], strict=True):
        verb = re.search(r"`(\w+)`", title)[1]
        if cell == "no":
            with pytest.raises(TypeError, match="unexpected keyword"):
                result(verb, op="max")
            continue
        limits = set(cell.split(", ")) - {"yes"}
        for broken in limits:
            with pytest.raises((TypeError, ValueError), match=LIMITS[broken][1]):
                result(verb, **heeding(limits - {broken}))
        heeded = heeding(limits)
        expected = [getattr(np, heeded["op"])(each) for each in MEMBERS[verb]]
        assert np.ravel(result(verb, **heeded)).tolist() == expected, verb


@pytest.mark.parametrize(
    ("words", "load"),
    [pytest.param(words, load, id=name) for words in ROWS for name, load in ROWS[words].items()],
)
def test_a_row_of_the_table_of_verbs(words, load):
    check_row(words, load())


def test_the_row_of_ranks():
    """This file is the rank's program, since pytest's process must not start MPI."""
    pytest.importorskip("mpi4py")
    launch = ["bash", ROOT / "cmake/local-mpirun", "1"]
    subprocess.run([*launch, sys.executable, __file__], check=True, timeout=600)


def test_each_python_row_of_the_table_of_verbs_is_checked():
    _, *rows = table_of(DOCS / "verbs.md", "On")
    known = ["C++", "comm=", *ROWS]
    assert [row[0] for row in rows if not any(words in row[0] for words in known)] == []


if __name__ == "__main__":
    from mpi4py import MPI

    check_row("comm=", partial(on_library("numpy"), comm=MPI.COMM_WORLD))
