"""The manual's Python runs. The blocks of a page share their names."""

import doctest
import inspect
import re
from pathlib import Path

import lanefold as lf
import numpy as np
import pytest
from lanefold._core import has_gpu

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: blocks
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE))
}


def needs_gpu(block):
    return "cuda" in block


@pytest.mark.parametrize("page", PAGES)
def test_blocks(page):
    names = {}
    for block in PAGES[page]:
        if not needs_gpu(block):
            exec(block, names)


@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
@pytest.mark.parametrize("page", [page for page in PAGES if any(map(needs_gpu, PAGES[page]))])
def test_blocks_with_those_for_a_gpu(page):
    exec("\n".join(PAGES[page]), {})


@pytest.mark.parametrize("name", lf.__all__)
def test_each_docstring_has_an_example_that_runs(name):
    if name == "map_reduce":
        pytest.importorskip("numba")
    text = inspect.getdoc(getattr(lf, name))
    examples = doctest.DocTestParser().get_doctest(text, {"lf": lf, "np": np}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0
